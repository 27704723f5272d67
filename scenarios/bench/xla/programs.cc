#include <algorithm>

#include "scenarios/bench/shared/queries.h"
#include "scenarios/bench/xla/program_runs.h"
#include "scenarios/worker/environment.h"
#include "xla_dev/base/units.h"

// The scenarios `hlo` and `donation`, which compare compilations of the user's programs.
namespace xla_dev::bench::on_xla {
namespace {

// Gives sentences about the program's costs, each with a space after it.
std::string DescribeCosts(const CaseResult& result) {
  std::vector<std::string> rates;
  const auto add = [&](const char* rate, const char* share, auto format) {
    if (result.Notes(rate).empty()) return;
    rates.push_back(format(result.TypicalNote(rate)));
    if (!result.Notes(share).empty())
      rates.back() += fmt::format(" ({} of the peak)", FormatPercent(result.TypicalNote(share)));
  };
  add(kFlopsNote, kFlopsShareNote, FormatFlopRate);
  add(kTrafficNote, kTrafficShareNote, FormatByteRate);
  std::string text = fmt::format(
      "The first run takes {}{}. ", FormatDuration(result.TypicalNote(kFirstRunNote)),
      result.Notes(kQueuedNote).empty() ? ""
                                        : ", and a step that is queued behind others " +
                                              FormatDuration(result.TypicalNote(kQueuedNote)));
  if (result.params.word(kStateParam) == "restarted")
    text += "Each step started from the same state, which decides its work. ";
  std::vector<std::string> clauses;
  if (!rates.empty()) clauses.push_back("reaches " + Join(rates, " and "));
  if (const double memory = result.TypicalNote(kMemoryNote); memory > 0)
    clauses.push_back(fmt::format("needs {} of memory", FormatBytes(std::llround(memory))));
  return clauses.empty() ? text : fmt::format("{}It {}. ", text, Join(clauses, ", and "));
}

std::string DescribeSetting(const CaseResult& result) {
  std::vector<std::string> flags;
  for (const auto& [name, value] : FlagsAmong(result.params))
    flags.push_back(fmt::format("--{}={}", name, value));
  return Join(flags, " ");
}

Finding NameFastestSetting(Measured settings) {
  std::ranges::sort(settings, {}, [](const CaseResult* one) { return -one->speed->estimate; });
  const CaseResult& best = *settings.front();
  const std::string module(best.params.word("module"));
  Finding finding{.ratio = best.speed,
                  .values = {{"module", module}, {"flags", DescribeSetting(best)}}};
  // The best of many is likelier to be ahead by chance, so its lead has to be the clearer.
  const double caution = std::sqrt(1 + std::log(static_cast<double>(settings.size())) / 2);
  const double least =
      best.speed->estimate * std::pow(best.speed->low / best.speed->estimate, caution);
  if (least <= kWorthwhile && IsClearlyAbove(*best.speed)) {
    finding.text = fmt::format(
        "For {}, {} may be faster than the default, at {} its speed. As the best of {} settings, "
        "it could be that far ahead by chance.",
        module, DescribeSetting(best), FormatTimes(*best.speed), settings.size());
    return AsAnswer(finding, "Measure that setting alone.");
  }
  if (least <= kWorthwhile) {
    finding.text = fmt::format(
        "For {}, no setting is clearly faster than the default. The fastest, {}, has {} its speed.",
        module, DescribeSetting(best), FormatTimes(*best.speed));
    return AsAnswer(finding, "Keep the default.");
  }
  finding.text = fmt::format("For {}, {} is fastest: {} the speed of the default.", module,
                             DescribeSetting(best), FormatTimes(*best.speed));
  if (settings.size() > 1) {
    const std::optional<Ratio> lead = PairedRatio(settings[1]->Times(), best.Times());
    if (lead && !IsClearlyAbove(*lead))
      finding.text += fmt::format(" It is not clearly ahead of {}.", DescribeSetting(*settings[1]));
  }
  finding.text += best.params.word(kCheckedAgainstParam) == kDefaultFlags
                      ? " Its results agree with the default's"
                      : " Its results pass the same check";
  finding.text += best.params.Find(kUnjudgedParam) == nullptr
                      ? "."
                      : ", apart from a few that cannot be judged.";
  return AsAnswer(finding, "Give it to jax.jit in compiler_options.");
}

// A setting whose results could not be judged may be fast only because it is wrong.
std::vector<Finding> RankSettings(Measured settings) {
  const std::string module(settings.front()->params.word("module"));
  const auto is_unjudged = [](const CaseResult* one) {
    return one->params.word(kUnjudgedParam) == "many";
  };
  const size_t unjudged = std::erase_if(settings, is_unjudged);
  std::vector<Finding> findings;
  if (!Compared(settings).empty()) findings.push_back(NameFastestSetting(Compared(settings)));
  if (findings.empty() && unjudged == 0) findings.push_back(NothingCompared("a setting"));
  if (unjudged == 0) return findings;
  findings.push_back(
      {.text = fmt::format(
           "For {}, {} cannot be recommended: the results are NaN or random, or rounding "
           "alone moves them as far as a wrong one would be off. The table has the times.",
           module, FormatCount(unjudged, "setting")),
       .values = {{"module", module}, {"cause", std::string("unjudged_settings")}},
       .is_answer = true,
       .advice = "Check such a setting in your own program. Inputs that are real, and not random, "
                 "may settle it.",
       .unsettled = true});
  return findings;
}

// A group of the program as it is, and then with each setting of the flags.
Group PlanSweep(const UserProgram& program, const std::vector<Params>& settings) {
  Group group = PlanProgramGroup({&program}, 2);
  const Param module = Word("module", program.label);
  group.cases.emplace_back(PlanProgramCase(program, {{module}})).is_baseline = true;
  for (Params setting : settings) {
    setting.list.insert(setting.list.begin(), module);
    if (program.failure.empty()) group.cases.push_back({.params = setting});
  }
  return group;
}

// One group of all the programs, which take turns so that they can be ranked.
Group PlanRace(const std::vector<const UserProgram*>& programs) {
  Group group = PlanProgramGroup(programs, 2);
  for (const UserProgram* program : programs) {
    group.cases.emplace_back(PlanProgramCase(*program, {{Word("module", program->label)}}))
        .is_baseline = !group.programs.empty() && program == group.programs.front();
  }
  return group;
}

absl::StatusOr<std::vector<Group>> PlanPrograms(const PlanRequest& request) {
  XLA_DEV_ASSIGN_OR_RETURN(std::vector<Params> settings, request.choices.FlagSettings());
  if (settings.empty()) settings = request.flag_settings;
  std::vector<const UserProgram*> all;
  for (const UserProgram& program : request.programs) all.push_back(&program);
  std::vector<Group> groups = {PlanRace(all)};
  const int64_t free = request.device.free_memory;
  if (!settings.empty() || (free > 0 && groups[0].device_bytes + groups[0].host_bytes > free / 2)) {
    groups.clear();
    for (const UserProgram* program : all) groups.push_back(PlanSweep(*program, settings));
  }
  for (Group& group : groups) {
    group.calibration = {{kPeakFlops, std::llround(request.peaks.flops_per_second)},
                         {kPeakBytes, std::llround(request.peaks.bytes_per_second)}};
  }
  return groups;
}

std::vector<Finding> ConcludePrograms(const Measured& cases, const DeviceDescription& /*device*/) {
  std::vector<Finding> findings;
  std::vector<Finding> rankings;
  for (Measured of_one : GroupedBy(cases, {"module"})) {
    const CaseResult& usual = *of_one.front();
    if (!FlagsAmong(usual.params).empty()) {
      findings.push_back(NothingCompared("the program with the default flags"));
      continue;
    }
    findings.push_back(DescribeModuleRun(usual, DescribeCosts(usual)));
    if (const std::optional<Finding> warning = WarnIfNotFinite(usual)) findings.push_back(*warning);
    if (usual.speed) {
      const CaseResult& first = BaselineOf(cases, usual);
      rankings.push_back(AsAnswer(
          Contrast(usual.params.word("module"), usual, first.params.word("module"), first), ""));
      rankings.back().text +=
          " Both were compiled by the same XLA, whichever JAX saved them, and their results were "
          "not compared "
          "with each other.";
    }
    of_one.erase(of_one.begin());
    if (!of_one.empty()) std::ranges::move(RankSettings(of_one), std::back_inserter(rankings));
  }
  findings.insert(findings.end(), rankings.begin(), rankings.end());
  const Params& any = cases.front()->params;
  if (any.Find(kPeakFlops) != nullptr) {
    findings.push_back({fmt::format(
        "The peaks were measured under the same XLA: {} in a large matrix product, and {} in a "
        "pass over memory. Data that stays in a cache can beat the second. XLA does not count the "
        "work of a loop or of a library's call, so a program with one has no rates. Nor does it "
        "know how much of a large table is looked up.",
        FormatFlopRate(any.Find(kPeakFlops)->number),
        FormatByteRate(any.Find(kPeakBytes)->number))});
  }
  return findings;
}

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

Scenario HloScenario() {
  return {
      .name = "hlo",
      .question = "How long does your program take to compile and to run?",
      .axes = {ModuleAxis(), FlagAxis()},
      .table = {.params = {"module"},
                .figures = {{"queued", kQueuedNote, Quantity::kTime},
                            {"arithmetic", kFlopsNote, Quantity::kFlopRate},
                            {"memory", kMemoryNote, Quantity::kBytes},
                            {"compile", kCompileNote, Quantity::kTime},
                            {"first run", kFirstRunNote, Quantity::kTime}},
                .speed_header = "speed against the first",
                .caption = "A run is a launch and the wait for it, with the inputs on the device. "
                           "Queued is a step's time when two more are launched ahead. Bytes, "
                           "arithmetic and memory are as XLA counts them."},
      .plan = PlanPrograms,
      .set_up = SetUpProgram,
      .conclude = ConcludePrograms,
      .modules = Scenario::Modules::kNeeded,
  };
}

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
