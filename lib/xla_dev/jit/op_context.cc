#include "xla_dev/jit/op_context.h"

#include <utility>

#include "xla_dev/base/status.h"

namespace xla_dev {

OpContext::OpContext(std::shared_ptr<const DeviceContext> context, OpTensors tensors)
    : context_(std::move(context)), tensors_(std::move(tensors)) {}

DeviceMemory OpContext::input(size_t index) const {
  return *DeviceMemoryFromTensor(tensors_.inputs[index]);
}

DeviceMemory OpContext::output(size_t index) const {
  return *DeviceMemoryFromTensor(tensors_.outputs[index]);
}

absl::Status OpContext::Begin() const {
  for (const Tensor& input : tensors_.inputs)
    XLA_DEV_RETURN_IF_ERROR(context_->BeginRead(input, stream()));
  for (const Tensor& output : tensors_.outputs) {
    XLA_DEV_RETURN_IF_ERROR(context_->BeginWrite(output, stream()));
  }
  return absl::OkStatus();
}

absl::Status OpContext::End(absl::Status status) const {
  const Event enqueued = stream().RecordEvent();
  status.Update(stream().status());
  for (const Tensor& input : tensors_.inputs) RecordUse(input, enqueued);
  for (const Tensor& output : tensors_.outputs) {
    if (output.xla_tensor() == nullptr) continue;
    RecordUse(output, enqueued);
    output.xla_tensor()->Define(status, enqueued);
  }
  return status;
}

}  // namespace xla_dev
