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

  // Whether it is over once the driver logs that it has reset the part.
  bool CanBeMended() const;

  Kind kind = Kind::kXid;
  std::string address;  // As /sys spells it. Empty if the line names none.
  int number = 0;       // Of an Xid or an SXid.
  // The line says that it is not fatal, or it is a record of an earlier boot.
  bool non_fatal = false;
  bool mended = false;
  int64_t count = 0;
  double time = -1;       // Of its last line, in seconds since boot, if the log gives that.
  std::string last_line;  // As a checksum.
};

struct KernelLog {
  std::string error;   // Why it could not be read to its end.
  std::string damage;  // The first line that makes no sense, and its number.
  double begins = 0;   // In seconds since boot, if the kernel has overwritten its start.
  std::vector<LogEvent> events;
  std::map<std::string, double> mended;  // When the driver last reset each address, as in `time`.
};

// Reads /dev/kmsg, or a file in its form, dmesg's or the journal's.
KernelLog ReadKernelLog(const std::string& path);

}  // namespace xla_dev::check
