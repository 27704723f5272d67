#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include <absl/status/statusor.h>

#include "reports/model/quantity.h"

namespace xla_dev::check {

// The level of `check --passive`, whose checks every other level makes too.
inline constexpr int kPassiveLevel = 0;

struct CheckKind {
  enum class Scope : uint8_t { kNode, kDevice, kGpu, kPlugin };
  // What its expected value is. One with a bound can be set in a limits file.
  enum class Bound : uint8_t { kNone, kFloor, kCeiling };

  std::string_view name;
  int level;
  Scope scope;
  Quantity quantity = Quantity::kNone;
  Bound bound = Bound::kNone;
  // How much worse than similar devices an outlier must be; 0 if outliers are not looked for.
  double least_gap = 0;
};

// In the order that they are shown.
std::span<const CheckKind> CheckKinds();

// Whether the check needs two devices in one process.
bool NeedsOtherDevices(std::string_view name);

// Null for a name that this release does not know.
const CheckKind* FindCheckKind(std::string_view name);

// The same for a name in a stored report.
absl::StatusOr<const CheckKind*> KnownCheckKind(const std::string& name);

}  // namespace xla_dev::check
