#pragma once

#include <span>
#include <string>

#include "pjrt/xla.h"

// XLA's errors and a program's arrays, for people.
namespace xla_dev::engine {

// Refuses a program that calls Python. Its addresses are those of the process that saved it.
absl::Status CheckNoCallbacks(const pjrt::Program& program);

// Turns XLA's refusal to compile into InvalidArgument, with what to do about it.
absl::Status ExplainRefusal(const absl::Status& error, const pjrt::XlaDescription& xla);

// InvalidArgument if the program is to blame for the failed run, and otherwise Internal.
absl::Status ExplainFailedRun(const absl::Status& error, const pjrt::XlaDescription& xla);

// "f32[2,3], s32[]", without the middle of a long list.
std::string ListArrays(std::span<const pjrt::Placement> arrays);

}  // namespace xla_dev::engine
