#include <utility>

#include "reports/check/check_report.h"
#include "reports/formats/json_fields.h"

namespace xla_dev::check {

void DeclareFields(JsonFields& fields, CheckResult& check) {
  fields.Named("name", check.id, ParseCheck);
  fields.Required("device", check.device);
  fields.Enum("status", check.status, CheckStatus::kFail);
  fields.Required("message", check.message);
  fields.IfSet("value", check.value);
  fields.IfSet("expected", check.expected);
  if (check.value) fields.Derived("unit", UnitName(check.kind().quantity));
  fields.IfSet("source", check.source);
  fields.IfSet("cause", check.advice.cause);
  fields.IfSet("next_step", check.advice.next_step);
  fields.IfSet("applies", check.applies, true);
  fields.IfSet("waived", check.waived);
  if (!check.waived) fields.IfSet("unsettled", check.unsettled);
  fields.IfSet("excused", check.excused);
  fields.IfSet("lacks_log", check.lacks_log);
  fields.IfSet("remembered", check.remembered);
  fields.IfSet("program", check.replay.program);
  fields.IfSet("group", check.replay.group);
  fields.IfSet("set_size", check.replay.devices, 1);
  fields.IfSet("sets", check.replay.sets);
  fields.IfSet("rounds", check.replay.rounds);
  fields.IfSet("checking_share", check.replay.checking_share);
  fields.IfSet("digests", check.replay.digests);
}

void DeclareFields(JsonFields& fields, PeerCopy& copy) {
  fields.Required("from", copy.from);
  fields.Required("to", copy.to);
  fields.Derived("verified", copy.error.empty());
  fields.IfSet("error", copy.error);
  fields.IfSet("nvlink_bytes_per_second", copy.nvlink_bytes_per_second);
  if (!copy.error.empty()) return;
  std::string path = copy.direct ? "direct" : "host";
  fields.AddedLater("path", path);
  if (fields.is_reading()) copy.direct = path == "direct";
  fields.AddedLater("bytes_per_second", copy.bytes_per_second);
}

void DeclareFields(JsonFields& fields, BurnInPoint& point) {
  fields.Required("device", point.device);
  fields.Required("seconds", point.seconds);
  fields.Required("flops_per_second", point.flops_per_second);
  fields.IfSet("celsius", point.celsius);
  fields.IfSet("watts", point.watts);
  fields.IfSet("sm_clock_mhz", point.megahertz);
}

void DeclareFields(JsonFields& fields, NetworkPath& path) {
  fields.Required("from", path.from);
  fields.Required("to", path.to);
  fields.Required("bytes_per_second", path.bytes_per_second);
  fields.Required("floor", path.floor);
  fields.Required("bad", path.is_bad);
  fields.IfSet("to_island", path.to_island);
}

void DeclareFields(JsonFields& fields, LostRank& lost) {
  fields.Required("rank", lost.rank);
  fields.Required("host", lost.host);
}

void DeclareFields(JsonFields& fields, CheckReport& report) {
  fields.Required("context", report.context);
  fields.Derived("verdict", NameOf(report.verdict()));
  fields.Required("level", report.level);
  fields.Required("not_tested", report.not_tested);
  fields.IfSet("program_error", report.program_error);
  fields.Required("peers", report.peers);
  fields.Required("burn_in", report.burn_in);
  fields.AddedLater("paths", report.paths);
  fields.AddedLater("lost_ranks", report.lost_ranks);
  fields.Required("checks", report.checks);
}

namespace {

Json ReportJson(const CheckReport& report) {
  Json json = JsonFields::Write(report);
  for (size_t i = 0; i < report.checks.size(); ++i) {
    if (report.checks[i].Fails(report.strict)) json["checks"][i]["fails"] = true;
  }
  return json;
}

}  // namespace

absl::StatusOr<CheckReport> CheckReport::FromJson(const Json& json) {
  XLA_DEV_ASSIGN_OR_RETURN(CheckReport report, JsonFields::Read<CheckReport>(json));
  report.strict = FactText(report.context.settings, "strict") == "true";
  for (const Facts& device : std::exchange(report.context.devices, {})) report.AddDevice(device);
  for (const CheckResult& check : report.checks) {
    if (check.device && report.DeviceOf(check) == nullptr)
      return InvalidArgument("the report is damaged: it does not list device {}", *check.device);
  }
  if (report.checks.empty()) return InvalidArgument("the report is damaged: it has no checks");
  XLA_DEV_RETURN_IF_ERROR(CheckStoredVerdict(json, report.verdict()));
  return report;
}

std::string RenderJson(const CheckReport& report) {
  Json head = ReportJson(report);
  const Json checks = std::move(head["checks"]);
  head.erase("checks");
  return DumpJson(head, "checks", checks.size(), [&](size_t i) { return checks[i]; });
}

std::string RenderJsonLine(const CheckReport& report) { return DumpJsonLine(ReportJson(report)); }

}  // namespace xla_dev::check
