#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include <absl/status/statusor.h>

#include "xla_dev/stream_executor/stream.h"

namespace xla_dev {

// A TF32 operand is stored as a float, and an fp8 one as E4M3.
enum class TensorType : uint8_t { kBf16, kTf32, kFp8, kF16 };

// Matrix products that are sure to run on a device's tensor cores. Not thread-safe.
class TensorCores {
 public:
  // c = a bᵀ in floats, where a and b have `side` rows of `depth`. Both are multiples of 16.
  struct Product {
    TensorType type;
    DeviceMemory a;
    DeviceMemory b;
    DeviceMemory c;
    size_t side;
    size_t depth;
  };

  virtual ~TensorCores() = default;

  // None on a device that is too old to have any.
  virtual std::vector<TensorType> types() const = 0;
  // False without the vendor's library. A plain kernel then proves the results, and not the speed.
  virtual bool is_fast() const = 0;
  virtual absl::Status Multiply(Stream& stream, const Product& product) = 0;
};

// What an executor is if its devices may have tensor cores.
class HasTensorCores {
 public:
  virtual absl::StatusOr<std::unique_ptr<TensorCores>> OpenTensorCores() = 0;

 protected:
  ~HasTensorCores() = default;
};

}  // namespace xla_dev
