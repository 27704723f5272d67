#include "xla_dev/hlo/check_results.h"

#include "xla_dev/base/status.h"
#include "xla_dev/shape/agreement.h"

namespace xla_dev {

absl::StatusOr<Doubts> CheckResults(const HloModule& module, std::span<const Literal> arguments,
                                    std::span<const Literal> results, const EvaluatorLimits& limits,
                                    std::vector<Products> products) {
  products.resize(results.size(), Products::kExact);
  const auto evaluate = [&](std::span<const Literal> given) {
    return Evaluate(module, given, limits);
  };
  XLA_DEV_ASSIGN_OR_RETURN(const std::vector<Literal> expected, evaluate(arguments));
  return CompareResults({"the evaluator's", expected, results, products},
                        {arguments, expected, evaluate});
}

}  // namespace xla_dev
