#include "xla_dev/stream_executor/thread_role.h"

#include <utility>

#include "xla_dev/base/status.h"

namespace xla_dev {
namespace {

thread_local ThreadRole current_role = ThreadRole::kOrdinary;

}  // namespace

ThreadRole CurrentThreadRole() { return current_role; }

absl::Status CheckMayUseDevice() {
  if (current_role != ThreadRole::kCallback) return absl::OkStatus();
  return FailedPrecondition("a stream callback must not use the device or wait for it");
}

absl::Status CheckMayBlock() {
  if (current_role != ThreadRole::kCompletion) return CheckMayUseDevice();
  return FailedPrecondition("a completion must not wait for the device");
}

ScopedThreadRole::ScopedThreadRole(ThreadRole role) : before_(std::exchange(current_role, role)) {}

ScopedThreadRole::~ScopedThreadRole() { current_role = before_; }

}  // namespace xla_dev
