#include "app/gate/gate_log.h"

#include <functional>

#include "reports/formats/text.h"
#include "reports/gate/comparison_report.h"
#include "reports/gate/decide.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::gate {
namespace {

std::string FormatWait(Nanos time) {
  const auto nanos = static_cast<double>(time);
  return time < 120 * kSecond ? FormatDuration(nanos) : fmt::format("{:.0f} min", nanos / 60e9);
}

}  // namespace

GateObserver GateLog::observer() {
  return {std::bind_front(&GateLog::PrintForecast, this),
          std::bind_front(&GateLog::ShowProgress, this),
          std::bind_front(&GateLog::PrintFailures, this)};
}

void GateLog::PrintForecast(const GateForecast& forecast) {
  bar_.Clear();
  const Nanos least = forecast.round * static_cast<Nanos>(kPairsToPass);
  const Nanos most = forecast.round * static_cast<Nanos>(kUsualMostPairs);
  std::string text = fmt::format("Expected duration: {} to {}, for {} to {} pairs of {}.",
                                 FormatWait(least), FormatWait(most), kPairsToPass, kUsualMostPairs,
                                 FormatCount(forecast.benchmarks, "benchmark"));
  if (forecast.per_process > 1)
    text += fmt::format(" Each process runs up to {} of them.", forecast.per_process);
  if (budget_ > 0 && budget_ < most)
    text += fmt::format(" The budget ends it after {}.", FormatWait(budget_));
  PrintError(Wrap("", text));
  if (budget_ > 0 && budget_ < forecast.round * static_cast<Nanos>(kCheckpoints.front()))
    Warn(
        fmt::format("The budget will probably end before {} pairs have run, and the gate cannot "
                    "pass with fewer. Raise --budget.",
                    kCheckpoints.front()));
}

void GateLog::ShowProgress(double share, const std::string& activity, bool is_milestone) {
  constexpr Nanos kLongestSilence = 15 * kSecond;
  if (bar_.enabled()) return bar_.Show(share, activity);
  if (!is_milestone && Now() - last_line_ < kLongestSilence) return;
  last_line_ = Now();
  const Nanos seconds = (last_line_ - start_) / kSecond;
  PrintError(fmt::format("[{}:{:02}] {}\n", seconds / 60, seconds % 60, Printable(activity)));
}

void GateLog::PrintFailures(const GateSamples& samples,
                            std::span<const BenchmarkVerdict> failures) {
  bar_.Clear();
  Causes causes;
  for (const BenchmarkVerdict& one : failures)
    causes.Add(samples.benchmarks[one.benchmark].NameAndLabel(), DescribeVerdict(one));
  for (const Document::List::Item& item : causes.AsList("").items)
    PrintError(Printable(item.name + " " + item.lines.front()) + "\n");
}

}  // namespace xla_dev::gate
