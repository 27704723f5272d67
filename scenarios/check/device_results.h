#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "reports/check/check_report.h"
#include "reports/check/limits.h"
#include "scenarios/check/device/health.h"

namespace xla_dev::check {

// What a figure ought to be, and what to say if it is not.
struct Expectation {
  std::optional<double> value;
  std::string source;
  CheckStatus otherwise = CheckStatus::kFail;
  Advice advice;
};

struct PcieLink {
  // The rate in one direction, after encoding.
  double BytesPerSecond() const;
  std::string Name() const;

  int generation;
  int width;
};

// All that the parent knows of one device, and the results so far.
struct DeviceResults {
  // Replaces any result of the same check.
  CheckResult& Add(CheckResult result);
  CheckResult& Pass(Check check, std::string message);
  CheckResult& Skip(Check check, std::string reason);
  CheckResult& NotApplicable(Check check, std::string reason);

  // A limits file comes before `expectation`. With neither, the figure is kept in a skip.
  CheckResult& Judge(Check check, double value, std::string message, Expectation expectation);

  const GaugeLog& log(Gauge gauge) const { return gauges.at(static_cast<size_t>(gauge)); }
  bool Knows(Gauge gauge) const { return log(gauge).readings > 0; }

  // How far a counter rose during the check, and not since the driver was loaded.
  double Growth(Gauge gauge) const { return log(gauge).most - log(gauge).first; }
  // Every bit of a gauge that was set in any reading.
  int BitsSeen(Gauge gauge) const;
  // If one of the gauges was never read, adds the result that says why, and gives false.
  bool Require(Check check, std::initializer_list<Gauge> needed);

  // Whether a device that answers other queries has no such gauge, or keeps it from this driver or
  // user. In the latter cases, `what` is noted as not tested.
  bool Lacks(Gauge gauge, const std::string& what);

  std::map<std::string, std::string> FactsForLimits() const;

  // The figure of a check that has been judged, if it has one.
  std::optional<double> Figure(Check check) const;

  DeviceDescription device;
  DeviceLimits limits;
  std::vector<GaugeLog> gauges = std::vector<GaugeLog>(kGauges);
  std::optional<PcieLink> narrowest_above;  // Among the bridges up to the CPU.
  std::optional<Check> stopped_by;          // The check after which the device was left alone.
  std::map<Check, CheckResult> checks;
  std::set<std::string> not_tested;
};

// The checks that have no probe of their own. docs/reference/checks.md gives each expected value
// and its source.

CheckResult JudgeLimits(const Limits& limits, const std::vector<DeviceResults>& all_results);
// The limits that judged nothing, as lines for "Not tested". Call this after judging the devices.
std::vector<std::string> UnusedLimits(const Limits& limits,
                                      const std::vector<DeviceResults>& all_results,
                                      const std::vector<CheckResult>& node_checks);

void JudgeHealth(DeviceResults& results);
void JudgeMemoryErrors(DeviceResults& results);
// `is_starting` is true while the node's fabric may still be coming up after a boot.
void JudgeNvLinks(DeviceResults& results, const std::vector<DeviceResults>& all_results,
                  bool is_starting);

}  // namespace xla_dev::check
