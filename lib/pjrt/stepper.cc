#include "pjrt/stepper.h"

#include "xla_dev/base/host_resources.h"

namespace xla_dev::pjrt {

void DescribeHostDevice(DeviceDescription& device) {
  const HostResources host = ReadHostResources();
  device.multiprocessors = host.cores();
  device.total_memory = host.total_memory;
  device.free_memory = host.available_memory;
}

bool IsCarried(const Signature& signature, size_t parameter) {
  const std::optional<size_t> result = signature.uses[parameter].overwritten_by;
  return result && signature.results.at(*result).shard == signature.parameters[parameter].shard &&
         signature.results[*result].layout == signature.parameters[parameter].layout;
}

Stepper::Stepper(const Xla& xla, const Executable& executable, bool carries_state)
    : xla_(xla),
      executable_(executable),
      state_from_(signature().parameters.size()),
      is_new_state_(signature().results.size()) {
  for (size_t i = 0; i < state_from_.size(); ++i) {
    if (!carries_state || !IsCarried(signature(), i)) continue;
    state_from_[i] = signature().uses[i].overwritten_by;
    is_new_state_[*state_from_[i]] = true;
  }
}

absl::Status Stepper::UploadAll(std::span<const Literal> arrays) {
  for (size_t i = 0; i < arrays.size(); ++i) {
    XLA_DEV_ASSIGN_OR_RETURN(const Shards shards,
                             xla_.Distribute(signature().parameters.at(i), arrays[i]));
    XLA_DEV_RETURN_IF_ERROR(Upload(i, shards));
  }
  return absl::OkStatus();
}

absl::Status Stepper::ForEachResult(absl::FunctionRef<absl::Status(size_t, const Literal&)> visit) {
  for (size_t i = 0; i < signature().results.size(); ++i) {
    XLA_DEV_ASSIGN_OR_RETURN(const auto reader, NewReader({i}));
    XLA_DEV_RETURN_IF_ERROR(reader->Start());
    XLA_DEV_RETURN_IF_ERROR(reader->Await());
    XLA_DEV_ASSIGN_OR_RETURN(const Literal result, reader->Get(0));
    XLA_DEV_RETURN_IF_ERROR(visit(i, result));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Literal>> Stepper::Download() {
  std::vector<Literal> arrays;
  XLA_DEV_RETURN_IF_ERROR(ForEachResult([&](size_t, const Literal& result) {
    XLA_DEV_ASSIGN_OR_RETURN(Literal copy, CopyArray(result));
    arrays.push_back(std::move(copy));
    return absl::OkStatus();
  }));
  return arrays;
}

}  // namespace xla_dev::pjrt
