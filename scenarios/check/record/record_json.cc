#include <re2/re2.h>

#include "reports/formats/json_fields.h"
#include "scenarios/check/record/record_file.h"
#include "scenarios/worker/messages_json.h"
#include "system/checksum.h"

namespace xla_dev::check {

// The names of these fields are the keys of a stored format.
XLA_DEV_FIELDS(Thoroughness, platform, level, duration, memory_share, devices)
XLA_DEV_FIELDS(Evidence, last_line, count)
XLA_DEV_FIELDS(NodeRecord::Counter, value, time)
XLA_DEV_FIELDS(NodeRecord::Card, name, link_width, nvlinks, is_degraded)
XLA_DEV_FIELDS(NodeRecord::Port, adapter, number, address, is_ethernet, bits_per_second, link_width,
               link_speed, is_degraded)
XLA_DEV_FIELDS(Fault, part, kind, message, xid, can_be_mended, uptime, retest, serial, uuid, date,
               generation)
XLA_DEV_FIELDS(NodeRecord, boot_id, generation, log_read_at, counters, refused_files, cards, ports,
               repaired)

namespace {

constexpr int kRecordFormat = 1;
constexpr std::string_view kCountersMark = "xla-dev counters 1, boot ";

uint32_t ChecksumOf(const Json& json) {
  const std::string text = DumpJsonLine(json);
  return Checksum(text);
}

absl::StatusOr<Fault> FaultFrom(const Json& json) {
  Fault fault = json;
  XLA_DEV_ASSIGN_OR_RETURN(fault.check, ParseCheck(json.at("check")));
  XLA_DEV_ASSIGN_OR_RETURN(fault.status,
                           EnumOfName("status", json.at("status"), CheckStatus::kFail));
  fault.advice = {json.at("cause"), json.at("next_step")};
  fault.retest.program = json.value("program", "");
  fault.digests = json.value("digests", "");
  fault.floor = NumberIn(json, "floor");
  return fault;
}

// Each line has a value, a time, and a counter's file or a port that "was active".
absl::StatusOr<NodeRecord> MigrateCounters(const std::string& text) {
  const std::vector<std::string> lines = Split(text, '\n');
  NodeRecord record{.boot_id = lines.front().substr(kCountersMark.size())};
  const RE2 form(R"((\d\S*) (\d\S*) (.+))", RE2::Latin1);
  const RE2 was_active(R"(/sys/class/infiniband/(.+)/ports/(.+) was active)", RE2::Latin1);
  for (size_t i = 1; i < lines.size(); ++i) {
    NodeRecord::Counter counter;
    NodeRecord::Port port;
    std::string name;
    if (lines[i].empty()) continue;
    if (!RE2::FullMatch(lines[i], form, &counter.value, &counter.time, &name))
      return DataLoss("is damaged on line {}", i + 1);
    if (RE2::FullMatch(name, was_active, &port.adapter, &port.number)) {
      record.ports.push_back(port);
    } else {
      record.counters[name] = counter;
    }
  }
  return record;
}

}  // namespace

std::string RenderRecord(const NodeRecord& record) {
  Json json = record;
  json["faults"] = Json::array();
  for (const Fault& fault : record.faults) {
    Json& entry = json["faults"].emplace_back(
        Json{{"check", NameOf(fault.check)}, {"status", NameOf(fault.status)}});
    entry.update(fault);
    entry.update({{"cause", fault.advice.cause}, {"next_step", fault.advice.next_step}});
    if (!fault.retest.program.empty()) entry["program"] = fault.retest.program;
    if (!fault.digests.empty()) entry["digests"] = fault.digests;
    if (fault.floor) entry["floor"] = *fault.floor;
  }
  return DumpJsonLine(
      {{"xla_dev_record", kRecordFormat}, {"checksum", ChecksumOf(json)}, {"node", json}});
}

absl::StatusOr<NodeRecord> ParseRecord(const std::string& text) {
  if (text.starts_with(kCountersMark)) return MigrateCounters(text);
  const absl::StatusOr<Json> file = ParseJson(text);
  if (!file.ok() || !file->is_object() || !file->contains("xla_dev_record"))
    return DataLoss("is damaged, or is not a record of xla-dev");
  try {
    if (file->at("xla_dev_record") != kRecordFormat) return DataLoss("is from a later xla-dev");
    const Json& json = file->at("node");
    if (file->at("checksum") != ChecksumOf(json))
      return DataLoss("is damaged: its checksum is wrong");
    NodeRecord record = json;
    for (const Json& entry : ListOf(json.at("faults"))) {
      absl::StatusOr<Fault> fault = FaultFrom(entry);
      XLA_DEV_RETURN_IF_ERROR(Annotate(fault.status(), "cannot be read"));
      record.faults.push_back(*std::move(fault));
    }
    return record;
  } catch (const Json::exception& error) {
    return DataLoss("is damaged: {}", DescribeJsonError(error));
  }
}

}  // namespace xla_dev::check
