#pragma once

#include <array>

#include "reports/check/check_report.h"

namespace xla_dev::check {

// An error counter of an InfiniBand port, and how far it may rise. The limits are NVSentinel's,
// except that a receiver which was not ready only warns: that is a program's doing.
struct PortCounter {
  const char* file;
  double full;  // Where the counter stops, by its width in InfiniBand's specification.
  CheckStatus otherwise;
  double most = 0;
  double seconds = 0;  // In which it may rise by `most`.
  bool blames_link = true;
};

inline constexpr auto kPortCounters = std::to_array<PortCounter>({
    {"counters/link_downed", 0xff, CheckStatus::kFail},
    {"counters/local_link_integrity_errors", 0xf, CheckStatus::kFail},
    {"counters/excessive_buffer_overrun_errors", 0xf, CheckStatus::kFail},
    {"hw_counters/rnr_nak_retry_err", 0xffffffff, CheckStatus::kWarn, 0, 0, /*blames_link=*/false},
    {"counters/symbol_error", 0xffff, CheckStatus::kFail, 120, 3600},
    {"counters/link_error_recovery", 0xff, CheckStatus::kWarn, 5, 60},
    {"counters/port_rcv_errors", 0xffff, CheckStatus::kWarn, 10, 1},
    {"counters/port_xmit_discards", 0xffff, CheckStatus::kWarn, 100, 1},
});

}  // namespace xla_dev::check
