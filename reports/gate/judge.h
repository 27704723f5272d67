#pragma once

#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "reports/gate/benchmark_verdict.h"
#include "reports/gate/samples.h"
#include "reports/policy/policy.h"

// From samples and a policy to a verdict. docs/gate.md gives the rules and the reasons.
namespace xla_dev::gate {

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
