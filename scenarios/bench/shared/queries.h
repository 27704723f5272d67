#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "scenarios/bench/harness/scenario.h"

// Picking measured cases, for drawing conclusions.
namespace xla_dev::bench {

// The cases whose parameters have the given words.
Measured Where(const Measured& cases,
               std::initializer_list<std::pair<std::string_view, std::string_view>> words);

// The cases that have a ratio to their baseline.
Measured Compared(const Measured& cases);

Measured SortedBy(Measured cases, std::string_view param);

// Gathers the cases that agree on `params` in their names, in order of first appearance.
std::vector<Measured> GroupedBy(const Measured& cases, const std::vector<std::string>& params);

// The case that `result` was compared with.
const CaseResult& BaselineOf(const Measured& cases, const CaseResult& result);

// The case's throughput by the host's clock.
double BytesPerSecond(const CaseResult& result);

// A difference counts when its whole interval is beyond this factor.
inline constexpr double kWorthwhile = 1.02;

inline bool IsClearlyAbove(const Ratio& ratio, double level = 1) {
  return ratio.low > level * kWorthwhile;
}
inline bool IsClearlyBelow(const Ratio& ratio, double level = 1) {
  return ratio.high < level / kWorthwhile;
}
inline bool IsClear(const Ratio& ratio) { return IsClearlyAbove(ratio) || IsClearlyBelow(ratio); }

// "A takes 6 µs, 2× (1.8–2.2) as long as B (3 µs)", or that there is no clear difference. Both
// cases need two repetitions.
Finding Contrast(std::string_view subject, const CaseResult& result, std::string_view other,
                 const CaseResult& other_result);

// Makes `finding` the scenario's answer. `advice` is replaced if the interval is too wide to act
// on.
Finding AsAnswer(Finding finding, std::string advice);

// What to say when a comparison's other side is missing.
Finding NothingCompared(std::string_view needs);

// The notes and parameters of a case that runs the user's program, under any compiler.

inline constexpr const char* kCompileNote = "compile_ns";
inline constexpr const char* kFirstRunNote = "first_run_ns";
inline constexpr const char* kFlopsNote = "flops_per_second";
inline constexpr const char* kNotFiniteParam = "share_not_finite";

// Checking can be slow, so a group's first process saves the outcome in the calibration for the
// later ones. The outcome says whether there were doubts, but not their reason.
void SaveCheck(const engine::ResultCheck& check, const std::string& key, Calibration& calibration);
std::optional<engine::ResultCheck> LoadCheck(const std::string& key,
                                             const Calibration& calibration);

// Gives the module's times to run and to compile, then `more`, and then how it was checked.
Finding DescribeModuleRun(const CaseResult& result, std::string_view more);

std::optional<Finding> WarnIfNotFinite(const CaseResult& result);

}  // namespace xla_dev::bench
