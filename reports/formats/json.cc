#include "reports/formats/json.h"

#include <cmath>
#include <future>
#include <set>

#include "reports/formats/json_fields.h"
#include "reports/input/json_visitor.h"
#include "reports/input/report_file.h"
#include "reports/model/context.h"
#include "xla_dev/base/text.h"

namespace xla_dev {
namespace {

// Arguments and file names need not be UTF-8.
std::string DumpIndented(const Json& json, int indent) {
  return json.dump(indent, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

// Finds what the library's parser would let pass or place badly, before a tree is built.
class JsonChecker final : public JsonVisitor {
 public:
  using JsonVisitor::JsonVisitor;

  bool key(std::string& name) override {
    return keys_[depth()].insert(name).second ||
           Refuse(fmt::format("the key {} appears twice", Quote(name)));
  }

 private:
  bool Opened() override {
    keys_.resize(depth());
    keys_.emplace_back();
    return true;
  }

  std::vector<std::set<std::string>> keys_;
};

}  // namespace

std::string DumpJson(const Json& json) { return DumpIndented(json, 2) + "\n"; }

std::string DumpJsonLine(const Json& json) { return DumpIndented(json, -1) + "\n"; }

std::string DumpJson(const Json& head, std::string_view list, size_t size,
                     absl::FunctionRef<Json(size_t)> entry) {
  std::string text = DumpIndented(head, 2);
  text.resize(text.size() - std::string_view("\n}").size());
  text += fmt::format(",\n  \"{}\": [", list);
  const auto dump = [&](size_t from, size_t to) {
    std::string lines;
    for (size_t i = from; i < to; ++i) {
      lines.append(i == 0 ? "\n    " : ",\n    ").append(DumpIndented(entry(i), -1));
    }
    return lines;
  };
  auto second_half = std::async(dump, size / 2, size);
  text += dump(0, size / 2);
  return text.append(second_half.get()).append("\n  ]\n}\n");
}

Json ToJson(const Facts& facts) {
  Json json = Json::object();
  for (const auto& fact : facts) {
    std::visit([&](const auto& value) { json[fact.first] = value; }, fact.second);
  }
  return json;
}

Json ToJson(const std::vector<Facts>& list) {
  Json json = Json::array();
  for (const Facts& facts : list) json.push_back(ToJson(facts));
  return json;
}

void DeclareFields(JsonFields& fields, CpuCache& cache) {
  fields.Required("type", cache.type);
  fields.Required("level", cache.level);
  fields.Required("size", cache.size);
  fields.Required("num_sharing", cache.num_sharing);
}

// The part of the context that Google Benchmark does not have.
struct OwnContext {
  RunContext& context;
};

void DeclareFields(JsonFields& fields, OwnContext& own) {
  RunContext& context = own.context;
  fields.Derived("format", kReportFormat);
  fields.Required("kind", context.kind);
  fields.Required("version", context.version);
  fields.Required("build_type", context.build_type);
  fields.Required("command", context.command);
  fields.Required("platform", context.platform);
  fields.Required("devices", context.devices);
  fields.Required("host", context.host);
  fields.Required("settings", context.settings);
  fields.Required("complete", context.complete);
  fields.IfSet("finished", context.finished);
}

void DeclareFields(JsonFields& fields, RunContext& context) {
  fields.Required("date", context.date);
  fields.Required("host_name", context.host_name);
  fields.Derived("executable", context.executable);
  fields.Derived("num_cpus", context.num_cpus);
  fields.Derived("mhz_per_cpu", std::lround(context.mhz_per_cpu));
  fields.Derived("cpu_scaling_enabled", context.cpu_scaling_enabled);
  fields.AddedLater("caches", context.caches);
  fields.Derived("load_avg", context.load_avg);
  fields.Derived("library_build_type", context.optimised ? "release" : "debug");
  OwnContext own{context};
  fields.Required("xla_dev", own);
  fields.IfSet("commit", context.commit);
}

const Json::array_t& ListOf(const Json& json) { return json.get_ref<const Json::array_t&>(); }

Facts FactsFrom(const Json& object) {
  Facts facts;
  for (const auto& [name, value] : object.get_ref<const Json::object_t&>()) {
    facts.emplace_back(name, value.is_boolean()          ? Fact(value.get<bool>())
                             : value.is_number_integer() ? Fact(value.get<int64_t>())
                             : value.is_number()         ? Fact(value.get<double>())
                                                         : Fact(TextOf(value)));
  }
  return facts;
}

std::optional<double> NumberIn(const Json& object, const char* key) {
  return object.contains(key) ? std::optional(object[key].get<double>()) : std::nullopt;
}

absl::Status CheckStoredVerdict(const Json& report, Verdict follows) {
  const std::string stored = TextOf(report.at("verdict"));
  if (stored == NameOf(follows)) return absl::OkStatus();
  return InvalidArgument("the report is damaged: its verdict is {}, but its entries give {}",
                         Quote(stored), Quote(NameOf(follows)));
}

absl::StatusOr<Json> ParseJson(std::string_view text, TextPosition origin) {
  XLA_DEV_RETURN_IF_ERROR(JsonChecker(text, origin).Visit());
  return Json::parse(text, nullptr, /*allow_exceptions=*/false, /*ignore_comments=*/true);
}

std::string TextOf(const Json& value) {
  return value.is_string() ? value.get<std::string>() : DumpIndented(value, -1);
}

std::string DescribeJsonError(const Json::exception& error) {
  const std::string_view text = error.what();
  return std::string(text.substr(text.find(' ') + 1));  // Without "[json.exception...]".
}

std::string RenderDevicesJson(const std::string& platform, const std::vector<Facts>& devices,
                              const std::vector<Facts>& unusable) {
  return DumpJson(
      {{"platform", platform}, {"devices", ToJson(devices)}, {"unusable", ToJson(unusable)}});
}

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
