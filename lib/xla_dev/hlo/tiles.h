#pragma once

// A TPU's layouts store an array in tiles, as in f32[8,256]{1,0:T(8,128)}. The runtime stores none,
// which changes no value except through a bitcast.

#include <string_view>

#include "xla_dev/shape/shape.h"

namespace xla_dev::hlo {

struct TiledShape {
  const Shape& shape;
  std::string_view text;  // As it was written.
};

// Whether a bitcast is sure to give the same values with the tiles as without them.
bool BitcastIgnoresTiles(TiledShape from, TiledShape to);

}  // namespace xla_dev::hlo
