#pragma once

#include "xla_dev/jit/tensor.h"

// For callers that can carry only a `void*`. It does not keep the tensor alive.
namespace xla_dev {

// The address of the tensor's XlaTensor with bit 0 set, or else that of its bytes, which is even.
void* ToOpaquePointer(const Tensor& tensor);

// Null unless `pointer` stands for an XlaTensor.
XlaTensor* FromOpaquePointer(void* pointer);

}  // namespace xla_dev
