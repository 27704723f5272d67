#include "scenarios/check/findings.h"

#include <algorithm>

#include <fmt/format.h>

#include "xla_dev/base/text.h"

namespace xla_dev::check {

void CheckFindings::Add(CheckStatus status, std::string message, Advice advice) {
  found_.push_back({check_, status, std::move(message), std::move(advice)});
}

void CheckFindings::AddUnreadable(const std::string& path, const std::string& cause) {
  Add(CheckStatus::kSkip, fmt::format("cannot read {}: {}", Printable(path), cause));
}

CheckResult CheckFindings::Result(const std::string& if_sound) const {
  constexpr size_t kMostNamed = 16;
  std::vector<CheckResult> all = found_;
  std::ranges::stable_sort(all, std::greater(), &CheckResult::status);
  if (all.empty() || all.front().status == CheckStatus::kPass)
    all.insert(all.begin(), {check_, CheckStatus::kPass, if_sound});

  CheckResult result = all.front();
  for (size_t i = 1; i < std::min(all.size(), kMostNamed); ++i)
    result.message += "; " + all[i].message;
  if (all.size() > kMostNamed)
    result.message += fmt::format("; and {} more", all.size() - kMostNamed);
  result.unsettled = result.status != CheckStatus::kFail &&
                     std::ranges::count(all, CheckStatus::kSkip, &CheckResult::status) > 0;
  result.remembered = result.remembered && std::ranges::all_of(all, [&](const CheckResult& one) {
                        return one.remembered || one.status < result.status;
                      });
  return result;
}

void ExcuseAsStarting(CheckResult& result) {
  result.status = CheckStatus::kSkip;
  result.message += ", but the node has only just booted";
  result.advice = {"it may still be starting", "check again in a few minutes"};
  result.unsettled = result.excused = true;
}

}  // namespace xla_dev::check
