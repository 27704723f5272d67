#pragma once

#include <span>
#include <string>

#include "app/cli/console.h"
#include "scenarios/gate/gate.h"

namespace xla_dev::gate {

// Tells on standard error how a gate is going: by a bar on a terminal, and by lines in a log.
class GateLog {
 public:
  explicit GateLog(Nanos budget) : budget_(budget) {}
  GateLog(const GateLog&) = delete;
  GateLog& operator=(const GateLog&) = delete;
  ~GateLog() { bar_.Clear(); }

  // It refers to this object.
  GateObserver observer();

 private:
  void PrintForecast(const GateForecast& forecast);
  void ShowProgress(double share, const std::string& activity, bool is_milestone);
  void PrintFailures(const GateSamples& samples, std::span<const BenchmarkVerdict> failures);

  const Nanos budget_;
  const Nanos start_ = Now();
  Nanos last_line_ = start_;
  ProgressBar bar_{1};
};

}  // namespace xla_dev::gate
