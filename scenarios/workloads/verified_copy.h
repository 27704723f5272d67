#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "scenarios/workloads/scratch_stream.h"

namespace xla_dev {

// One copy, on a stream of its own, that can be repeated and verified. Its host side is pinned.
class VerifiedCopy {
 public:
  enum class Route : uint8_t { kUpload, kDownload, kOnDevice, kToPeer };

  // `bytes` is a multiple of this.
  static constexpr int64_t kGrain = 8;

  static absl::StatusOr<std::unique_ptr<VerifiedCopy>> Create(StreamExecutor& executor, Route route,
                                                              int64_t bytes,
                                                              StreamExecutor* peer = nullptr);

  Stream& stream() const { return scratch_->stream(); }
  int64_t bytes() const { return bytes_; }
  ConstBytes host_side() const { return host_; }

  // Lays down data that the target does not have yet.
  absl::Status Prepare();
  absl::Status Enqueue();
  // Waits for the copies. Each end is checked where it lies, so no other route can cause DataLoss.
  absl::Status Verify();

 private:
  VerifiedCopy(Route route, int64_t bytes) : route_(route), bytes_(bytes) {}

  const Route route_;
  const int64_t bytes_;
  Pattern pattern_{0};
  std::unique_ptr<ScratchStream> peer_scratch_;
  std::unique_ptr<ScratchStream> scratch_;  // Destroyed first, since its stream writes to the peer.
  Bytes host_;
  DeviceMemory source_;
  DeviceMemory target_;
};

using VerifiedCopies = std::vector<std::unique_ptr<VerifiedCopy>>;

// Has each copy, all of one device, make `count` copies from a common start, behind a gate. Gives
// the time that each took by the device's clock.
absl::StatusOr<std::vector<Nanos>> TimeCopies(std::span<VerifiedCopy* const> copies, int64_t count);

}  // namespace xla_dev
