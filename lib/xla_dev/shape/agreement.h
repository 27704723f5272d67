#pragma once

#include <span>
#include <string_view>
#include <vector>

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include "xla_dev/shape/closeness.h"
#include "xla_dev/shape/literal.h"

namespace xla_dev {

// What a program gave, and what it should have given. All arrays are row-major.
struct ResultsToCheck {
  std::string_view reference;  // Whose results are the expected ones: "the evaluator's".
  std::span<const Literal> expected;
  std::span<const Literal> actual;
  Products products = Products::kExact;
};

// DataLoss, naming an element, unless each is within its type's Tolerance.
absl::Status CheckWithinTolerance(const ResultsToCheck& results);

// The same, but some programs blow rounding up beyond that, with an argmax or a steep softmax. So
// past it, `run` gets the `arguments` with their last bits changed, and the results may differ as
// much and in as many elements as that moves its own from `undisturbed`, four times over.
absl::Status CheckWithinRounding(
    const ResultsToCheck& results, std::span<const Literal> arguments,
    std::span<const Literal> undisturbed,
    absl::FunctionRef<absl::StatusOr<std::vector<Literal>>(std::span<const Literal>)> run);

}  // namespace xla_dev
