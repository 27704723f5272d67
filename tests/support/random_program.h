#pragma once

#include <cstdint>
#include <string>

namespace xla_dev {

// HLO text of everything that the compilers take, in random shapes, types and layouts. Sums are
// only taken of small whole numbers, and nothing depends on a transcendental, so that a result does
// not depend on the order of the arithmetic.
std::string RandomProgram(uint64_t seed, int steps);

}  // namespace xla_dev
