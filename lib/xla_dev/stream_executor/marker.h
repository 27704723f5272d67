#pragma once

#include <cstdint>
#include <optional>

#include <absl/status/statusor.h>

#include "xla_dev/base/clock.h"

namespace xla_dev {

// Timed markers cost more, so events that only order work go without.
enum class Timing : uint8_t { kOff, kOn };

// A back end's handle on one point in a stream. It never moves, may outlive its stream, and is
// destroyed on any thread, callbacks included. Errors are those of the device itself.
class Marker {
 public:
  virtual ~Marker() = default;

  // Nothing until the work before the marker has finished.
  virtual std::optional<absl::Status> Poll() const = 0;
  virtual absl::Status Await() const = 0;

  // Both markers are timed, finished and of one device.
  virtual absl::StatusOr<Nanos> ElapsedSince(const Marker& start) const = 0;
};

}  // namespace xla_dev
