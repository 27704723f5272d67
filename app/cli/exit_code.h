#pragma once

namespace xla_dev {

inline constexpr int kExitOk = 0;
inline constexpr int kExitFinding = 1;       // A case failed, or a benchmark regressed.
inline constexpr int kExitUsage = 2;         // Bad usage or input, or nothing to run.
inline constexpr int kExitInconclusive = 3;  // What was asked could not be settled.
inline constexpr int kExitUnusableDevice = 4;
inline constexpr int kExitSignalBase = 128;

}  // namespace xla_dev
