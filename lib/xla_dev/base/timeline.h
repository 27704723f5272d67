#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "xla_dev/base/clock.h"

namespace xla_dev {

// What a device's streams did over a short while, by the device's own clock.
struct Timeline {
  struct Span {
    int stream = 0;  // From 1, in the order of first use.
    // "upload", "download", "copy", "peer copy", "kernel" or "callback".
    std::string kind;
    std::string kernel;  // Its name, if it is one.
    int64_t bytes = 0;
    Nanos start = 0;  // Since the first span began.
    Nanos end = 0;
    std::vector<size_t> awaited;  // Spans of other streams that it had to wait for.
  };

  std::string name;
  std::vector<Span> spans;  // In the order that they were enqueued.
  int64_t dropped = 0;      // Later operations, which were past the limit.
};

}  // namespace xla_dev
