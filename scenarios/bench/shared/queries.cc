#include "scenarios/bench/shared/queries.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "xla_dev/base/units.h"

namespace xla_dev::bench {
namespace {

// Cases of different groups may have had different processes, so their intervals are combined.
Ratio RatioOfTimes(const CaseResult& one, const CaseResult& other) {
  constexpr Ratio kUnknown{1, 1, 1};
  if (one.baseline == other.name || other.baseline == one.name) {
    return PairedRatio(one.Times(), other.Times()).value_or(kUnknown);
  }
  const Ratio a = EstimateMean(one.Times()).value_or(kUnknown);
  const Ratio b = EstimateMean(other.Times()).value_or(kUnknown);
  const double estimate = a.estimate / b.estimate;
  const double factor =
      std::exp(std::hypot(std::log(a.high / a.estimate), std::log(b.high / b.estimate)));
  return {estimate, estimate / factor, estimate * factor, std::min(a.pairs, b.pairs)};
}

constexpr std::array<std::string_view, 3> kReferences = {"", "files", "evaluator"};

std::string DescribeCheck(const Params& params) {
  const std::string_view reference = params.word(kCheckedAgainstParam);
  const char* const whose = reference == "files" ? "those in its folder" : "the evaluator's";
  const bool is_judged = params.Find(kUnjudgedParam) == nullptr;
  if (reference == kFirstRun)
    return is_judged ? "were checked only against its first run"
                     : "could not all be checked, since some are random or not finite";
  return is_judged ? fmt::format("agree with {}", whose)
                   : fmt::format("could not all be judged against {}", whose);
}

}  // namespace

Measured Where(const Measured& cases,
               std::initializer_list<std::pair<std::string_view, std::string_view>> words) {
  Measured kept = cases;
  for (const auto& word : words) {
    std::erase_if(
        kept, [&](const CaseResult* one) { return one->params.word(word.first) != word.second; });
  }
  return kept;
}

Measured Compared(const Measured& cases) {
  Measured kept = cases;
  std::erase_if(kept, [](const CaseResult* one) { return !one->speed; });
  return kept;
}

Measured SortedBy(Measured cases, std::string_view param) {
  // The results lie in one array, so their addresses break ties in planned order.
  std::ranges::sort(
      cases, {}, [&](const CaseResult* one) { return std::pair(one->params.integer(param), one); });
  return cases;
}

std::vector<Measured> GroupedBy(const Measured& cases, const std::vector<std::string>& params) {
  std::vector<Measured> groups;
  for (const CaseResult* one : cases) {
    const auto group = std::ranges::find_if(groups, [&](const Measured& candidate) {
      return std::ranges::all_of(params, [&](const std::string& name) {
        const Param* const a = one->params.FindNamed(name);
        const Param* const b = candidate.front()->params.FindNamed(name);
        return a != nullptr && b != nullptr ? *a == *b : a == b;
      });
    });
    (group == groups.end() ? groups.emplace_back() : *group).push_back(one);
  }
  return groups;
}

const CaseResult& BaselineOf(const Measured& cases, const CaseResult& result) {
  return **std::ranges::find(cases, result.baseline, &CaseResult::name);
}

double BytesPerSecond(const CaseResult& result) {
  return 1e9 * static_cast<double>(result.bytes_per_operation) / result.Time();
}

Finding Contrast(std::string_view subject, const CaseResult& result, std::string_view other,
                 const CaseResult& other_result) {
  const Ratio ratio = RatioOfTimes(result, other_result);
  const std::string time = FormatDuration(result.Time());
  const std::string other_time = FormatDuration(other_result.Time());
  return {IsClear(ratio) ? fmt::format("{} takes {}, {} as long as {} ({}).", subject, time,
                                       FormatTimes(ratio), other, other_time)
                         : fmt::format("{} takes {}, and {} {}: no clear difference, at {}.",
                                       subject, time, other, other_time, FormatTimes(ratio)),
          ratio};
}

Finding AsAnswer(Finding finding, std::string advice) {
  finding.is_answer = true;
  const bool could_be_large =
      finding.ratio && !IsClear(*finding.ratio) && finding.ratio->high > 4 * finding.ratio->low;
  finding.advice =
      could_be_large ? "That range is too wide to act on. Raise --repetitions." : std::move(advice);
  return finding;
}

Finding NothingCompared(std::string_view needs) {
  return {fmt::format("There is no comparison: that needs {}, and 2 repetitions at least.", needs)};
}

void SaveCheck(const engine::ResultCheck& check, const std::string& key, Calibration& calibration) {
  calibration[key] = std::ranges::find(kReferences, check.reference) - kReferences.begin();
  calibration[key + " doubts"] = check.doubts.substantial ? 2 : check.doubts.any() ? 1 : 0;
}

std::optional<engine::ResultCheck> LoadCheck(const std::string& key,
                                             const Calibration& calibration) {
  if (!calibration.contains(key)) return std::nullopt;
  const int64_t doubts = calibration.at(key + " doubts");
  return engine::ResultCheck{std::string(kReferences.at(calibration.at(key))),
                             {doubts > 0 ? "some results cannot be judged" : "", doubts > 1}};
}

Finding DescribeModuleRun(const CaseResult& result, std::string_view more) {
  const std::string module(result.params.word("module"));
  const std::vector<double> compiles = result.NoteByRepetition(kCompileNote);
  const std::optional<Ratio> time = result.TimeInterval();
  const std::string_view compiler = result.params.word("compiler");
  const int64_t devices = result.params.integer("devices");
  const std::string text = fmt::format(
      "{} runs in {}{}{}{}, and compiles in {}{}. {}Its inputs were {}, and its results {}.",
      module, FormatDuration(result.Time()),
      time ? fmt::format(" ({} to {})", FormatDuration(time->low), FormatDuration(time->high)) : "",
      devices > 1 ? fmt::format(" on {} devices", devices) : "",
      result.params.word("f32_products") == "tf32" ? " with TF32 products" : "",
      FormatDuration(Median(compiles)),
      compiler == "xla-dev"
          ? ""
          : fmt::format(" with {}{}", compiler.starts_with("jaxlib") ? "" : "the ", compiler),
      more, result.params.word(kInputsParam) == "random" ? "random" : "your files",
      DescribeCheck(result.params));
  return {text,
          time ? PairedRatio(compiles, result.Times()) : std::nullopt,
          {{"module", module}},
          /*is_answer=*/true};
}

std::optional<Finding> WarnIfNotFinite(const CaseResult& result) {
  const double share = result.params.Find(kNotFiniteParam)->number;
  if (share == 0) return std::nullopt;
  return Finding{.text = fmt::format(
                     "On these inputs, {} of {}'s outputs are infinite or NaN. A wrong result may "
                     "not show in those, and other data may run at another speed.",
                     FormatPercent(share), result.params.word("module")),
                 .is_answer = true,
                 .advice = "Give real inputs with --input."};
}

}  // namespace xla_dev::bench
