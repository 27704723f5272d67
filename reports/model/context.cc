#include "reports/model/context.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/time/time.h>
#include <fmt/format.h>

#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev {

std::string FactText(const Facts& facts, std::string_view name) {
  const auto found = std::ranges::find(facts, name, &Facts::value_type::first);
  if (found == facts.end()) return "";
  return std::visit([](const auto& value) { return fmt::format("{}", value); }, found->second);
}

std::optional<double> FactNumber(const Facts& facts, std::string_view name) {
  const auto found = std::ranges::find(facts, name, &Facts::value_type::first);
  if (found == facts.end()) return std::nullopt;
  if (const auto* const whole = std::get_if<int64_t>(&found->second)) return *whole;
  if (const auto* const real = std::get_if<double>(&found->second)) return *real;
  return std::nullopt;
}

std::string DescribeDevice(const std::string& platform, const Facts& device) {
  const auto whole = [&](const char* name) {
    return static_cast<int64_t>(std::clamp(FactNumber(device, name).value_or(0), 0.0, 1e18));
  };
  const bool is_cpu = FactText(device, "pins_near_device").empty();
  std::vector<std::string> parts = {
      FactText(device, "name"),
      is_cpu && whole("multiprocessors") > 0 ? FormatCount(whole("multiprocessors"), "core") : "",
      whole("total_memory") > 0 ? FormatBytes(whole("total_memory")) : "", FactText(device, "link"),
      (is_cpu ? "" : "driver ") + FactText(device, "driver")};
  std::erase(parts, "");
  return Printable(fmt::format("{}:{}  {}", platform, whole("ordinal"), Join(parts, " · ")));
}

std::optional<double> ParseDate(const std::string& date) {
  // Older versions of other tools write dates without a zone, which are taken as UTC.
  for (const char* format : {"%Y-%m-%d%ET%H:%M:%E*S%Ez", "%Y-%m-%d %H:%M:%S", "%Y/%m/%d-%H:%M:%S",
                             "%Y-%m-%d%ET%H:%M:%E*S", "%Y-%m-%d"}) {
    absl::Time time;
    if (!absl::ParseTime(format, date, &time, nullptr)) continue;
    if (time == absl::InfiniteFuture() || time == absl::InfinitePast()) break;
    return static_cast<double>(absl::ToUnixSeconds(time));
  }
  return std::nullopt;
}

std::string ShortCommit(const std::string& commit) {
  constexpr size_t kWholeHash = 40;
  const bool is_hash =
      commit.size() >= kWholeHash && std::ranges::all_of(commit, absl::ascii_isxdigit);
  return is_hash ? commit.substr(0, 7) : commit;
}

}  // namespace xla_dev
