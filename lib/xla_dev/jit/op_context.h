#pragma once

#include <memory>
#include <vector>

#include <absl/status/status.h>

#include "xla_dev/jit/device_context.h"
#include "xla_dev/jit/tensor.h"

namespace xla_dev {

// The device tensors that an op reads and writes. One may be both.
struct OpTensors {
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
};

// What an op's kernel works with. By the time it sees this, the stream is ordered after the
// producers of the inputs and the last uses of the outputs, and the outputs have memory.
class OpContext {
 public:
  const DeviceContext& device_context() const { return *context_; }
  Stream& stream() const { return context_->compute_stream(); }

  // Null for an empty tensor.
  DeviceMemory input(size_t index) const;
  DeviceMemory output(size_t index) const;

 private:
  friend class XlaDevice;
  OpContext(std::shared_ptr<const DeviceContext> context, OpTensors tensors);

  absl::Status Begin() const;

  // Defines the outputs by what the kernel has enqueued or, after a failure, marks them undefined.
  absl::Status End(absl::Status status) const;

  std::shared_ptr<const DeviceContext> context_;
  OpTensors tensors_;
};

}  // namespace xla_dev
