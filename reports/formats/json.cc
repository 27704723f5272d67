#include "reports/formats/json.h"

#include <cmath>
#include <future>
#include <set>

#include "reports/input/json_visitor.h"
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

Json ToJson(const RunContext& context, std::string_view kind) {
  Json caches = Json::array();
  for (const CpuCache& cache : context.caches) {
    caches.push_back({{"type", cache.type},
                      {"level", cache.level},
                      {"size", cache.size},
                      {"num_sharing", cache.num_sharing}});
  }
  Json json = {{"date", context.date},
               {"host_name", context.host_name},
               {"executable", context.executable},
               {"num_cpus", context.num_cpus},
               {"mhz_per_cpu", std::lround(context.mhz_per_cpu)},
               {"cpu_scaling_enabled", context.cpu_scaling_enabled},
               {"caches", caches},
               {"load_avg", context.load_avg},
               {"library_build_type", context.optimised ? "release" : "debug"},
               {"xla_dev",
                {{"format", kReportFormat},
                 {"kind", kind},
                 {"version", context.version},
                 {"build_type", context.build_type},
                 {"command", context.command},
                 {"platform", context.platform},
                 {"devices", ToJson(context.devices)},
                 {"host", ToJson(context.host)},
                 {"settings", ToJson(context.settings)},
                 {"complete", context.complete}}}};
  if (!context.commit.empty()) json["commit"] = context.commit;
  return json;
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

RunContext ContextFrom(const Json& context) {
  const Json& ours = context.at("xla_dev");
  RunContext read{.date = context.at("date"),
                  .host_name = context.at("host_name"),
                  .commit = context.value("commit", ""),
                  .version = ours.at("version"),
                  .build_type = ours.at("build_type"),
                  .command = ours.at("command"),
                  .host = FactsFrom(ours.at("host")),
                  .settings = FactsFrom(ours.at("settings")),
                  .platform = ours.at("platform"),
                  .complete = ours.at("complete")};
  for (const Json& device : ListOf(ours.at("devices"))) read.devices.push_back(FactsFrom(device));
  return read;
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

}  // namespace xla_dev
