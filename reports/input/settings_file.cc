#include "reports/input/settings_file.h"

#include "reports/input/report_file.h"

namespace xla_dev {

absl::StatusOr<Json> ReadSettingsFile(const std::string& path) {
  const absl::StatusOr<std::string> text = ReadText(path, kLargestSettingsFile);
  if (!text.ok()) return Annotate(text.status(), "cannot read " + Quote(path));
  absl::StatusOr<Json> json = ParseJson(*text);
  if (!json.ok()) return Annotate(json.status(), Quote(path));
  return json;
}

absl::Status CheckKeys(const Json& object, const std::vector<std::string>& known) {
  if (!object.is_object()) {
    return InvalidArgument("expected an object in braces, with keys from: {}", Join(known, ", "));
  }
  for (const auto& item : object.items()) {
    if (std::ranges::count(known, item.key()) > 0) continue;
    return InvalidArgument("{}", DescribeUnknown("key", item.key(), known));
  }
  return absl::OkStatus();
}

absl::StatusOr<Json> ListIn(const Json& object, const char* key) {
  if (!object.contains(key)) return Json::array();
  if (!object[key].is_array()) return InvalidArgument("{} must be a list in square brackets", key);
  return object[key];
}

}  // namespace xla_dev
