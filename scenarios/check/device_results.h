#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "reports/check/check_report.h"
#include "reports/check/limits.h"
#include "scenarios/check/probes.h"

namespace xla_dev::check {

// What a figure ought to be, and what to say if it is not.
struct Expectation {
  std::optional<double> value;
  std::string source;
  CheckStatus otherwise = CheckStatus::kFail;
  Advice advice;
};

// All that the parent knows of one device, and the results so far.
struct DeviceResults {
  // Replaces any result of the same name.
  CheckResult& Add(CheckResult result);
  CheckResult& Pass(const std::string& name, std::string message);
  CheckResult& Skip(const std::string& name, std::string reason);
  CheckResult& NotApplicable(const std::string& name, std::string reason);

  // A limits file comes before `expectation`. With neither, the figure is kept in a skip.
  CheckResult& Judge(const std::string& name, double value, std::string message,
                     Expectation expectation);

  const GaugeLog& log(Gauge gauge) const { return gauges.at(static_cast<size_t>(gauge)); }
  bool Knows(Gauge gauge) const { return log(gauge).readings > 0; }

  // How far a counter rose during the check. It counts from when the driver was loaded.
  double Growth(Gauge gauge) const { return log(gauge).most - log(gauge).first; }
  // For a gauge of bits: all that were ever set.
  int BitsSeen(Gauge gauge) const;
  // If one of the gauges was never read, adds the result that says why, and gives false.
  bool Require(const std::string& name, std::initializer_list<Gauge> needed);

  // Whether a device that answers other queries has no such gauge, or keeps it from this driver or
  // user. In the latter cases, `what` is noted as not tested.
  bool Lacks(Gauge gauge, const std::string& what);

  std::map<std::string, std::string> FactsForLimits() const;

  // Nothing if it was not measured.
  std::optional<double> Figure(Probe probe) const;

  DeviceDescription device;
  DeviceLimits limits;
  std::map<Probe, Figures> figures;
  std::map<std::string, std::vector<double>>
      tensor_rates;  // By type, for each stretch of the burn-in.
  std::vector<GaugeLog> gauges = std::vector<GaugeLog>(kGauges);
  std::string stopped_by;  // The check after which the device was left alone.
  std::map<std::string, CheckResult> checks;
  std::set<std::string> not_tested;
};

inline constexpr const char* kReturnIt =
    "power-cycle the node and check again; if it recurs, send the card back with this report";

}  // namespace xla_dev::check
