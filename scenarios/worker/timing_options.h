#pragma once

#include "xla_dev/base/clock.h"

namespace xla_dev {

// How long to measure each case.
struct TimingOptions {
  int repetitions = 1;
  Nanos min_time = 0;           // Of each repetition.
  int64_t iterations = 0;       // Of each repetition, in place of a time; 0 if not fixed.
  Nanos timeout = 0;            // For all that a case does, from set-up to the last check.
  bool traces = false;          // Each case takes one more turn, which is traced and not counted.
  bool times_hand_off = false;  // Each repetition notes how far apart the cores were.
};

}  // namespace xla_dev
