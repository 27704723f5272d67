#include "scenarios/bench/shared/queries.h"

#include <algorithm>
#include <cmath>

#include "xla_dev/base/units.h"

namespace xla_dev::bench {

namespace {

// Cases of different groups may have had different processes, so their intervals are combined.
Ratio RatioOfTimes(const CaseResult& one, const CaseResult& other) {
  constexpr Ratio kUnknown{1, 1, 1};
  if (one.baseline == other.name || other.baseline == one.name) {
    return PairedRatio(one.Times(), other.Times()).value_or(kUnknown);
  }
  const Ratio a = EstimateMean(one.Times()).value_or(kUnknown);
  const Ratio b = EstimateMean(other.Times()).value_or(kUnknown);
  const double estimate = a.estimate / b.estimate;
  const double factor =
      std::exp(std::hypot(std::log(a.high / a.estimate), std::log(b.high / b.estimate)));
  return {estimate, estimate / factor, estimate * factor, std::min(a.pairs, b.pairs)};
}

}  // namespace

Measured Where(const Measured& cases,
               std::initializer_list<std::pair<std::string_view, std::string_view>> words) {
  Measured kept = cases;
  for (const auto& word : words) {
    std::erase_if(
        kept, [&](const CaseResult* one) { return one->params.word(word.first) != word.second; });
  }
  return kept;
}

Measured Compared(const Measured& cases) {
  Measured kept = cases;
  std::erase_if(kept, [](const CaseResult* one) { return !one->speed; });
  return kept;
}

Measured SortedBy(Measured cases, std::string_view param) {
  // The results lie in one array, so their addresses break ties in planned order.
  std::ranges::sort(
      cases, {}, [&](const CaseResult* one) { return std::pair(one->params.integer(param), one); });
  return cases;
}

std::vector<Measured> GroupedBy(const Measured& cases, const std::vector<std::string>& params) {
  std::vector<Measured> groups;
  for (const CaseResult* one : cases) {
    const auto group = std::ranges::find_if(groups, [&](const Measured& candidate) {
      return std::ranges::all_of(params, [&](const std::string& name) {
        const Param* const a = one->params.FindNamed(name);
        const Param* const b = candidate.front()->params.FindNamed(name);
        return a != nullptr && b != nullptr ? *a == *b : a == b;
      });
    });
    (group == groups.end() ? groups.emplace_back() : *group).push_back(one);
  }
  return groups;
}

const CaseResult& BaselineOf(const Measured& cases, const CaseResult& result) {
  return **std::ranges::find(cases, result.baseline, &CaseResult::name);
}

Finding Contrast(std::string_view subject, const CaseResult& result, std::string_view other,
                 const CaseResult& other_result) {
  const Ratio ratio = RatioOfTimes(result, other_result);
  const std::string time = FormatDuration(result.Time());
  const std::string other_time = FormatDuration(other_result.Time());
  return {IsClear(ratio) ? fmt::format("{} takes {}, {} as long as {} ({}).", subject, time,
                                       FormatTimes(ratio), other, other_time)
                         : fmt::format("{} takes {}, and {} {}: no clear difference, at {}.",
                                       subject, time, other, other_time, FormatTimes(ratio)),
          ratio};
}

Finding AsAnswer(Finding finding, std::string advice) {
  finding.is_answer = true;
  const bool could_be_large =
      finding.ratio && !IsClear(*finding.ratio) && finding.ratio->high > 4 * finding.ratio->low;
  finding.advice =
      could_be_large ? "That range is too wide to act on. Raise --repetitions." : std::move(advice);
  return finding;
}

Finding NothingCompared(std::string_view needs) {
  return {fmt::format("There is no comparison: that needs {}, and 2 repetitions at least.", needs)};
}

}  // namespace xla_dev::bench
