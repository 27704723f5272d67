#include "scenarios/gate/bisect/search.h"

#include <algorithm>
#include <cmath>

#include "reports/gate/decide.h"
#include "reports/model/lists.h"
#include "reports/stats/statistics.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"

namespace xla_dev::gate {
namespace {

using Step = StepSearch::Step;

bool HasChanged(const Step& step) {
  return step.verdict.result == BenchmarkVerdict::Result::kRegressed ||
         step.verdict.result == BenchmarkVerdict::Result::kImproved;
}

double LogRatioOf(const Step& step) { return std::log(step.verdict.ratio.value_or(1)); }

BenchmarkCosts CostsOf(const Step& step) {
  const Metric& metric = step.verdict.metric;
  BenchmarkCosts costs;
  for (const Sample& one : step.samples.base)
    costs.base.push_back(ProcessCost::Of(one, metric, *metric.Of(one)));
  for (const Sample& one : step.samples.candidate)
    costs.candidate.push_back(ProcessCost::Of(one, metric, *metric.Of(one)));
  return costs;
}

// The log of the ratio of the two sides' faster processes. Other work on the machine only ever adds
// time, so this steers well on few pairs. It never judges.
double ShiftOfFasterRuns(const BenchmarkCosts& costs) {
  const auto faster = [](const Costs& side) {
    std::vector<double> logs = Column(side, &ProcessCost::median);
    std::ranges::sort(logs);
    return logs[(logs.size() - 1) / 4];
  };
  return faster(costs.candidate) - faster(costs.base);
}

// Empty if the sample has a time.
std::string WhyNoTime(const Sample& sample) {
  if (!sample.measured()) return sample.message.empty() ? NameOf(sample.state) : sample.message;
  return Message(Metric().Of(sample).status());
}

}  // namespace

StepSearch::StepSearch(SearchOptions options, Launcher& launcher, BisectReport& report)
    : options_(std::move(options)),
      launcher_(launcher),
      report_(report),
      versions_(report.versions.size()) {}

void StepSearch::Skip(size_t version, const std::string& reason) {
  const std::string& name = report_.versions[version];
  if (std::ranges::count(report_.skipped, name, &SkippedVersion::version) > 0) return;
  report_.skipped.push_back({name, reason});
  options_.observer(fmt::format("Skipping {}: {}", Name(version), reason));
}

// The first run also fills the caches, so no pair uses its times.
absl::Status StepSearch::Try(size_t version) {
  Version& one = versions_[version];
  if (std::exchange(one.was_tried, true)) return absl::OkStatus();
  report_.tried.push_back(report_.versions[version]);
  const absl::StatusOr<SideCommand> command = options_.prepare(version);
  if (!absl::IsAborted(command.status())) XLA_DEV_RETURN_IF_ERROR(command.status());
  auto source = !command.ok()
                    ? command.status()
                    : OpenSource(options_.harness, *command, options_.command_name, launcher_,
                                 options_.timing.timeout, /*may_be_broken=*/true);
  absl::Status status = source.status();
  if (source.ok()) {
    Runner& runner = one.runner.emplace(report_.versions[version], *std::move(source), one.side);
    std::vector<std::string> names = runner.names();
    std::erase_if(names, [&](const std::string& name) { return !options_.filter.Keeps(name); });
    if (names.empty()) status = NotFound("--filter matches none of its benchmarks");
    for (Names rest = names; !rest.empty() && status.ok();
         rest = rest.subspan(runner.MostThatFit(rest))) {
      const absl::StatusOr<Samples> samples =
          runner.Measure(rest.first(runner.MostThatFit(rest)), options_.timing);
      status = samples.status();
      for (const auto& [id, sample] : samples.value_or(Samples())) {
        if (WhyNoTime(sample).empty()) one.measured.insert(id.name);
        if (sample.state >= Sample::State::kFailed) Skip(version, WhyNoTime(sample));
      }
    }
  }
  if (absl::IsCancelled(status)) return status;
  if (one.measured.empty()) Skip(version, status.ok() ? "it measured nothing" : Message(status));
  return absl::OkStatus();
}

absl::StatusOr<size_t> StepSearch::FindEnd(size_t outermost, int direction) {
  // A command that works nowhere should not cost a build of every version.
  constexpr int kMostTried = 6;
  size_t version = outermost;
  for (int tried = 0; tried < kMostTried && version < versions_.size();
       ++tried, version += direction) {
    XLA_DEV_RETURN_IF_ERROR(Try(version));
    if (!versions_[version].measured.empty()) return version;
  }
  return InvalidArgument("nothing can be measured at that end of the range. {}: {}",
                         report_.skipped.back().version, report_.skipped.back().reason);
}

absl::StatusOr<std::optional<size_t>> StepSearch::FindMiddle(size_t before, size_t after,
                                                             const std::string& name) {
  std::vector<size_t> between;
  for (size_t version = before + 1; version < after; ++version) between.push_back(version);
  std::ranges::stable_sort(between, {},
                           [&](size_t one) { return std::max(one - before, after - one); });
  for (const size_t version : between) {
    XLA_DEV_RETURN_IF_ERROR(Try(version));
    if (versions_[version].measured.contains(name)) return version;
  }
  return std::nullopt;
}

absl::Status StepSearch::AddPair(size_t before, size_t after, std::span<Step* const> steps) {
  std::vector<std::string> names;
  for (const Step* step : steps) names.push_back(step->samples.id.name);
  std::array order = {before, after};
  std::ranges::shuffle(order, random_);
  for (const size_t version : order) {
    Samples all;
    for (Names rest = names; !rest.empty();
         rest = rest.subspan(runner(version).MostThatFit(rest))) {
      XLA_DEV_ASSIGN_OR_RETURN(
          Samples some,
          runner(version).Measure(rest.first(runner(version).MostThatFit(rest)), options_.timing));
      std::ranges::move(some, std::back_inserter(all));
    }
    for (Step* step : steps) {
      const auto found = std::ranges::find(all, step->samples.id, &Samples::value_type::first);
      const Sample sample = found == all.end() ? Sample{Sample::State::kAbsent} : found->second;
      (version == before ? step->samples.base : step->samples.candidate).push_back(sample);
      if (WhyNoTime(sample).empty()) continue;
      versions_[version].measured.erase(step->samples.id.name);
      Skip(version, "it ran at first, and then failed: " + WhyNoTime(sample));
      return Aborted("{} failed", Name(version));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Step>> StepSearch::Compare(size_t before, size_t after,
                                                      const std::vector<std::string>& names) {
  options_.observer(fmt::format("Comparing {} with {}", Name(after), Name(before)));
  std::vector<Step> steps;
  for (const std::string& name : names)
    steps.push_back({before, after, {{name}}, {.threshold = options_.threshold}});
  std::vector<Step*> open;
  for (Step& step : steps) open.push_back(&step);
  for (int pairs = 0; !open.empty(); ++pairs) {
    if (pairs > 0 && pairs % 10 == 0)
      options_.observer(fmt::format("  {} pairs have not settled it", pairs));
    XLA_DEV_RETURN_IF_ERROR(AddPair(before, after, open));
    std::erase_if(open, [&](Step* step) {
      return DecideForSearch(CostsOf(*step), names.size(), step->verdict);
    });
  }
  for (Step& step : steps) {
    const auto work_of = [&](const Sample& sample) {
      Work work = Work::Of(step.samples.id, sample, step.verdict.metric.figure);
      work.compiler.reset();  // Another compiler is what a range of releases is about.
      return work;
    };
    if (const auto why =
            work_of(step.samples.base[0]).WhyDifferent(work_of(step.samples.candidate[0])))
      step.verdict.Suspect(*why);
    if (step.verdict.suspect) {
      AddOnce(report_.problems, fmt::format("{} from {} to {}: {}.", step.samples.id.name,
                                            Name(before), Name(after), step.verdict.message));
    }
  }
  return steps;
}

absl::StatusOr<double> StepSearch::Estimate(size_t before, size_t after, const std::string& name,
                                            double cut) {
  constexpr size_t kFewestPairs = 3;
  constexpr size_t kMostPairs = 12;
  constexpr double kScatter = 0.03;  // Of one undisturbed process.
  Step step{before, after, {{name}}};
  std::vector<double> logs;
  while (true) {
    XLA_DEV_RETURN_IF_ERROR(AddPair(before, after, std::array{&step}));
    const BenchmarkCosts costs = CostsOf(step);
    logs.push_back(costs.candidate.back().median - costs.base.back().median);
    const double shift = ShiftOfFasterRuns(costs);
    const double margin = 2 * kScatter / std::sqrt(static_cast<double>(logs.size()));
    const auto agreeing = std::ranges::count_if(
        logs, [&](double log) { return shift > cut ? log > cut + margin : log < cut - margin; });
    const size_t lead = std::max<ptrdiff_t>(2 * agreeing - std::ssize(logs), 0);
    if (logs.size() == kMostPairs || (lead >= kFewestPairs && std::abs(shift - cut) > margin))
      return shift;
  }
}

void StepSearch::Keep(const Step& step) {
  steps_.push_back(step);
  options_.observer(fmt::format("Found: {} takes {:.2f}× as long in {} as in {}",
                                step.samples.id.name, step.verdict.ratio.value_or(1),
                                Name(step.after), Name(step.before)));
}

absl::Status StepSearch::SearchWithin(const Step& range) {
  if (!HasChanged(range)) return absl::OkStatus();
  const std::string& name = range.samples.id.name;
  size_t before = range.before;
  size_t after = range.after;
  const double of_faster_runs = ShiftOfFasterRuns(CostsOf(range));
  double change = of_faster_runs / LogRatioOf(range) > 0.5 ? of_faster_runs : LogRatioOf(range);
  while (true) {
    XLA_DEV_ASSIGN_OR_RETURN(const std::optional<size_t> middle, FindMiddle(before, after, name));
    if (!middle) break;
    XLA_DEV_ASSIGN_OR_RETURN(const double first_half, Estimate(before, *middle, name, change / 2));
    const bool is_in_first_half = (first_half > change / 2) == (change > 0);
    (is_in_first_half ? after : before) = *middle;
    change = is_in_first_half ? first_half : change - first_half;
  }
  if (before == range.before && after == range.after) {
    Keep(range);
    return absl::OkStatus();
  }
  XLA_DEV_ASSIGN_OR_RETURN(const std::vector<Step> neighbours, Compare(before, after, {name}));
  if (HasChanged(neighbours[0])) Keep(neighbours[0]);
  double unexplained =
      LogRatioOf(range) - (HasChanged(neighbours[0]) ? LogRatioOf(neighbours[0]) : 0);
  for (const auto& [from, to] : {std::pair(range.before, before), std::pair(after, range.after)}) {
    if (from == to || std::abs(unexplained) < range.verdict.Notable()) continue;
    // What is left after a step is often noise, which the gate's rules take many pairs to dismiss.
    if (HasChanged(neighbours[0])) {
      const double least = std::copysign(range.verdict.Notable(), unexplained);
      XLA_DEV_ASSIGN_OR_RETURN(const double rest, Estimate(from, to, name, least));
      if (std::abs(rest) < std::abs(least)) continue;
    }
    XLA_DEV_ASSIGN_OR_RETURN(const std::vector<Step> side, Compare(from, to, {name}));
    XLA_DEV_RETURN_IF_ERROR(SearchWithin(side[0]));
    if (HasChanged(side[0])) unexplained -= LogRatioOf(side[0]);
  }
  return absl::OkStatus();
}

absl::Status StepSearch::SearchBenchmark(const Step& whole, bool may_probe_middle) {
  const std::string& name = whole.samples.id.name;
  if (HasChanged(whole) || !may_probe_middle) return SearchWithin(whole);
  // A speed-up may have hidden a slowdown of the same size.
  XLA_DEV_ASSIGN_OR_RETURN(const std::optional<size_t> middle,
                           FindMiddle(whole.before, whole.after, name));
  if (!middle) return absl::OkStatus();
  for (const auto& [from, to] :
       {std::pair(whole.before, *middle), std::pair(*middle, whole.after)}) {
    XLA_DEV_ASSIGN_OR_RETURN(const std::vector<Step> half, Compare(from, to, {name}));
    if (!HasChanged(half[0])) break;
    XLA_DEV_RETURN_IF_ERROR(SearchWithin(half[0]));
  }
  return absl::OkStatus();
}

absl::Status StepSearch::Run() {
  XLA_DEV_ASSIGN_OR_RETURN(const size_t first, FindEnd(0, 1));
  XLA_DEV_ASSIGN_OR_RETURN(const size_t last, FindEnd(versions_.size() - 1, -1));
  std::vector<std::string> names;
  std::ranges::set_intersection(versions_[first].measured, versions_[last].measured,
                                std::back_inserter(names));
  if (first >= last || names.empty()) {
    return InvalidArgument("no benchmark runs at both ends of the range{}",
                           report_.skipped.empty() ? ""
                                                   : ". " + report_.skipped[0].version + ": " +
                                                         report_.skipped[0].reason);
  }
  if (first > 0 || last + 1 < versions_.size())
    report_.problems.push_back(
        fmt::format("Only the part from {} to {} could be measured.", Name(first), Name(last)));
  for (const std::string& name : versions_[first].measured) {
    if (!versions_[last].measured.contains(name))
      report_.problems.push_back(fmt::format("{} does not run in {}.", name, Name(last)));
  }
  const absl::StatusOr<std::vector<Step>> ends = Compare(first, last, names);
  if (absl::IsAborted(ends.status())) return Run();
  XLA_DEV_RETURN_IF_ERROR(ends.status());
  for (const Step& whole : *ends) {
    const std::string& name = whole.samples.id.name;
    const size_t known = steps_.size();
    const auto has_ends = [&] {
      return versions_[first].measured.contains(name) && versions_[last].measured.contains(name);
    };
    absl::Status status;
    do {  // Each failure takes one version out, so this ends.
      steps_.erase(steps_.begin() + static_cast<ptrdiff_t>(known), steps_.end());
      status = SearchBenchmark(whole, /*may_probe_middle=*/std::ranges::none_of(*ends, HasChanged));
    } while (absl::IsAborted(status) && has_ends());
    if (!absl::IsAborted(status)) XLA_DEV_RETURN_IF_ERROR(status);
    const bool is_placed = std::ranges::any_of(std::span(steps_).subspan(known),
                                               [](const Step& one) { return LogRatioOf(one) > 0; });
    if (status.ok() && (is_placed || whole.verdict.result != BenchmarkVerdict::Result::kRegressed))
      continue;
    report_.problems.push_back(
        fmt::format("{} takes {:.2f}× as long in {} as in {}, but {}.", name,
                    whole.verdict.ratio.value_or(1), Name(last), Name(first),
                    status.ok() ? "no single version is slower than the one before it by the "
                                  "threshold. A lower --threshold may find smaller slowdowns"
                                : Message(status)));
  }
  std::ranges::stable_sort(steps_, {}, &Step::after);
  return absl::OkStatus();
}

}  // namespace xla_dev::gate
