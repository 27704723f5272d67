#include "scenarios/check/judges.h"

namespace xla_dev::check {
namespace {

using enum Gauge;

void Escalate(CheckResult& result, CheckStatus status, const std::string& why, Advice advice) {
  result.message += "; " + why;
  if (status < result.status) return;
  result.status = status;
  result.advice = std::move(advice);
}

void JudgeEcc(DeviceResults& results) {
  if (results.Knows(kEccEnabled) && results.log(kEccEnabled).last == 0) {
    results.Add({"ecc",
                 CheckStatus::kWarn,
                 "ECC is off, so memory errors go unseen",
                 {"it was turned off", "turn it on with nvidia-smi -e 1, or waive ecc"}});
    return;
  }
  if (!results.Require("ecc", {kUncorrectedErrors})) return;
  const double errors = results.log(kUncorrectedErrors).most;
  CheckResult& result = results.Judge(
      "ecc", errors,
      fmt::format("uncorrectable (double-bit) ECC errors since the driver was loaded: {}", errors),
      {0, "DCGM's rule", CheckStatus::kFail, {"failing device memory", kReturnIt}});
  if (const double corrected = results.Growth(kCorrectedErrors); corrected > 0) {
    Escalate(result, CheckStatus::kWarn,
             fmt::format("{} were corrected during the check", corrected),
             {"a weak memory cell", "run level 3, and watch whether they multiply"});
  }
}

// A device repairs its memory in one of two ways, so an answer about one settles the other.
void JudgeRepairs(DeviceResults& results) {
  const Advice pending = {"a memory error has not been mended yet",
                          "reset the GPU or reboot, and check again"};
  const Advice worn_out = {"the memory has more faults than it can mend", "send the card back"};
  if (results.Knows(kRetiredPages) && !results.Knows(kRemappedRows)) {
    results.NotApplicable("row_remap", "the device retires pages instead");
  } else if (results.Require("row_remap", {kRemappedRows, kRemapPending, kRemapFailed})) {
    const double rows = results.log(kRemappedRows).most;
    CheckResult& result = results.Judge(
        "row_remap", rows, fmt::format("rows remapped for uncorrectable errors: {}", rows),
        {511, "DCGM's rule", CheckStatus::kFail, worn_out});
    if (results.log(kRemapPending).most > 0)
      Escalate(result, CheckStatus::kFail, "a row remap is pending", pending);
    if (results.log(kRemapFailed).most > 0)
      Escalate(result, CheckStatus::kFail, "a row remap has failed", worn_out);
  }
  if (results.Knows(kRemappedRows) && !results.Knows(kRetiredPages)) {
    results.NotApplicable("retired_pages", "the device remaps rows instead");
  } else if (results.Require("retired_pages", {kRetiredPages, kRetirementPending})) {
    const double pages = results.log(kRetiredPages).most;
    CheckResult& result =
        results.Judge("retired_pages", pages, fmt::format("retired pages: {}", pages),
                      {62, "DCGM's rule", CheckStatus::kFail, worn_out});
    if (results.log(kRetirementPending).most > 0)
      Escalate(result, CheckStatus::kFail, "a retirement is pending", pending);
  }
}

}  // namespace

void JudgeMemoryErrors(DeviceResults& results) {
  JudgeEcc(results);
  JudgeRepairs(results);
}

}  // namespace xla_dev::check
