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

// From samples and a policy to a verdict. docs/gate.md gives the rules and the reasons.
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
  // Leaves it unsettled in a way that keeps the exit status from being 0.
  void Suspect(std::string why);
  bool unsettled() const { return effect == Verdict::kInconclusive; }

  // The ratio is estimated from pairs or trimmed means, and on a machine that drifts the two
  // medians can even point the other way. This makes `candidate` the product of `base` and the
  // change.
  void FitNewToRatio();

  // The threshold as a difference of log costs.
  double Tolerated() const;
  // The same for LeastRegression.
  double Notable() const;

  size_t benchmark = 0;  // Its index in GateSamples::benchmarks.
  Result result = Result::kInconclusive;
  // What it does to the whole. A failure that is allowed, for one, does not fail it.
  Verdict effect = Verdict::kInconclusive;
  bool suspect = false;
  bool wants_more_pairs = false;
  std::string message;

  Metric metric;
  double threshold = kDefaultThreshold;
  // The medians of the processes that gave a value, until FitNewToRatio, and how many those were.
  // For a cost that medians hide, they are means.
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
  std::vector<std::string> problems;       // Why it cannot pass, whatever the verdicts say.
  std::vector<std::string> warnings;
  bool has_finding = false;  // It fails for something that NEW did, and not only for a problem.
};

// InvalidArgument if the policy asks for what neither side reports.
absl::StatusOr<Judgement> Judge(const GateSamples& samples, const Policy& policy);

}  // namespace xla_dev::gate
