#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include "xla_dev/shape/closeness.h"
#include "xla_dev/shape/literal.h"

// The one comparison of a program's results with what they should be, whichever engine ran it.
namespace xla_dev {

// What a program gave, and what it should have given. All arrays are row-major.
struct ResultsToCheck {
  std::string_view reference;  // Whose results are the expected ones: "the evaluator's".
  std::span<const Literal> expected;
  std::span<const Literal> actual;
  std::vector<Products> products;  // For each result.
  std::vector<bool> is_random;     // For each result. May be empty if none is.
};

// What a comparison that found no wrong value has left open.
struct Doubts {
  bool any() const { return !reason.empty(); }

  std::string reason;        // Empty if every element was judged. Otherwise it names the results.
  bool substantial = false;  // They concern over a tenth of the results, or of all the elements.
};

// Shows how far rounding can move a program's results: `run` gets the `arguments` with their last
// bits changed, and its results are compared with `undisturbed`.
struct RoundingTrial {
  std::span<const Literal> arguments;
  std::span<const Literal> undisturbed;
  absl::FunctionRef<absl::StatusOr<std::vector<Literal>>(std::span<const Literal>)> run;
};

// Whether each element that is not random is within its type's Tolerance.
bool IsWithinTolerance(const ResultsToCheck& results);

// DataLoss, naming an element, if a result is wrong. Some programs blow rounding up beyond the
// Tolerance, with an argmax or a steep softmax, so past it a result may differ four times as much,
// and in four times as many elements, as `trial` moves it. Where that allowance is about as large
// as the result, or the result is random or only NaN, nothing has been checked, and that is a
// doubt.
absl::StatusOr<Doubts> CompareResults(const ResultsToCheck& results, const RoundingTrial& trial);

}  // namespace xla_dev
