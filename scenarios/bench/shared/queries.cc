#include "scenarios/bench/shared/queries.h"

#include <algorithm>

namespace xla_dev::bench {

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

Finding NothingCompared(std::string_view needs) {
  return {fmt::format("There is no comparison: that needs {}, with {} turns each at least.", needs,
                      kFewestPairs)};
}

}  // namespace xla_dev::bench
