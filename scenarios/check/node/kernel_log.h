#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace xla_dev::check {

// One kind of error of one part, however often it was logged.
struct LogEvent {
  enum class Kind : uint8_t {
    kXid,
    kSxid,
    kDriverStart,
    kLinkDiscovery,
    kUnifiedMemory,
    kPcieFatal,
    kPcieRecovery,
    kAdapterFirmware,
    kAdapterHeat,
    kHostFirmware,
    kMachineCheck,
  };

  // Whether the error is over once the driver logs that it has reset the part.
  bool CanBeMended() const;

  Kind kind = Kind::kXid;
  std::string address;  // A PCI address as /sys spells it. Empty if the line names none.
  int number = 0;       // The number of an Xid or an SXid.
  // The line says that the error is not fatal, or the error is from an earlier boot.
  bool non_fatal = false;
  bool mended = false;
  int64_t count = 0;
  double time = -1;       // When the last line was logged, in seconds since boot, if known.
  std::string last_line;  // A checksum of the last line.
};

struct KernelLog {
  std::string error;   // Why the log could not be read to its end.
  std::string damage;  // The first line that makes no sense, and its number.
  double begins = 0;   // The first line's uptime, if the kernel has overwritten earlier lines.
  std::vector<LogEvent> events;
  std::map<std::string, double> mended;  // When the driver last reset each address, as in `time`.
};

// Reads /dev/kmsg, or a file in its form, dmesg's or the journal's.
KernelLog ReadKernelLog(const std::string& path);

}  // namespace xla_dev::check
