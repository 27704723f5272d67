#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace xla_dev::check {

// An error of a GPU or an NVSwitch, however often it was logged.
struct LoggedXid {
  bool of_switch = false;
  std::string address;  // As /sys spells it.
  int number = 0;
  bool non_fatal = false;  // The line says so.
  int64_t count = 0;
};

struct KernelLog {
  std::string error;   // Why it could not be read to its end.
  std::string damage;  // The first line that makes no sense, and its number.
  double begins = 0;   // In seconds since boot, if the kernel has overwritten its start.
  std::vector<LoggedXid> xids;
};

// Reads /dev/kmsg, or a file in its form, dmesg's or the journal's. Leaves out what is known to be
// from before `from`, in seconds since boot.
KernelLog ReadKernelLog(const std::string& path, double from);

}  // namespace xla_dev::check
