#include "xla_dev/jit/tensor_handle.h"

#include <cstdint>

namespace xla_dev {

static_assert(alignof(XlaTensor) > 1);

void* ToOpaquePointer(const Tensor& tensor) {
  if (tensor.xla_tensor() == nullptr) return tensor.bytes().data();
  return reinterpret_cast<std::byte*>(tensor.xla_tensor()) + 1;
}

XlaTensor* FromOpaquePointer(void* pointer) {
  if (reinterpret_cast<uintptr_t>(pointer) % 2 == 0) return nullptr;
  return reinterpret_cast<XlaTensor*>(static_cast<std::byte*>(pointer) - 1);
}

}  // namespace xla_dev
