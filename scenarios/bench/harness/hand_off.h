#pragma once

#include <optional>

namespace xla_dev::bench {

// The nanoseconds that a cache line takes from one core to another and back. On a virtual machine
// the host moves the cores, so this changes from minute to minute, and the time of all work that
// passes between threads changes with it. Nothing if the process has one core, or no second is free.
std::optional<double> TimeHandOff();

}  // namespace xla_dev::bench
