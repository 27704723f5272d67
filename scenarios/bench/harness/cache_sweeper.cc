#include "scenarios/bench/harness/testbed.h"
#include "scenarios/worker/environment.h"

namespace xla_dev::bench {

int64_t CacheSweeper::HostBytes() { return 2 * HostCacheBytes(); }

int64_t CacheSweeper::DeviceBytes(const DeviceDescription& device) {
  return device.runs_on_host ? HostBytes() : 2 * device.cache_bytes;
}

absl::StatusOr<std::unique_ptr<CacheSweeper>> CacheSweeper::Create(StreamExecutor& executor) {
  auto sweeper = std::make_unique<CacheSweeper>();
  XLA_DEV_ASSIGN_OR_RETURN(sweeper->host_, HostBuffer::Allocate(HostBytes()));
  XLA_DEV_ASSIGN_OR_RETURN(sweeper->scratch_, ScratchStream::Create(executor));
  XLA_DEV_ASSIGN_OR_RETURN(sweeper->device_,
                           sweeper->scratch_->Allocate(DeviceBytes(executor.description())));
  return sweeper;
}

absl::Status CacheSweeper::Sweep() {
  // memset would not do: for so much memory, it writes past the caches.
  constexpr size_t kLine = 64;
  const std::span<uint8_t> bytes = ViewAs<uint8_t>(host_.bytes());
  for (size_t i = 0; i < bytes.size(); i += kLine) bytes[i] = static_cast<uint8_t>(i / kLine);
  // The device comes last, so that it is awake for the operation.
  XLA_DEV_RETURN_IF_ERROR(LaunchWritePattern(scratch_->stream(), device_, Pattern(0)));
  return scratch_->stream().BlockHostUntilDone();
}

}  // namespace xla_dev::bench
