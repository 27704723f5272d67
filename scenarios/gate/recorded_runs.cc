#include <algorithm>
#include <cmath>
#include <filesystem>

#include "reports/model/lists.h"
#include "reports/stats/statistics.h"
#include "scenarios/gate/program_pair.h"
#include "scenarios/profile/diagnose.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/units.h"

// The runs of a benchmark under the recorder. No time that is judged comes from them.
namespace xla_dev::gate {
namespace {

double TypicalSeconds(const std::vector<Sample>& samples) {
  std::vector<double> times;
  for (const Sample& sample : samples) {
    if (const absl::StatusOr<double> time = Metric().Of(sample); time.ok())
      times.push_back(*time / kSecond);
  }
  return times.empty() ? 0 : Median(times);
}

// A side may have installed its own code. Any folder of a changed Python file may be its package.
std::vector<std::string> PackagesAmong(const std::vector<std::string>& changed_files) {
  std::vector<std::string> packages;
  for (const std::filesystem::path file : changed_files) {
    if (file.extension() != ".py") continue;
    for (const std::filesystem::path& part : file) AddOnce(packages, part.stem().string());
  }
  std::erase_if(packages, [](const std::string& name) { return name == "jax" || name == "numpy"; });
  return packages;
}

}  // namespace

absl::Status Runner::Count(const std::string& name, Nanos timeout) {
  constexpr int kCalls = 3;
  XLA_DEV_ASSIGN_OR_RETURN(const auto recorder, profile::Recorder::Create({.only_counts = true}));
  XLA_DEV_ASSIGN_OR_RETURN(const int runs,
                           source_->Record(OwnName(name), recorder, kCalls, 4 * timeout));
  XLA_DEV_ASSIGN_OR_RETURN(const auto recordings, recorder.ReadRecordings());
  if (runs == 0 || recordings.empty()) return absl::OkStatus();
  double compilations = 0;
  double flops = 0;
  double memory = 0;
  for (profile::Recording recording : recordings) {
    compilations += recording.counts["compilations"];
    flops += recording.counts["flops"] / runs;
    memory = std::max(memory, recording.counts["peak_memory"]);
  }
  counts_[name] = {{kCompilationsFigure, {compilations}},
                   {kFlopsFigure, {flops}},
                   {kPlannedMemoryFigure, {memory}}};
  return absl::OkStatus();
}

absl::StatusOr<std::optional<profile::ProfileReport>> Runner::Profile(
    const std::string& name, const profile::Recorder::Options& options, int calls, Nanos timeout) {
  XLA_DEV_ASSIGN_OR_RETURN(const auto own_ledger, source_->AskForLedger(OwnName(name)));
  if (own_ledger) return profile::ProfileReport{.ledger = *own_ledger};
  profile::Recorder::Options staged = options;
  if (!options.save_folder.empty()) staged.save_folder += "/all";
  XLA_DEV_ASSIGN_OR_RETURN(const auto recorder, profile::Recorder::Create(staged));
  XLA_DEV_ASSIGN_OR_RETURN(const int runs,
                           source_->Record(OwnName(name), recorder, calls, 4 * timeout));
  XLA_DEV_ASSIGN_OR_RETURN(auto recordings, recorder.ReadRecordings());
  std::erase_if(recordings, [](const profile::Recording& one) { return one.device.empty(); });
  if (runs == 0 || recordings.empty()) return std::nullopt;
  profile::ProfileReport report = profile::SummariseRun(recordings);
  if (!options.save_folder.empty())
    XLA_DEV_RETURN_IF_ERROR(profile::KeepHeaviestPrograms(recordings, options.save_folder, report));
  for (profile::Cost& cost : report.ledger.costs) cost.count /= runs;
  report.ledger = report.ledger.ScaledTo(report.ledger.Total() / runs);
  return report;
}

absl::StatusOr<std::optional<profile::Explanation>> ExplainRegression(
    Runner& base, Runner& candidate, const BenchmarkSamples& benchmark,
    const BenchmarkVerdict& verdict, const std::vector<std::string>& changed_files, Nanos timeout) {
  const double before = TypicalSeconds(benchmark.base);
  const bool is_of_time = verdict.metric.kind == Metric::Kind::kTime && verdict.ratio;
  const double after = is_of_time ? before * *verdict.ratio : TypicalSeconds(benchmark.candidate);
  if (before <= 0 || after <= 0) return std::nullopt;
  std::vector<profile::Ledger> ledgers;
  for (const auto& [runner, seconds] : {std::pair(&base, before), std::pair(&candidate, after)}) {
    constexpr double kProfiledSeconds = 0.7;
    const int calls = static_cast<int>(std::clamp(kProfiledSeconds / seconds, 6.0, 50'000.0));
    XLA_DEV_ASSIGN_OR_RETURN(
        const auto report,
        runner->Profile(benchmark.id.name, {.own_packages = PackagesAmong(changed_files)}, calls,
                        timeout));
    if (!report) return std::nullopt;
    ledgers.push_back(report->ledger.ScaledTo(seconds));
  }
  return profile::Explain(ledgers[0], ledgers[1], /*is_confirmed=*/is_of_time);
}

}  // namespace xla_dev::gate
