#include <algorithm>
#include <cmath>

#include "reports/importers/google_benchmark/readers.h"
#include "reports/input/json_visitor.h"
#include "xla_dev/base/text.h"

namespace xla_dev {
namespace {

class RunVisitor final : public ReportVisitor {
 public:
  using ReportVisitor::ReportVisitor;

  std::deque<RawRow> rows;

 private:
  bool Wants(std::string_view list) override { return list == "benchmarks" || list == "skipped"; }

  void BeginEntry(std::string_view list) override {
    rows.emplace_back().sample.state =
        list == "skipped" ? Sample::State::kSkipped : Sample::State::kMeasured;
  }

  absl::Status EndEntry() override { return rows.back().Finish(); }

  absl::Status SetField(std::string_view name, const Scalar& value) override {
    using enum Sample::State;
    RawRow& row = rows.back();
    const auto* const text = std::get_if<std::string_view>(&value);
    if (const auto* number = std::get_if<double>(&value)) {
      row.SetNumber(name, *number);
    } else if (const auto* flag = std::get_if<bool>(&value)) {
      if (*flag && name == "skipped") row.sample.state = std::max(row.sample.state, kSkipped);
      if (*flag && name == "error_occurred") row.sample.state = kFailed;
    } else if (std::string* const field = TextField(name, row)) {
      if (text != nullptr) *field = *text;
    } else if (text == nullptr || text->empty()) {
      row.SetNumber(name, NAN);
    } else if (name == "real_time" || name == "cpu_time") {
      return InvalidArgument("{} is the text {}, not a number", name, Quote(*text));
    }
    return absl::OkStatus();
  }

  void SetParam(std::string_view name, const Scalar& value) override {
    const auto* const number = std::get_if<double>(&value);
    if (number != nullptr && name == kWorkFigure) rows.back().SetNumber(name, *number);
  }

  static std::string* TextField(std::string_view name, RawRow& row) {
    if (name == "name") return &row.name;
    if (name == "run_name") return &row.run_name;
    if (name == "label") return &row.sample.label;
    if (name == "run_type") return &row.run_type;
    if (name == "time_unit") return &row.time_unit;
    if (name == "aggregate_name") return &row.aggregate;
    const bool explains = name == "error_message" || name == "skip_message" || name == "reason";
    return explains ? &row.sample.message : nullptr;
  }
};

Machine MachineOf(const ReportVisitor& report) {
  const bool ours = !report.Context("/xla_dev/format").empty();
  const std::string concurrent = report.Context("/xla_dev/settings/concurrent");
  const auto of_devices = [&](const char* key) {
    return Join(report.EachInContext("/xla_dev/devices", key), ", ");
  };
  // A setting that one side leaves empty differs from one that the other side has.
  const auto of_xla = [&](const std::string& key) {
    const std::string value = report.Context("/xla_dev/settings/" + key);
    const bool on_xla = !report.Context("/xla_dev/settings/plugin").empty() ||
                        !report.Context("/xla_dev/settings/jaxlib").empty();
    return value.empty() && on_xla ? "none" : value;
  };
  Machine machine = {
      {kConcurrencyFact, concurrent.empty()     ? ""
                         : concurrent == "true" ? "all at once"
                                                : "in turn"},
      {kPlatformFact, report.Context("/xla_dev/platform")},
      {kDeviceFact, of_devices("name")},
      {"link", of_devices("link")},
      {kLoadedLinkFact, of_devices("link_under_load")},
      {"driver", of_devices("driver")},
      {"VBIOS", of_devices("vbios")},
      {"compiler", of_devices("compiler")},
      {"plug-in", report.Context("/xla_dev/settings/plugin")},
      {"jaxlib", report.Context("/xla_dev/settings/jaxlib")},
      {"XLA_FLAGS", of_xla("xla_flags")},
      {"memory settings", of_xla("memory_settings")},
      {"library for matrix products", of_devices("product_library")},
      {kThrottlingFact, of_devices("throttling")},
      {kSharingFact, of_devices("sharing")},
      {"limits on overlap", of_devices("overlap_limits")},
      {"number of work queues", of_devices("work_queues")},
      {kNearCpusFact, report.Context("/xla_dev/devices/0/near_cpus")},
      {kCpuFact, report.Context("/xla_dev/host/cpu")},
      {kCoresFact, report.Context(ours ? "/xla_dev/host/cores" : "/num_cpus")},
      {kClockFact, ours ? "" : report.Context("/mhz_per_cpu")},
      {kCachesFact, ours ? "" : Join(report.EachInContext("/caches", "size"), ", ")},
      {"build type", report.Context("/xla_dev/build_type")},
      {"library build type", report.Context("/library_build_type")},
      {"library version", report.Context("/library_version")},
  };
  std::erase_if(machine, [](const auto& fact) { return fact.second.empty(); });
  return machine;
}

absl::StatusOr<StoredRun> ReadRows(std::string_view text, TextPosition origin) {
  RunVisitor visitor(text, origin);
  XLA_DEV_RETURN_IF_ERROR(visitor.Visit());
  if (visitor.Context("/xla_dev/complete") == "false") {
    return InvalidArgument("it is incomplete, because its run was interrupted; measure again");
  }
  StoredRun run{.machine = MachineOf(visitor),
                .date = visitor.Context("/date"),
                .host = visitor.Context("/host_name"),
                .commit = visitor.Context("/commit")};
  XLA_DEV_ASSIGN_OR_RETURN(run.samples, MergeRows(std::move(visitor.rows)));
  return run;
}

}  // namespace

absl::StatusOr<StoredRun> ParseJsonRun(const FoundReport& report) {
  std::string text(report.text);
  RepairJsonWords(text);
  absl::StatusOr<StoredRun> run = ReadRows(text, report.origin);
  if (run.ok() || !report.kind.empty()) return run;
  text = RepairJsonLines(report.text);
  RepairJsonWords(text);
  absl::StatusOr<StoredRun> repaired = ReadRows(text, report.origin);
  if (repaired.ok()) return repaired;
  if (SyntaxChecker(text).Visit().ok()) return run;
  return InvalidArgument(
      "{}. The program's own output may be mixed in, or it may have set a locale",
      Message(run.status()));
}

}  // namespace xla_dev
