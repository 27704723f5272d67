#include "reports/check/check_report.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

namespace xla_dev {

const char* NameOf(CheckStatus status) {
  return std::to_array({"pass", "skip", "warn", "fail"}).at(static_cast<size_t>(status));
}

Verdict CheckReport::verdict() const {
  const bool fails =
      std::ranges::any_of(checks, [&](const CheckResult& one) { return one.Fails(strict); });
  return fails ? Verdict::kFail : context.complete ? Verdict::kPass : Verdict::kInconclusive;
}

std::string CheckReport::Subject(const CheckResult& result) const {
  return result.device ? fmt::format("{}:{}", context.platform, *result.device) : "node";
}

}  // namespace xla_dev
