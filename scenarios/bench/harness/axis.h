#pragma once

#include <limits>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "pjrt/program.h"
#include "scenarios/bench/harness/params.h"
#include "xla_dev/base/text.h"

namespace xla_dev::bench {

inline bool IsXlaFlag(std::string_view name) {
  return name.starts_with("xla_") || pjrt::IsEffortOption(name);
}
// The values of a `--set`. Commas part them, except inside square brackets, which are dropped.
std::vector<std::string> SplitValues(std::string_view text);
std::map<std::string, std::string> FlagsAmong(const Params& params);

// Something that a scenario varies, and that `--set` can choose.
struct Axis {
  std::string name;
  std::string help;
  Quantity quantity = Quantity::kNone;
  std::vector<std::string> words;  // The choices, for Quantity::kNone.
  double min = 0;
  double max = std::numeric_limits<double>::infinity();
  int64_t multiple_of = 0;  // 0 allows any value.

  absl::StatusOr<Param> Parse(std::string_view text) const;

  // "h2d, d2h" or "SIZE".
  std::string DescribeValues() const {
    switch (quantity) {
      case Quantity::kNone:
        return IsXlaFlag(name) ? "VALUE" : words.empty() ? "from --program" : Join(words, ", ");
      case Quantity::kBytes:
        return "SIZE";
      case Quantity::kTime:
        return "TIME";
      case Quantity::kFactor:
        return "FACTOR";
      default:
        return "N";
    }
  }
};

// The axis `module`. Its values are the labels of the user's modules, so it has no fixed words.
Axis ModuleAxis();

// One axis that stands for every flag of XLA's.
Axis FlagAxis();

Axis ArraysAxis();
Axis BytesAxis(std::string help);

// The planner adds cases with cold caches to any scenario that has this axis.
Axis CachesAxis();

// The values that the user has set for the axes of one scenario.
class Choices {
 public:
  explicit Choices(const std::vector<Axis>& axes) : axes_(&axes) {}

  // Repeated values count once.
  void Add(const Param& value);

  bool IsSet(const std::string& axis) const { return values_.contains(axis); }

  // What the user has set, or else the defaults.
  std::vector<Param> Words(const std::string& axis, const std::vector<std::string>& defaults) const;
  std::vector<Param> Numbers(const std::string& axis, const std::vector<double>& defaults) const;
  // Each combination of the values of XLA's flags. Empty if no flag is set.
  absl::StatusOr<std::vector<Params>> FlagSettings() const;

 private:
  const std::vector<Axis>* axes_;
  std::map<std::string, std::vector<Param>> values_;
};

}  // namespace xla_dev::bench
