#include "xla_dev/shape/random_literal.h"

#include <cmath>
#include <numbers>
#include <random>

#include "xla_dev/base/status.h"
#include "xla_dev/shape/element.h"

namespace xla_dev {
namespace {

// By Box and Muller. std::normal_distribution differs from one library to the next.
double StandardNormal(uint64_t random) {
  const auto uniform = [](uint32_t bits) { return (static_cast<float>(bits) + 0.5F) * 0x1p-32F; };
  return double{std::sqrt(-2 * std::log(uniform(random >> 32)))} *
         std::cos(2 * std::numbers::pi_v<float> * uniform(random));
}

}  // namespace

absl::StatusOr<Literal> RandomLiteral(const Shape& shape, uint64_t seed) {
  XLA_DEV_ASSIGN_OR_RETURN(Literal literal, Literal::Create(shape));
  std::mt19937_64 random(seed);
  const auto nodes = shape.Nodes();
  for (size_t node = 0; node < nodes.size(); ++node) {
    const PrimitiveType type = nodes[node]->element_type();
    for (int64_t i = 0; i < nodes[node]->element_count(); ++i) {
      const Bits bits = IsFloat(type) ? FromDouble(type, StandardNormal(random()))
                                      : random() % (type == PrimitiveType::kPred ? 2 : 8);
      StoreElement(literal.bytes(node).data(), ByteWidth(type), i, bits);
    }
  }
  return literal;
}

}  // namespace xla_dev
