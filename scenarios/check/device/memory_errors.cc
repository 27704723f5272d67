#include "scenarios/check/device/card_models.h"
#include "scenarios/check/findings.h"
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
    if (ModelOf(results.device.name).ships_without_ecc) {
      results.NotApplicable(Check::kEcc, "ECC is off, as this model is shipped");
      return;
    }
    results.Add({Check::kEcc,
                 CheckStatus::kWarn,
                 "ECC is off, so memory errors go unseen",
                 {"it was turned off", "turn it on with nvidia-smi -e 1, or waive ecc"}});
    return;
  }
  if (!results.Require(Check::kEcc, {kUncorrectedErrors})) return;
  const double errors = results.log(kUncorrectedErrors).most;
  CheckResult& result = results.Judge(
      Check::kEcc, errors,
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
    results.NotApplicable(Check::kRowRemap, "the device retires pages instead");
  } else if (results.Require(Check::kRowRemap, {kRemappedRows, kRemapPending, kRemapFailed})) {
    const double rows = results.log(kRemappedRows).most;
    CheckResult& result = results.Judge(
        Check::kRowRemap, rows, fmt::format("rows remapped for uncorrectable errors: {}", rows),
        {511, "DCGM's rule", CheckStatus::kFail, worn_out});
    if (results.log(kRemapPending).most > 0)
      Escalate(result, CheckStatus::kFail, "a row remap is pending", pending);
    if (results.log(kRemapFailed).most > 0)
      Escalate(result, CheckStatus::kFail, "a row remap has failed", worn_out);
  }
  if (results.Knows(kRemappedRows) && !results.Knows(kRetiredPages)) {
    results.NotApplicable(Check::kRetiredPages, "the device remaps rows instead");
  } else if (results.Require(Check::kRetiredPages, {kRetiredPages, kRetirementPending})) {
    const double pages = results.log(kRetiredPages).most;
    CheckResult& result =
        results.Judge(Check::kRetiredPages, pages, fmt::format("retired pages: {}", pages),
                      {62, "DCGM's rule", CheckStatus::kFail, worn_out});
    if (results.log(kRetirementPending).most > 0)
      Escalate(result, CheckStatus::kFail, "a retirement is pending", pending);
  }
}

void JudgeMemoryFlags(DeviceResults& results) {
  struct Flag {
    Gauge gauge;
    const char* subject;
    const char* if_set;
    Advice advice;
  };
  constexpr Check check = Check::kMemoryFlags;
  if (!results.Knows(kUnrepairableMemory) && !results.Require(check, {kCelsius})) return;
  Findings findings(check);
  bool has_any = false;
  for (const Flag& flag :
       {Flag{kUnrepairableMemory,
             "the flag of unrepairable memory",
             "the device has unrepairable memory",
             {"the memory has more faults than it can mend", "send the card back"}},
        Flag{kSramThresholdExceeded,
             "the SRAM error threshold",
             "the SRAM error threshold is exceeded",
             {"too many uncorrectable errors in the memory on the chip", "send the card back"}},
        Flag{kRepairPending,
             "pending repairs",
             "the repair of a memory channel or a TPC is pending",
             {"a faulty part has not been replaced by its spare yet",
              "reset the GPU or reboot, and check again"}}}) {
    if (results.Lacks(flag.gauge, flag.subject)) continue;
    has_any = true;
    const GaugeLog& log = results.log(flag.gauge);
    if (log.most > 0) findings.Add(CheckStatus::kFail, flag.if_set, flag.advice);
    if (log.readings == 0)
      findings.AddUnreadable(flag.subject,
                             log.error.empty() ? "its health was never read" : log.error);
  }
  results.Add(has_any
                  ? findings.Result("no flag of faulty memory is set")
                  : CheckResult::NotApplicable(check, "the device has no flags of faulty memory"));
}

}  // namespace

void JudgeMemoryErrors(DeviceResults& results) {
  JudgeEcc(results);
  JudgeRepairs(results);
  JudgeMemoryFlags(results);
}

}  // namespace xla_dev::check
