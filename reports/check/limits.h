#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "reports/check/check_report.h"

namespace xla_dev::check {

// What an operator expects of a device or a node, in place of the built-in expectations.
struct DeviceLimits {
  std::optional<double> Find(Check check) const;

  // How the site counts a warning or a failure of `check`. `error` is such as "xid94", or empty.
  CheckStatus Severity(Check check, const std::string& error, CheckStatus usual) const;

  // Gives `result` the site's severity, and waives it if the site does. A failure is never waived.
  void ApplyTo(CheckResult& result) const;

  std::map<Check, double> values;
  std::set<Check> waived;
  std::map<std::string, CheckStatus> severities;  // By a check's name, or by such as "xid94".
  std::vector<std::string> fabric;                // The patterns of ib_fabric.
};

// Ends the message of a finding that `severities` has changed.
inline constexpr const char* kSeverityNote = " (its severity is set in --limits)";

// Whether `typed`, as lspci or nvidia-smi prints it, is the PCI address `found`.
bool SameAddress(const std::string& typed, const std::string& found);

// A limits file.
struct Limits {
  // Limits for the devices that have all of `facts`, such as "name" or "pci_address".
  struct Section {
    bool Covers(const std::map<std::string, std::string>& device) const;
    bool HasMalformedAddress() const;
    std::string Label() const;

    std::map<std::string, std::string> facts;
    DeviceLimits limits;
  };

  // The limits for a device with these facts. Later sections override earlier ones.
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
