#pragma once

#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "reports/compare/judge.h"
#include "reports/document.h"
#include "reports/junit.h"
#include "reports/report.h"

namespace xla_dev {

// What `gate` and `compare` write.
struct ComparisonReport {
  std::string kind;  // "gate" or "compare".
  RunContext context;
  Evidence evidence;
  PolicySource policy;
  Judgement judgement;
};

std::string RenderJson(const ComparisonReport& report);
Document MakeDocument(const ComparisonReport& report);
std::vector<JunitCase> MakeJunitCases(const ComparisonReport& report);

// What a report's verdict was drawn from. The verdict itself is not read.
struct StoredComparison {
  Evidence evidence;
  PolicySource policy;
};
absl::StatusOr<StoredComparison> ReadComparison(const std::string& path);

}  // namespace xla_dev
