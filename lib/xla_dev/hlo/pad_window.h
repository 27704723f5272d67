#pragma once

#include <vector>

#include "xla_dev/hlo/module.h"
#include "xla_dev/shape/affine.h"

// Where the elements of pad and reduce-window go.
namespace xla_dev::hlo {

struct Padded {
  Dimensions sizes;
  // The part of the operand that negative padding leaves, and its row-major positions.
  Dimensions kept_starts;
  Dimensions kept_sizes;
  Affine kept_positions;
};

Padded ApplyPadding(const Dimensions& sizes, const std::vector<Padding>& padding);

// A reduce-window as a reduce: each axis becomes one of windows and, after it, one within a window.
struct Windows {
  Dimensions sizes;
  Dimensions reduced;  // The odd axes.
  Affine positions;    // In the padded operand, row-major.
};

Windows WindowsOf(const HloInstruction& reduce_window, const Dimensions& padded_sizes);

}  // namespace xla_dev::hlo
