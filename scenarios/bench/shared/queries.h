#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "scenarios/bench/harness/scenario.h"

// Picking measured cases, for drawing conclusions.
namespace xla_dev::bench {

// Those whose parameters have the given words.
Measured Where(const Measured& cases,
               std::initializer_list<std::pair<std::string_view, std::string_view>> words);

// Those that have a ratio to their baseline.
Measured Compared(const Measured& cases);

Measured SortedBy(Measured cases, std::string_view param);

// Gathers the cases that agree on `params` in their names, in order of first appearance.
std::vector<Measured> GroupedBy(const Measured& cases, const std::vector<std::string>& params);

// The case that `result` was compared with.
const CaseResult& BaselineOf(const Measured& cases, const CaseResult& result);

// What to say when a comparison's other side is missing.
Finding NothingCompared(std::string_view needs);

}  // namespace xla_dev::bench
