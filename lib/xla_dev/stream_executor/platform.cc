#include "xla_dev/stream_executor/platform.h"

#include <algorithm>
#include <utility>

#include "xla_dev/base/status.h"
#include "xla_dev/stream_executor/thread_role.h"

namespace xla_dev {

Platform::Platform(std::string name, int device_count)
    : name_(std::move(name)), device_count_(std::max(device_count, 0)), slots_(device_count_) {}

Platform::~Platform() {
  for (Slot& slot : slots_) {
    const MutexLock lock(slot.mutex);
    if (slot.executor) slot.executor->Quiesce().IgnoreError();
  }
}

absl::StatusOr<StreamExecutor*> Platform::ExecutorForDevice(int ordinal) {
  XLA_DEV_RETURN_IF_ERROR(CheckOrdinal(*this, ordinal));
  Slot& slot = slots_[ordinal];
  const MutexLock lock(slot.mutex);
  if (!slot.executor) {
    XLA_DEV_RETURN_IF_ERROR(CheckMayBlock());
    XLA_DEV_ASSIGN_OR_RETURN(slot.executor, OpenDevice(ordinal));
  }
  return slot.executor.get();
}

absl::StatusOr<DeviceDescription> Platform::Identify(int ordinal) {
  XLA_DEV_ASSIGN_OR_RETURN(const StreamExecutor* const executor, ExecutorForDevice(ordinal));
  return executor->description();
}

absl::StatusOr<std::unique_ptr<HealthMonitor>> Platform::OpenMonitor(int /*ordinal*/) {
  return Unimplemented("{} has no sensors", name_);
}

absl::Status CheckOrdinal(const Platform& platform, int ordinal) {
  if (ordinal >= 0 && ordinal < platform.device_count()) return absl::OkStatus();
  return InvalidArgument("there is no device {}:{}; the valid range is 0 to {}", platform.name(),
                         ordinal, platform.device_count() - 1);
}

}  // namespace xla_dev
