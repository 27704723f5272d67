#pragma once

#include <span>
#include <string_view>

#include <absl/container/inlined_vector.h>

#include "xla_dev/jit/inputs.h"

namespace xla_dev {

// Bytes that are equal exactly when one executable serves both calls: the device and the way it
// stores tensors, each argument's kind, type and shape, and the values of constants.
class Signature {
 public:
  enum Detail : uint8_t { kWithValues, kWithoutValues };

  Signature(const DeviceContext& context, std::span<const Argument> arguments,
            Detail detail = kWithValues);

  void Append(uint64_t number) { words_.push_back(number); }
  void Append(std::string_view text);

  std::string_view bytes() const {
    return {reinterpret_cast<const char*>(words_.data()), words_.size() * sizeof(uint64_t)};
  }

 private:
  void Append(const Dimensions& list);

  absl::InlinedVector<uint64_t, 64> words_;
};

}  // namespace xla_dev
