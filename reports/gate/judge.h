#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "reports/gate/samples.h"
#include "reports/model/document.h"
#include "reports/policy/metric.h"
#include "reports/policy/policy.h"

// From samples and a policy to a verdict. docs/internals/statistics.md gives the rules.
namespace xla_dev::gate {

// The verdict on one benchmark.
struct BenchmarkVerdict {
  // From worst to best.
  enum class Result : uint8_t {
    kFailed,
    kMissing,
    kRegressed,
    kInconclusive,
    kUnconfirmed,
    kAccepted,  // A regression that the policy allows.
    kNew,
    kInapplicable,
    kPass,
    kImproved
  };

  // Also sets the effect that the result usually has.
  void SetResult(Result new_result);
  // Marks the benchmark as undecided, in a way that keeps the exit status from being 0.
  void Suspect(std::string why);
  bool unsettled() const { return effect == Verdict::kInconclusive; }

  // Makes `candidate` agree with `base` and `ratio`. The ratio comes from pairs or trimmed means,
  // so on a machine that drifts the two medians alone can even point the other way.
  void FitNewToRatio();

  // The threshold as a difference of log costs.
  double Tolerated() const;
  // LeastRegression of the threshold, as a difference of log costs.
  double Notable() const;

  size_t benchmark = 0;  // An index into GateSamples::benchmarks.
  Result result = Result::kInconclusive;
  // The effect on the overall verdict. For example, an allowed failure has the effect kPass.
  Verdict effect = Verdict::kInconclusive;
  bool suspect = false;
  bool wants_more_pairs = false;
  bool is_exact = false;  // One run a side has decided it.
  std::string message;

  Metric metric;
  double threshold = kDefaultThreshold;
  // Each side's median over the processes that gave a value, and the number of those processes.
  // FitNewToRatio adjusts `candidate`. For a cost that medians hide, the two values are means.
  std::optional<double> base;
  std::optional<double> candidate;
  std::optional<double> candidate_median;
  size_t base_runs = 0;
  size_t candidate_runs = 0;
  // The cost of NEW over that of BASE, so above 1 is worse whichever way the metric runs.
  std::optional<double> ratio;
  std::optional<double> low;
  std::optional<double> high;
};

const char* NameOf(BenchmarkVerdict::Result result);

struct Judgement {
  // Sets `verdict` and `has_finding`, by the verdicts and the problems.
  void Conclude();
  // Whether something unsettled is reason enough not to exit with 0.
  bool HasSuspect() const;

  Verdict verdict = Verdict::kFail;
  std::vector<BenchmarkVerdict> verdicts;  // Worst first.
  std::vector<std::string> problems;       // Reasons to fail that concern the whole run.
  std::vector<std::string> warnings;
  bool has_finding = false;  // Whether some benchmark failed, as opposed to the whole run.
};

// InvalidArgument if the policy asks for what neither side reports.
absl::StatusOr<Judgement> Judge(const GateSamples& samples, const Policy& policy);

}  // namespace xla_dev::gate
