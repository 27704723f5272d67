#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "reports/check/check_report.h"

namespace xla_dev::check {

// What an operator expects of a device, in place of what it would be judged by. By check.
struct DeviceLimits {
  std::optional<double> Find(const std::string& check) const;
  // Never true of a failure.
  bool Waives(const CheckResult& result) const;

  std::map<std::string, double> values;
  std::set<std::string> waived;
};

// A limits file.
struct Limits {
  // For the devices that have all of `facts`, such as "name" or "pci_address".
  struct Section {
    bool Covers(const std::map<std::string, std::string>& device) const;
    bool HasMalformedAddress() const;
    std::string Label() const;

    std::map<std::string, std::string> facts;
    DeviceLimits limits;
  };

  // Later sections win.
  DeviceLimits For(const std::map<std::string, std::string>& facts) const;

  DeviceLimits everywhere;
  std::vector<Section> sections;
};

// Refuses an unknown key, a missing unit, and a limit that no device could miss.
absl::StatusOr<Limits> ReadLimits(const std::string& path);

// Adds what an earlier file at `path` has for other hardware. Refuses a file that RenderLimits did
// not write.
absl::StatusOr<std::vector<Limits::Section>> MergeIntoLimitsFile(
    const std::string& path, std::vector<Limits::Section> sections);

std::string RenderLimits(const std::vector<Limits::Section>& sections);

}  // namespace xla_dev::check
