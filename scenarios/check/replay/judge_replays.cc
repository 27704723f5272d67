#include <algorithm>
#include <cmath>

#include "reports/model/lists.h"
#include "reports/stats/statistics.h"
#include "scenarios/check/probe.h"
#include "scenarios/check/replay/replay_check.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::check {
namespace {

using Sets = std::vector<const ReplaySet*>;

const RoundDigests& UsualDigests(const ReplaySet& set) { return set.seen.outcomes.front().digests; }

bool MostlyRepeats(const ReplaySet& set) {
  return 3 * set.seen.outcomes.front().rounds >= 2 * set.seen.rounds;
}

// What shows that a set's results are wrong, without another set to compare them with.
std::string DescribeFlaw(const ReplaySet& set) {
  const ReplayReply& seen = set.seen;
  if (const int64_t result = seen.unequal_copies; result >= 0)
    return fmt::format("the devices' copies of result {} ({}) differ", result,
                       seen.result_types[result]);
  return seen.unlike_saved.empty()
             ? ""
             : "its first step does not give the saved results (" + seen.unlike_saved + ")";
}

bool IsFlawless(const ReplaySet* set) { return set->is_steady() && DescribeFlaw(*set).empty(); }

CheckResult Unsettled(std::string message, std::string next_step) {
  return {.id = Check::kProgramResults,
          .message = std::move(message),
          .advice = {"", std::move(next_step)},
          .unsettled = true};
}

CheckResult WrongResults(std::string message) {
  return {Check::kProgramResults,
          CheckStatus::kFail,
          std::move(message),
          {"the device corrupts results silently. The report has the command and the digests to "
           "repeat it with",
           kReturnIt}};
}

// Judges the sets that have one model of device, and so should agree in every bit.
class ReplayJudge {
 public:
  ReplayJudge(Sets sets, const CheckOptions& options) : sets_(std::move(sets)), options_(options) {}

  CheckResult Judge(const ReplaySet& set) const {
    const ReplayReply& seen = set.seen;
    if (!set.is_steady()) return JudgeUnsteady(set);
    if (seen.share_not_finite > 0.5)
      return Unsettled("most of the results become NaN or infinite, which would hide a fault",
                       "give real inputs, or fewer --steps");
    if (const std::string flaw = DescribeFlaw(set); !flaw.empty()) {
      if (std::ranges::any_of(sets_, IsFlawless))
        return WrongResults(flaw + ", unlike on its siblings");
      return Unsettled(
          flaw + ", and no device here does better",
          "check with --program builtin, or run the program on a machine that you trust");
    }
    const Sets voters = Voters();
    const Sets agreeing = Agreeing(set, voters);
    const std::string repeated =
        fmt::format("{} of {} gave the same bits", FormatCount(seen.rounds, "round"),
                    FormatCount(options_.replay->steps, "step"));
    if (agreeing.size() == voters.size() || 2 * agreeing.size() > voters.size())
      return {
          Check::kProgramResults, CheckStatus::kPass,
          repeated + (agreeing.size() > 1 ? ", as on its siblings" : ", and no sibling ran them")};
    const ReplaySet& other = **std::ranges::max_element(voters, {}, [&](const ReplaySet* one) {
      return UsualDigests(*one) == UsualDigests(set) ? 0 : Agreeing(*one, voters).size();
    });
    const std::string difference =
        DescribeDifference(UsualDigests(other), UsualDigests(set), seen.result_types);
    if (other.seen.software != seen.software)
      return Unsettled(
          fmt::format(
              "XLA has compiled other code for it than for {}:{}, and their results differ: {}",
              options_.platform, other.first, difference),
          "check with --program builtin");
    const size_t majority = Agreeing(other, voters).size();
    if (2 * majority > voters.size())
      return WrongResults(fmt::format(
          "in every round its results are not those of its {} siblings: {}", majority, difference));
    return Unsettled(fmt::format("it disagrees with {}:{}, and no majority says which is right: {}",
                                 options_.platform, other.first, difference),
                     "give the report to xla-dev fleet, with those of other nodes");
  }

  // The one device whose fault would explain every set of a sharded program, if there is just one.
  std::optional<int> FindCulprit() const {
    std::set<int> candidates;
    for (const ReplaySet* set : sets_) {
      for (int device = set->first; set->Has(device); ++device) {
        if (ExplainsAll(device)) candidates.insert(device);
      }
    }
    return candidates.size() == 1 ? std::optional(*candidates.begin()) : std::nullopt;
  }

  const Sets& sets() const { return sets_; }

  // Why `set` is not as `sound` is.
  static std::string Contrast(const ReplaySet& sound, const ReplaySet& set) {
    const auto odd = std::ranges::find_if(
        set.seen.outcomes, [&](const auto& one) { return one.digests != UsualDigests(sound); });
    return odd == set.seen.outcomes.end()
               ? ""
               : DescribeDifference(UsualDigests(sound), odd->digests, set.seen.result_types);
  }

 private:
  Sets Voters() const {
    Sets voters = sets_;
    std::erase_if(voters, [](const ReplaySet* one) {
      return !MostlyRepeats(*one) || (one->is_steady() && !IsFlawless(one));
    });
    return voters;
  }

  static Sets Agreeing(const ReplaySet& set, Sets others) {
    std::erase_if(others,
                  [&](const ReplaySet* one) { return UsualDigests(*one) != UsualDigests(set); });
    return others;
  }

  CheckResult JudgeUnsteady(const ReplaySet& set) const {
    const ReplayReply& seen = set.seen;
    const std::string difference = fmt::format(
        "{} of {} rounds differed from its others: {}", seen.rounds - seen.outcomes[0].rounds,
        seen.rounds,
        DescribeDifference(UsualDigests(set), seen.outcomes[1].digests, seen.result_types));
    const bool repeats =
        sets_.size() > 1 ? std::ranges::any_of(sets_, &ReplaySet::is_steady) : MostlyRepeats(set);
    if (repeats && !seen.is_random) return WrongResults(difference);
    return Unsettled(
        fmt::format(
            "the program does not repeat on any device here{}. {}",
            seen.unrepeatable.empty() ? "" : ", probably because of its " + seen.unrepeatable,
            difference),
        "take that operation out of the step, or check with --program builtin");
  }

  bool ExplainsAll(int device) const {
    const auto sound =
        std::ranges::find_if(sets_, [&](const ReplaySet* one) { return !one->Has(device); });
    if (sound == sets_.end()) return false;
    const auto is_right = [&](const ReplaySet* one) {
      return IsFlawless(one) && UsualDigests(*one) == UsualDigests(**sound);
    };
    // A set that has passed clears its devices only of a fault that shows in every round.
    const bool is_rare = std::ranges::all_of(
        sets_, [&](const ReplaySet* one) { return UsualDigests(*one) == UsualDigests(**sound); });
    return !std::ranges::all_of(sets_, is_right) &&
           std::ranges::all_of(sets_, [&](const ReplaySet* one) {
             return one->Has(device) ? is_rare || !is_right(one) : is_right(one);
           });
  }

  const Sets sets_;
  const CheckOptions& options_;
};

class ReplayVerdicts {
 public:
  ReplayVerdicts(const CheckOptions& options, std::vector<DeviceResults>& all_results,
                 CheckReport& report)
      : options_(options), results_(all_results), report_(report) {}

  void AddErrors(const std::vector<ReplaySet>& sets) {
    const bool has_run =
        std::ranges::any_of(sets, [](const ReplaySet& one) { return one.seen.rounds > 0; });
    const bool all_fail = sets.size() > 1 && std::ranges::none_of(sets, &ReplaySet::has_run);
    for (const ReplaySet& set : sets) {
      if (set.error.ok()) continue;
      if (!has_run || all_fail) {
        report_.program_error = Message(set.error);
        return;
      }
      CheckResult result =
          JudgeProbeError({Check::kProgramResults, "the program, which others run"}, set.error);
      if (set.seen.rounds > 0)
        result.message += fmt::format(", after {}", FormatCount(set.seen.rounds, "round"));
      result.replay.program = std::ranges::max_element(sets, {}, [](const ReplaySet& one) {
                                return one.seen.rounds;
                              })->seen.program;
      Give(set, result);
    }
  }

  void AddGroup(const ReplayJudge& judge) {
    const Sets& sets = judge.sets();
    const std::optional<int> culprit = sets.front()->count > 1 ? judge.FindCulprit() : std::nullopt;
    for (const ReplaySet* set : sets) {
      CheckResult result = judge.Judge(*set);
      result.replay = Describe(*set, sets.size());
      if (culprit) {
        const ReplaySet& sound =
            **std::ranges::find_if(sets, [&](const ReplaySet* one) { return !one->Has(*culprit); });
        const std::string difference = ReplayJudge::Contrast(sound, *set);
        for (int device = set->first; set->Has(device); ++device) {
          if (device == *culprit && difference.empty()) continue;
          result =
              device == *culprit
                  ? WrongResults("only the sets of devices that include it give wrong results: " +
                                 difference)
                  : CheckResult{Check::kProgramResults, CheckStatus::kPass,
                                "another device is at fault where its results differ"};
          result.replay = {.program = set->seen.program, .sets = std::ssize(sets)};
          Of(device).Add(result);
        }
      } else {
        Give(*set, result);
      }
    }
    AddSpeeds(sets);
  }

  std::string ModelOf(const ReplaySet& set) {
    const DeviceDescription& device = Of(set.first).device;
    return fmt::format("{} {}", device.name, device.multiprocessors);
  }

 private:
  std::string GroupOf(const ReplaySet& set) {
    const DeviceDescription& device = Of(set.first).device;
    return fmt::format(
        "{}{}, {}{}, software {}", set.count > 1 ? fmt::format("{} × ", set.count) : "",
        device.name, set.seen.compiler,
        device.uuid.empty()
            ? ""
            : fmt::format(", {} multiprocessors, driver {}", device.multiprocessors, device.driver),
        set.seen.software);
  }

  DeviceResults& Of(int device) {
    return *std::ranges::find(results_, device,
                              [](const DeviceResults& one) { return one.device.ordinal; });
  }

  ReplayFacts Describe(const ReplaySet& set, size_t sets) {
    return {set.seen.program,
            GroupOf(set),
            set.is_steady() && set.seen.share_not_finite <= 0.5 ? UsualDigests(set).Spell() : "",
            set.count,
            static_cast<int64_t>(sets),
            set.seen.rounds,
            static_cast<double>(set.seen.checking) /
                static_cast<double>(set.seen.checking + set.seen.stepping)};
  }

  // The failure of several devices together is the node's, and leaves each of them in doubt.
  void Give(const ReplaySet& set, CheckResult result) {
    if (set.count > 1 && result.status == CheckStatus::kFail) {
      result.message = fmt::format("on devices {} to {} together, {}", set.first,
                                   set.first + set.count - 1, result.message);
      result.advice.next_step =
          "find the device with a program that is not sharded, such as --program builtin";
      if (std::ranges::count(report_.checks, result.id, &CheckResult::id) == 0)
        report_.checks.push_back(result);
      result = Unsettled("it is one of a set of devices that has failed", result.advice.next_step);
    }
    for (int device = set.first; set.Has(device); ++device) {
      const auto earlier = Of(device).checks.find(result.id);
      if (earlier == Of(device).checks.end() || !earlier->second.unsettled) Of(device).Add(result);
    }
  }

  // Other work slows a CPU's turns unevenly, so its fastest one counts.
  double StepTime(const ReplaySet& set) const {
    const auto warm = std::span(set.step_times).subspan(set.step_times.size() > 1 ? 1 : 0);
    return options_.platform == "host" ? std::ranges::min(warm)
                                       : Median({warm.begin(), warm.end()});
  }

  void AddSpeeds(const Sets& sets) {
    for (const ReplaySet* set : sets) {
      const double time = StepTime(*set);
      std::vector<double> others;
      for (const ReplaySet* other : sets) {
        if (other != set) others.push_back(StepTime(*other));
      }
      for (int device = set->first; set->Has(device); ++device) {
        DeviceResults& results = Of(device);
        if (results.Figure(Check::kProgramSpeed) && results.Figure(Check::kProgramSpeed) <= time)
          continue;
        CheckResult& speed = results.Judge(
            Check::kProgramSpeed, time, "a step takes " + FormatDuration(time),
            {.source = "it has no expected time; it is compared with --limits, the node's other "
                       "cards and the fleet",
             .advice = {"the device is slow", "look at its clocks and its temperature"}});
        speed.applies = speed.expected.has_value();
        speed.replay = {.program = set->seen.program, .group = GroupOf(*set)};
        if (!others.empty()) AddSiblings(*set, Median(others) / time, results);
      }
    }
  }

  static void AddSiblings(const ReplaySet& set, double share, DeviceResults& results) {
    const auto earlier = results.checks.find(Check::kSiblings);
    const bool is_of_level_2 = earlier != results.checks.end() &&
                               earlier->second.replay.program.empty() && earlier->second.value;
    if (is_of_level_2 &&
        (share >= kLeastShareOfSiblings || earlier->second.status == CheckStatus::kFail))
      return;
    CheckResult& result = results.Judge(
        Check::kSiblings, share,
        fmt::format("its program_speed is {} of its siblings' median",
                    FormatPercent(std::floor(100 * share) / 100)),
        {kLeastShareOfSiblings,
         "like devices agree within a few percent",
         CheckStatus::kFail,
         {"this device is slower than the rest",
          "swap it with another card of the node, and see whether the slowness follows the card"}});
    if (!is_of_level_2) result.replay.program = set.seen.program;
    if (set.count == 1 || result.status != CheckStatus::kFail) return;
    result.status = CheckStatus::kSkip;
    result.unsettled = true;
    result.advice = {
        "one device of its set is slow",
        "find that device with a program that is not sharded, such as --program builtin"};
  }

  const CheckOptions& options_;
  std::vector<DeviceResults>& results_;
  CheckReport& report_;
};

}  // namespace

void JudgeReplays(const std::vector<ReplaySet>& sets, const CheckOptions& options,
                  std::vector<DeviceResults>& all_results, CheckReport& report) {
  ReplayVerdicts verdicts(options, all_results, report);
  Sets finished;
  for (const ReplaySet& set : sets) {
    if (set.has_run()) finished.push_back(&set);
  }
  const auto groups = GroupBy(
      finished, [&](const ReplaySet* one) { return one->seen.program + verdicts.ModelOf(*one); });
  for (const auto& group : groups) {
    Sets alike;
    for (const ReplaySet* const* set : group) alike.push_back(*set);
    if (alike.size() == 1) AddOnce(report.not_tested, kNoSiblingsGap);
    verdicts.AddGroup(ReplayJudge(std::move(alike), options));
  }
  verdicts.AddErrors(sets);
  if (report.program_error.empty()) return;
  for (DeviceResults& results : all_results) {
    for (const Check check : {Check::kProgramResults, Check::kProgramSpeed})
      results.Skip(check, "no device can run the program: " + report.program_error).excused = true;
  }
}

}  // namespace xla_dev::check
