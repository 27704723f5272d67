#pragma once

#include <array>
#include <cstdint>

// The layouts and numbers of NVML's interface, version 13, that the monitor uses.
namespace xla_dev::cuda::nvml {

// A structure's size and version, as its first field must give them.
template <typename T>
constexpr unsigned VersionOf(unsigned version) {
  return sizeof(T) | version << 24;
}

struct Temperature {
  unsigned version = VersionOf<Temperature>(1);
  int sensor = 0;
  int celsius = 0;
};

struct FabricInfo {
  unsigned version = VersionOf<FabricInfo>(2);
  std::array<uint8_t, 16> cluster{};
  int status = 0;
  unsigned clique = 0;
  uint8_t state = 0;
  unsigned health = 0;
};

struct FirstFabricInfo {
  std::array<uint8_t, 16> cluster;
  int status;
  unsigned clique;
  uint8_t state;
};

struct EventData {
  void* device;
  uint64_t type;
  uint64_t data;
  unsigned gpu_instance;
  unsigned compute_instance;
};

struct FieldValue {
  unsigned field;
  unsigned scope;
  int64_t timestamp;
  int64_t latency;
  int type;
  int result;
  uint64_t value;
};

inline constexpr int kUnsignedIntValue = 1;
inline constexpr uint64_t kXidEvent = 8;
inline constexpr uint8_t kFabricAbsent = 0;
inline constexpr uint8_t kFabricCompleted = 3;
inline constexpr int kSmClock = 1;
inline constexpr int kMemoryClock = 2;
inline constexpr int kSlowdownThreshold = 1;
inline constexpr int kCorrected = 0;
inline constexpr int kUncorrected = 1;
inline constexpr int kVolatileCounter = 0;
inline constexpr unsigned kMostNvLinks = 18;

inline constexpr uint64_t kSwPowerCap = 0x4;
inline constexpr uint64_t kHwSlowdown = 0x8;
inline constexpr uint64_t kThermal = 0x20 | 0x40;
inline constexpr uint64_t kHwPowerBrake = 0x80;

// One kind of NVLink error, as successive generations count it.
struct LinkCounter {
  unsigned field;
  unsigned newest_field;
  int oldest_counter;
};
inline constexpr LinkCounter kLinkRecoveries = {162, 215, 1};
inline constexpr LinkCounter kLinkChecksumErrors = {163, 219, 2};

}  // namespace xla_dev::cuda::nvml
