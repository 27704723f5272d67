#include <utility>

#include "reports/check/check_report.h"
#include "reports/formats/json.h"

namespace xla_dev::check {
namespace {

void AddIfKnown(Json& json, const char* key, const std::optional<double>& value) {
  if (value) json[key] = *value;
}

void AddIfKnown(Json& json, const char* key, const std::string& text) {
  if (!text.empty()) json[key] = text;
}

Json CheckJson(const CheckResult& check, bool strict) {
  Json json = {{"name", check.name()},
               {"device", check.device ? Json(*check.device) : Json()},
               {"status", NameOf(check.status)},
               {"message", check.message}};
  AddIfKnown(json, "value", check.value);
  AddIfKnown(json, "expected", check.expected);
  if (check.value) json["unit"] = UnitName(check.kind().quantity);
  AddIfKnown(json, "source", check.source);
  AddIfKnown(json, "cause", check.advice.cause);
  AddIfKnown(json, "next_step", check.advice.next_step);
  if (!check.applies) json["applies"] = false;
  if (check.waived) json["waived"] = true;
  if (check.Unsettled()) json["unsettled"] = true;
  if (check.excused) json["excused"] = true;
  if (check.lacks_log) json["lacks_log"] = true;
  if (check.remembered) json["remembered"] = true;
  if (check.Fails(strict)) json["fails"] = true;
  return json;
}

Json PeerJson(const PeerCopy& copy) {
  Json json = {{"from", copy.from}, {"to", copy.to}, {"verified", copy.error.empty()}};
  if (copy.error.empty())
    json.update(
        {{"path", copy.direct ? "direct" : "host"}, {"bytes_per_second", copy.bytes_per_second}});
  if (copy.nvlink_bytes_per_second > 0)
    json["nvlink_bytes_per_second"] = copy.nvlink_bytes_per_second;
  AddIfKnown(json, "error", copy.error);
  return json;
}

Json PointJson(const BurnInPoint& point) {
  Json json = {{"device", point.device},
               {"seconds", point.seconds},
               {"flops_per_second", point.flops_per_second}};
  AddIfKnown(json, "celsius", point.celsius);
  AddIfKnown(json, "watts", point.watts);
  AddIfKnown(json, "sm_clock_mhz", point.megahertz);
  return json;
}

Json PathJson(const NetworkPath& path) {
  Json json = {{"from", path.from},
               {"to", path.to},
               {"bytes_per_second", path.bytes_per_second},
               {"floor", path.floor},
               {"bad", path.is_bad}};
  AddIfKnown(json, "to_island", path.to_island);
  return json;
}

absl::StatusOr<CheckResult> CheckFrom(const Json& json) {
  XLA_DEV_ASSIGN_OR_RETURN(const CheckKind* const kind, KnownCheckKind(json.at("name")));
  CheckResult check{.id = kind->id,
                    .message = json.at("message"),
                    .advice = {json.value("cause", ""), json.value("next_step", "")},
                    .value = NumberIn(json, "value"),
                    .expected = NumberIn(json, "expected"),
                    .source = json.value("source", ""),
                    .applies = json.value("applies", true),
                    .waived = json.value("waived", false),
                    .unsettled = json.value("unsettled", false),
                    .excused = json.value("excused", false),
                    .lacks_log = json.value("lacks_log", false),
                    .remembered = json.value("remembered", false)};
  if (!json.at("device").is_null()) check.device = json["device"].get<int>();
  XLA_DEV_ASSIGN_OR_RETURN(check.status, EnumIn(json, "status", CheckStatus::kFail));
  return check;
}

}  // namespace

absl::StatusOr<CheckReport> CheckReportFrom(const Json& json) {
  CheckReport report{.context = ContextFrom(json.at("context")),
                     .level = json.at("level"),
                     .finished = json["context"]["xla_dev"].at("finished"),
                     .not_tested = json.at("not_tested")};
  report.strict = FactText(report.context.settings, "strict") == "true";
  for (const Facts& device : std::exchange(report.context.devices, {})) report.AddDevice(device);
  for (const Json& entry : ListOf(json.at("checks"))) {
    XLA_DEV_ASSIGN_OR_RETURN(CheckResult check, CheckFrom(entry));
    if (check.device && report.DeviceOf(check) == nullptr) {
      return InvalidArgument("the report is damaged: it does not list device {}", *check.device);
    }
    report.checks.push_back(std::move(check));
  }
  if (report.checks.empty()) return InvalidArgument("the report is damaged: it has no checks");
  for (const Json& copy : ListOf(json.at("peers"))) {
    report.peers.push_back({copy.at("from"), copy.at("to"), copy.value("path", "") == "direct",
                            copy.value("bytes_per_second", 0.0),
                            copy.value("nvlink_bytes_per_second", 0.0), copy.value("error", "")});
  }
  for (const Json& point : ListOf(json.at("burn_in"))) {
    report.burn_in.push_back({point.at("device"), point.at("seconds"), point.at("flops_per_second"),
                              NumberIn(point, "celsius"), NumberIn(point, "watts"),
                              NumberIn(point, "sm_clock_mhz")});
  }
  for (const Json& path : json.value("paths", Json::array())) {
    report.paths.push_back({path.at("from"), path.at("to"), path.at("bytes_per_second"),
                            path.at("floor"), path.at("bad"), path.value("to_island", "")});
  }
  for (const Json& lost : json.value("lost_ranks", Json::array()))
    report.lost_ranks.push_back({lost.at("rank"), lost.at("host")});
  XLA_DEV_RETURN_IF_ERROR(CheckStoredVerdict(json, report.verdict()));
  return report;
}

std::string RenderJson(const CheckReport& report, JsonLayout layout) {
  Json head = {{"context", ToJson(report.context, "check")},
               {"verdict", NameOf(report.verdict())},
               {"level", report.level},
               {"not_tested", report.not_tested},
               {"peers", Json::array()},
               {"burn_in", Json::array()}};
  head["context"]["xla_dev"]["finished"] = report.finished;
  for (const PeerCopy& copy : report.peers) head["peers"].push_back(PeerJson(copy));
  for (const BurnInPoint& point : report.burn_in) head["burn_in"].push_back(PointJson(point));
  for (const NetworkPath& path : report.paths) head["paths"].push_back(PathJson(path));
  for (const LostRank& lost : report.lost_ranks)
    head["lost_ranks"].push_back({{"rank", lost.rank}, {"host", lost.host}});
  const auto entry = [&](size_t i) { return CheckJson(report.checks[i], report.strict); };
  if (layout == JsonLayout::kIndented) return DumpJson(head, "checks", report.checks.size(), entry);
  Json& checks = head["checks"] = Json::array();
  for (size_t i = 0; i < report.checks.size(); ++i) checks.push_back(entry(i));
  return DumpJsonLine(head);
}

}  // namespace xla_dev::check
