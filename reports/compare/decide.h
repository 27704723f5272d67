#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "reports/compare/policy.h"
#include "reports/document.h"

// The statistical rules, for a benchmark that both sides measured.
namespace xla_dev {

// Paired evidence is tested at these numbers of pairs and no others.
inline constexpr std::array<size_t, 3> kLooks = {20, 40, 80};

struct Ruling {
  // From worst to best.
  enum class Result : uint8_t {
    kFailed,
    kMissing,
    kRegressed,
    kInconclusive,
    kUnconfirmed,
    kNew,
    kPass,
    kImproved
  };

  size_t contest = 0;  // Its index in the evidence.
  Result result = Result::kInconclusive;
  // What it does to the whole. A failure that is allowed, for one, does not fail it.
  Verdict effect = Verdict::kInconclusive;
  std::string message;

  Metric metric;
  double threshold = kDefaultThreshold;
  // The medians of the processes that gave a value, and how many those were.
  std::optional<double> base;
  std::optional<double> candidate;
  size_t base_runs = 0;
  size_t candidate_runs = 0;
  // The cost of NEW over that of BASE, so above 1 is worse whichever way the metric runs.
  std::optional<double> ratio;
  std::optional<double> low;
  std::optional<double> high;
};

const char* NameOf(Ruling::Result result);

// Each takes a value for every process, and fills in the result, the effect and the ratio of a
// ruling that has its metric, threshold and medians. `gated` benchmarks share the risk of a
// false alarm.
void DecideByPairs(const std::vector<double>& base, const std::vector<double>& candidate,
                   size_t gated, Ruling& ruling);
void DecideByRuns(const std::vector<double>& base, const std::vector<double>& candidate,
                  size_t gated, Ruling& ruling);
void DecideByOneRun(bool threshold_is_explicit, Ruling& ruling);

}  // namespace xla_dev
