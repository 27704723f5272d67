#pragma once

#include <cstdint>

#include "xla_dev/base/advice.h"

namespace xla_dev::check {

// What one of the driver's Xid errors means, after the actions in NVIDIA's catalogue.
struct XidClass {
  // From the mildest to the gravest.
  enum class Kind : uint8_t {
    kHarmless,
    kCleanUp,  // It follows another error, or a program that was killed.
    kProgram,  // A program's own bug raises it.
    kWarning,
    kFault
  };

  Kind kind;
  Advice advice;
};

XidClass ClassOfXid(int xid);

}  // namespace xla_dev::check
