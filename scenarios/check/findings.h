#pragma once

#include <string>
#include <vector>

#include "reports/check/check_report.h"

namespace xla_dev::check {

// Makes one result of several findings. The gravest finding leads, and gives the advice.
class CheckFindings {
 public:
  explicit CheckFindings(Check check) : check_(check) {}

  Check check() const { return check_; }

  // A skip leaves the result unsettled.
  void Add(CheckStatus status, std::string message, Advice advice = {});
  void Add(CheckResult finding) { found_.push_back(std::move(finding)); }
  void AddUnreadable(const std::string& path, const std::string& cause);

  // `if_sound` leads the message if nothing is wrong.
  CheckResult Result(const std::string& if_sound) const;

 private:
  Check check_;
  std::vector<CheckResult> found_;
};

// Makes a failure unsettled, for something that may only be starting after a boot.
void ExcuseAsStarting(CheckResult& result);

}  // namespace xla_dev::check
