#include "reports/formats/json_fields.h"
#include "reports/profile/profile_report.h"

namespace xla_dev::profile {

std::vector<std::pair<const char*, double>> Division::Parts() const {
  const double known = importing + tracing + compiling + device + host + recording;
  return {{"importing", importing},
          {"tracing", tracing},
          {"compiling", compiling},
          {"device", device},
          {"host", host},
          {"recording", recording},
          {"unaccounted", std::max(wall - known, 0.0)}};
}

void DeclareFields(JsonFields& fields, Loss& loss) {
  fields.Enum("cause", loss.cause, kLastCause);
  fields.Required("seconds", loss.seconds);
  DeclareFields(fields, loss.source);
  fields.Required("evidence", loss.evidence);
  fields.Required("advice", loss.advice);
}

void DeclareFields(JsonFields& fields, Gap& gap) {
  fields.Enum("cause", gap.cause, kLastCause);
  fields.Required("reason", gap.reason);
}

void DeclareFields(JsonFields& fields, Division& time) {
  fields.Required("wall", time.wall);
  fields.Required("importing", time.importing);
  fields.Required("tracing", time.tracing);
  fields.Required("compiling", time.compiling);
  fields.Required("device", time.device);
  fields.Required("host", time.host);
  fields.Required("recording", time.recording);
  fields.Derived("unaccounted", time.Parts().back().second);
  fields.IfSet("collectives", time.collectives);
}

void DeclareFields(JsonFields& fields, ProgramTotal& program) {
  fields.Required("name", program.name);
  fields.Required("calls", program.calls);
  fields.Required("seconds", program.seconds);
}

void DeclareFields(JsonFields& fields, OperationTotal& operation) {
  fields.Required("program", operation.program);
  fields.Required("name", operation.name);
  fields.Required("seconds", operation.seconds);
  DeclareFields(fields, operation.source);
  fields.Required("kind", operation.kind);
  fields.Required("shape", operation.shape);
  fields.Required("count", operation.count);
  fields.IfSet("flops", operation.flops);
  fields.IfSet("bytes", operation.bytes);
}

void DeclareFields(JsonFields& fields, LiveArray& array) {
  fields.Required("bytes", array.bytes);
  fields.Required("shape", array.shape);
  DeclareFields(fields, array.source);
  fields.Required("count", array.count);
  fields.IfSet("program", array.program);
}

void DeclareFields(JsonFields& fields, Moment& moment) {
  fields.Required("lane", moment.lane);
  fields.Required("name", moment.name);
  fields.Required("start", moment.start);
  fields.Required("end", moment.end);
}

void DeclareFields(JsonFields& fields, ProfileReport& report) {
  fields.Required("context", report.context);
  fields.Derived("verdict", NameOf(report.verdict()));
  fields.Required("subject", report.subject);
  fields.IfSet("ending", report.ending);
  fields.IfSet("rank", report.rank);
  fields.IfSet("ranks", report.ranks);
  fields.Required("time", report.time);
  fields.Required("findings", report.findings);
  fields.Required("not_looked_for", report.gaps);
  fields.Required("programs", report.programs);
  fields.Required("operations", report.operations);
  fields.IfSet("peak_flops_per_second", report.peak_flops);
  fields.IfSet("peak_bytes_per_second", report.peak_bytes);
  fields.Required("peak_memory", report.peak_memory);
  fields.IfSet("out_of_memory", report.out_of_memory);
  fields.Required("arrays", report.arrays);
  fields.IfSet("saved", report.saved);
  fields.Required("warnings", report.warnings);
  fields.Required("timeline", report.timeline);
  fields.Required("ledger", report.ledger);
}

std::string RenderJson(const ProfileReport& report) { return DumpJson(JsonFields::Write(report)); }

absl::StatusOr<ProfileReport> ProfileReport::FromJson(const Json& json) {
  XLA_DEV_ASSIGN_OR_RETURN(ProfileReport report, JsonFields::Read<ProfileReport>(json));
  XLA_DEV_RETURN_IF_ERROR(CheckStoredVerdict(json, report.verdict()));
  return report;
}

}  // namespace xla_dev::profile
