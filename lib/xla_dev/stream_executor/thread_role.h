#pragma once

#include <cstdint>

#include <absl/status/status.h>

namespace xla_dev {

// What the calling thread is doing for the runtime, which limits what it may ask of a device.
enum class ThreadRole : uint8_t {
  kOrdinary,
  kCompletion,  // May enqueue work but not wait for it: other completions are queued behind.
  kCallback,    // May do neither: a driver forbids it, and the stream is waiting.
};

ThreadRole CurrentThreadRole();

// FailedPrecondition where the role forbids it.
absl::Status CheckMayUseDevice();
absl::Status CheckMayBlock();

class ScopedThreadRole {
 public:
  explicit ScopedThreadRole(ThreadRole role);
  ScopedThreadRole(const ScopedThreadRole&) = delete;
  ScopedThreadRole& operator=(const ScopedThreadRole&) = delete;
  ~ScopedThreadRole();

 private:
  ThreadRole before_;
};

}  // namespace xla_dev
