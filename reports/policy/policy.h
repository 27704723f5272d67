#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "reports/importers/run.h"
#include "reports/policy/metric.h"
#include "system/filter.h"

namespace xla_dev {

inline constexpr double kDefaultThreshold = 0.05;

// The smallest change that counts as a regression. It lies below the threshold, because a change of
// exactly the threshold would otherwise be missed half of the time.
inline double LeastRegression(double threshold) {
  return std::max(0.6 * threshold, threshold - 0.02);
}

// How to judge, as the user put it. A report keeps this, so that it can be judged again.
struct PolicySource {
  bool operator==(const PolicySource&) const = default;

  std::string file = "{}";  // A policy file's JSON.
  std::optional<std::string> threshold;
  std::vector<std::string> allow_missing;
  bool strict = false;
};

// Reads the text for PolicySource::file, and reports every mistake that shows without benchmarks.
absl::StatusOr<std::string> ReadPolicyFile(const std::string& path);

// The policy that judges a change, which must not be able to loosen it in silence. It is BASE's,
// with the "allow_missing" and the "accept" that the change adds. An "accept" that BASE has for no
// particular commit is dropped, since that regression is part of BASE.
std::string PolicyForChange(const std::string& base_file, const std::string& new_file,
                            std::vector<std::string>& warnings);

// The text of a sound policy file, with `rules` in front of its own. Each is a line of JSON.
absl::StatusOr<std::string> WithRules(const std::string& text,
                                      const std::vector<std::string>& rules);

// Either hash may be abbreviated, as git allows.
bool IsSameCommit(const std::string& one, const std::string& other);

// A regression that is intended.
struct Acceptance {
  bool Covers(const std::string& found_in_commit, double log_cost, const Metric& metric) const;
  std::string Describe() const {
    return "the policy accepts it" + (reason.empty() ? "" : ": " + reason);
  }

  // The largest accepted size. At most one of the two is set; with neither, any size is accepted.
  std::optional<double> share;
  std::optional<double> factor;
  std::string commit;  // If empty, the rule holds for any commit.
  // A date or a commit. If set, only `history` uses the rule, for steps that began by then.
  std::string until;
  std::string reason;
};

// An absolute bound on NEW.
struct Limit {
  Metric metric;
  double value;
  bool is_floor;
};

// How one benchmark is judged.
struct BenchmarkRules {
  // Refuses a threshold that no result could exceed.
  absl::Status CheckCanFail(const std::string& name) const;

  Metric metric;
  std::optional<double> threshold;  // Set only if the user gave a threshold.
  std::vector<Limit> limits;
  std::vector<Acceptance> acceptances;
  bool may_be_missing = false;
};

class Policy {
 public:
  static absl::StatusOr<Policy> Create(PolicySource source);

  BenchmarkRules RulesFor(const BenchmarkId& id) const;

  // Refuses a pattern of the file that matches none of `ids`. A pattern from the command line only
  // gets a warning, because it is meant for a single change.
  absl::Status CheckPatterns(const std::vector<BenchmarkId>& ids,
                             std::vector<std::string>& warnings) const;

  const PolicySource& source() const { return source_; }

 private:
  friend class PolicyParser;

  enum class Unmatched : uint8_t { kRefuse, kWarn, kIgnore };

  struct Rule {
    std::string pattern;
    std::optional<Metric> metric;
    std::optional<double> threshold;
    std::vector<Limit> limits;
    std::optional<Acceptance> acceptance;
    bool allows_missing = false;
    Unmatched if_unmatched = Unmatched::kRefuse;
  };

  // Indices into `rules_`, rising.
  std::vector<int> MatchingRules(const BenchmarkId& id) const;

  PolicySource source_;
  BenchmarkRules defaults_;
  std::vector<Rule> rules_;
  FilterSet patterns_;  // One pattern for each rule.
};

}  // namespace xla_dev
