#pragma once

#include <set>
#include <string>
#include <utility>

namespace fake_cuda {

// Reports a breach of the driver's contract, or a misuse of the fake, and aborts.
[[noreturn]] void Breach(const std::string& what);

// The variable FAKE_CUDA. docs/testing.md lists its settings.
struct Settings {
  static Settings FromEnvironment();

  bool Has(const char* fault, int device) const { return faults.contains({fault, device}); }

  int devices = 1;
  int init_result = 0;
  bool nvml_unsupported = false;
  std::set<std::pair<std::string, int>> faults;
};

// What the fake libraries must agree on.
inline constexpr int kCapability = 90;
inline constexpr int kLinkGeneration = 4;
inline constexpr int kLinkWidth = 16;
inline constexpr double kLinkBytesPerNanosecond = 25;
inline constexpr int kPciDomain = 0xfa4e;  // No real machine has it, so /sys knows nothing of it.
constexpr int PciBus(int device) { return 0x1a + device; }

}  // namespace fake_cuda
