#pragma once

#include <string>
#include <vector>

#include "reports/check/check_report.h"

namespace xla_dev::check {

// Makes one result of several findings. The gravest comes first, and gives the advice.
class Findings {
 public:
  explicit Findings(std::string name) : name_(std::move(name)) {}

  // A skip leaves the result unsettled.
  void Add(CheckStatus status, std::string message, Advice advice = {});
  void AddUnreadable(const std::string& path, const std::string& cause);

  // `if_sound` leads the message if nothing is wrong.
  CheckResult Result(const std::string& if_sound) const;

 private:
  std::string name_;
  std::vector<CheckResult> found_;
};

}  // namespace xla_dev::check
