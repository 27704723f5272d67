#pragma once

#include <optional>
#include <string>

#include "scenarios/bench/harness/scenario.h"

// What is said of the user's program, whichever compiler had it.
namespace xla_dev::bench {

inline constexpr const char* kCompileNote = "compile_ns";
inline constexpr const char* kFirstRunNote = "first_run_ns";
inline constexpr const char* kFlopsNote = "flops_per_second";
inline constexpr const char* kNotFiniteParam = "share_not_finite";

// Checking can be slow, so a group's first process tells the later ones how it went. They learn
// whether there were doubts, but not the reason.
void Remember(const engine::ResultCheck& check, const std::string& key, Memo& memo);
std::optional<engine::ResultCheck> Recall(const std::string& key, const Memo& memo);

// Its time to run and to compile, then `more`, and then what its results were checked against.
Finding DescribeModuleRun(const CaseResult& result, std::string_view more);

std::optional<Finding> WarnIfNotFinite(const CaseResult& result);

}  // namespace xla_dev::bench
