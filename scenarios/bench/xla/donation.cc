#include "scenarios/bench/shared/queries.h"
#include "scenarios/bench/xla/program_runs.h"
#include "scenarios/worker/environment.h"
#include "xla_dev/base/units.h"

namespace xla_dev::bench::on_xla {
namespace {

// Why donation is not tried. Empty if it is worth trying.
std::string WhyNoDonation(const PlanRequest& request, const engine::ProgramSurvey& survey) {
  if (survey.updated_bytes == 0)
    return "no result updates an input that it does not donate already";
  if (survey.updated_inputs.empty()) return "a plug-in can try donation only in StableHLO text";
  const bool is_slow = survey.compile_time + 4 * survey.step_time > 500 * kMillisecond;
  if (!request.quick || request.named || RunsUnderGate() || !is_slow) return "";
  return fmt::format("donating {}, of {}, may pay, but --quick has no time to try it",
                     survey.updated_inputs, FormatBytes(survey.updated_bytes));
}

absl::StatusOr<std::vector<Group>> PlanDonations(const PlanRequest& request) {
  constexpr int64_t kTooSmallToMatter = 256 * kKiB;
  std::vector<Group> groups;
  for (const UserProgram& program : request.programs) {
    if (!request.named && program.survey.updated_bytes < kTooSmallToMatter) continue;
    Group& group = groups.emplace_back(PlanProgramGroup({&program}, 1));
    group.user_chose_size = request.named;
    const Params params{{Runtime(request), Word("module", program.label)}};
    const std::string reason =
        program.failure.empty() ? WhyNoDonation(request, program.survey) : "";
    if (!reason.empty() || !program.failure.empty()) {
      group.cases = {{.params = params, .skip_reason = reason, .failure = program.failure}};
      continue;
    }
    for (const Param& donate : request.choices.Words("donate", {"no", "yes"}))
      group.cases.push_back({.params = params.With({donate}), .is_baseline = donate.word == "no"});
  }
  return groups;
}

std::vector<Finding> ConcludeDonations(const Measured& cases, const DeviceDescription& /*device*/) {
  std::vector<Finding> findings;
  for (const CaseResult* donating : Compared(cases)) {
    const CaseResult& plain = BaselineOf(cases, *donating);
    const std::string module(plain.params.word("module"));
    const std::string inputs(donating->params.word(kDonatedParam));
    Finding finding = Contrast(module, plain, "with " + inputs + " donated", *donating);
    const double saved = plain.TypicalNote(kMemoryNote) - donating->TypicalNote(kMemoryNote);
    if (saved > 0)
      finding.text +=
          fmt::format(" Donating saves {} of memory.", FormatBytes(std::llround(saved)));
    finding.values = {{"module", module}, {"inputs", inputs}};
    findings.push_back(
        AsAnswer(finding, IsClearlyAbove(*donating->speed)
                              ? fmt::format("If the script replaces {} with the results, name the "
                                            "arguments that hold them in jax.jit's donate_argnums.",
                                            inputs)
                              : ""));
  }
  if (findings.empty()) return {NothingCompared("a step with donation and one without")};
  return findings;
}

}  // namespace

Scenario DonationScenario() {
  return {
      .name = "donation",
      .question = "Does it pay to donate the inputs that your program updates?",
      .axes = {ModuleAxis(),
               {.name = "donate",
                .help = "whether those inputs are donated",
                .words = {"no", "yes"}}},
      .table = {.params = {"module", "donate"},
                .figures = {{"memory", kMemoryNote, Quantity::kBytes}},
                .shows_throughput = false,
                .speed_header = "speed against the first"},
      .plan = PlanDonations,
      .set_up = SetUpProgram,
      .conclude = ConcludeDonations,
      .modules = Scenario::Modules::kNeeded,
  };
}

}  // namespace xla_dev::bench::on_xla
