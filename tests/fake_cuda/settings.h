#pragma once

#include <set>
#include <string>
#include <utility>
#include <vector>

#include "tests/fake_cuda/card.h"

namespace fake_cuda {

// Reports a breach of the driver's contract, or a misuse of the fake, and aborts.
[[noreturn]] void Breach(const std::string& what);

// The variable FAKE_CUDA. docs/internals/fakes.md lists its settings.
struct Settings {
  static Settings FromEnvironment();

  // A fault is in a slot, and CUDA_VISIBLE_DEVICES says which slot each device is.
  bool HasInSlot(const char* fault, int slot) const { return faults.contains({fault, slot}); }
  bool Has(const char* fault, int device) const {
    return device < devices && HasInSlot(fault, slots[device]);
  }

  const Card& CardOf(int device) const { return cards[slots[device]]; }

  std::vector<Card> cards;  // By slot.
  std::string driver = "580.0.fake";
  int devices = 0;  // Those that are visible.
  std::vector<int> slots;
  std::optional<int> cuda_version;  // The newest that the driver supports, if not the toolkit's.
  int node = 0;
  int xid = 79;
  int work_queues = 8;
  int init_result = 0;
  int failing_call = 0;  // Counted from 1.
  bool rack = false;     // The nodes share NVLink.
  bool idle = false;     // A capture's raw answers are those of the idle card.
  bool nvml_unsupported = false;
  bool nvml_mismatched = false;
  std::set<std::pair<std::string, int>> faults;
};

// What the fake libraries must agree on.
inline constexpr int kCapability = 90;
inline constexpr size_t kDeviceMemory = size_t{256} << 20;
inline constexpr int kMemoryKilohertz = 1'200'000;

}  // namespace fake_cuda
