#pragma once

#include <functional>
#include <string>

#include "xla_dev/base/clock.h"
#include "xla_dev/runtime/backend.h"

// The runtime on the host against plain baselines, which take turns with it. Errors end the
// program.
namespace xla_dev {

// Does some work, and gives the nanoseconds that one operation took.
using Timer = std::function<double()>;

// Prints a line of JSON with how many times faster `ours` is. A `target` of 0 is none.
void PrintRatio(const std::string& name, double target, const Timer& ours, const Timer& baseline);

// The same for a figure that has a ceiling and no baseline.
void PrintFigure(const std::string& name, double value, double ceiling);

template <typename Operation>
double MeanTime(int64_t count, const Operation& operation) {
  const Nanos start = Now();
  for (int64_t i = 0; i < count; ++i) operation();
  return static_cast<double>(Now() - start) / static_cast<double>(count);
}

void Require(const absl::Status& status);

// How often operator new has been called.
int64_t HeapAllocations();

void MeasureStreams(Backend& backend);
void MeasurePool(Backend& backend);
void MeasureAllocator(Backend& backend);
void MeasureTransposing(Backend& backend);
void MeasureTwoCopies(Backend& backend);
void MeasureScaling(Backend& backend);

}  // namespace xla_dev
