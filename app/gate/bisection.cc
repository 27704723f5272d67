#include "app/gate/bisection.h"

#include <filesystem>

#include <re2/re2.h>

#include "app/cli/console.h"
#include "app/cli/redact.h"
#include "app/gate/two_commits.h"
#include "reports/formats/text.h"
#include "reports/stats/statistics.h"
#include "scenarios/engine/program_file.h"
#include "scenarios/gate/bisect/follow_up.h"
#include "scenarios/gate/bisect/releases.h"
#include "scenarios/gate/build.h"
#include "scenarios/worker/environment.h"
#include "system/command_line.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::gate {
namespace {

namespace fs = std::filesystem;
using FoundStep = StepSearch::Step;

std::string AsOneCommand(std::vector<std::string> words) {
  std::ranges::transform(words, words.begin(), QuoteForShell);
  return Join(words, " ");
}

// Lists the steps in the report, and gives the search's own record of each slowdown.
std::vector<const FoundStep*> ListSteps(const StepSearch& search, BisectReport& report) {
  std::vector<const FoundStep*> slowdowns;
  for (const FoundStep& found : search.steps()) {
    std::vector<double> times;
    for (const Sample& sample : found.samples.base)
      times.push_back(Metric().Of(sample).value_or(0));
    const std::span between =
        std::span(report.versions).first(found.after).subspan(found.before + 1);
    const bool is_slower = found.verdict.ratio > 1;
    (is_slower ? report.steps : report.speedups)
        .push_back({found.samples.id.name,
                    report.versions[found.before],
                    report.versions[found.after],
                    {between.begin(), between.end()},
                    found.verdict.ratio.value_or(1),
                    found.verdict.low,
                    found.verdict.high,
                    Median(times),
                    std::ssize(times)});
    if (is_slower) slowdowns.push_back(&found);
  }
  return slowdowns;
}

absl::Status ExplainStep(StepSearch& search, const FoundStep& found, const SearchOptions& options,
                         VersionStep& step) {
  XLA_DEV_ASSIGN_OR_RETURN(
      const auto explanation,
      ExplainRegression(search.runner(found.before), search.runner(found.after), found.samples,
                        found.verdict, step.changed_files, options.timing.timeout));
  step.was_profiled = explanation.has_value();
  step.explanation = explanation.value_or(profile::Explanation());
  return absl::OkStatus();
}

// The command's Python, which each release's takes the place of.
std::vector<std::string>::iterator FindPython(std::vector<std::string>& words) {
  return std::ranges::find_if(words, [](const std::string& word) {
    return RE2::FullMatch(fs::path(word).filename().string(), R"(python[\d.]*)");
  });
}

class ReleaseBisection {
 public:
  ReleaseBisection(const BisectFlags& flags, SearchOptions options, Launcher& launcher,
                   BisectReport& report)
      : flags_(flags), options_(std::move(options)), launcher_(launcher), report_(report) {}

  absl::Status Run() {
    XLA_DEV_RETURN_IF_ERROR(ChooseCommand());
    XLA_DEV_ASSIGN_OR_RETURN(JaxReleases releases,
                             JaxReleases::Open(*FindPython(words_), flags_.pythons, launcher_));
    XLA_DEV_ASSIGN_OR_RETURN(report_.versions,
                             releases.List(flags_.releases.value_or(""), report_.warnings));
    std::ranges::for_each(report_.warnings, Warn);
    if (const std::string cost = releases.DescribeCost(report_.versions); !cost.empty())
      PrintError(Wrap("", cost));
    options_.prepare = [&](size_t version) -> absl::StatusOr<SideCommand> {
      const std::string& release = report_.versions[version];
      options_.observer("Preparing JAX " + release);
      XLA_DEV_ASSIGN_OR_RETURN(pythons_[release], releases.PythonOf(release));
      std::vector<std::string> words = words_;
      *FindPython(words) = pythons_[release];
      // The script's own children get the same release.
      return SideCommand{"JAX " + release,
                         AsOneCommand(words),
                         "",
                         {{"PATH", fs::path(pythons_[release]).parent_path().string() + ":" +
                                       VariableOrEmpty("PATH")}}};
    };
    AnnounceGate();
    StepSearch search(options_, launcher_, report_);
    const absl::Status status = search.Run();
    const std::vector<const FoundStep*> slowdowns = ListSteps(search, report_);
    XLA_DEV_RETURN_IF_ERROR(status);
    if (slowdowns.empty()) return absl::OkStatus();
    for (size_t i = 0; i < slowdowns.size(); ++i) {
      XLA_DEV_RETURN_IF_ERROR(ExplainStep(search, *slowdowns[i], options_, report_.steps[i]));
      XLA_DEV_RETURN_IF_ERROR(
          OnlyWarn("No flags were tried", FollowUp(search, *slowdowns[i], report_.steps[i])));
    }
    return OnlyWarn("No folder for a bug report was written", LeaveBugReport());
  }

 private:
  absl::Status ChooseCommand() {
    words_ = flags_.command;
    if (flags_.run) {
      XLA_DEV_ASSIGN_OR_RETURN(words_, SplitWords(*flags_.run));
    }
    if (flags_.program) {
      XLA_DEV_RETURN_IF_ERROR(engine::ProgramFile::Open(*flags_.program, {}).status());
      words_ = {PathOfThisTool(),
                "bench",
                "hlo",
                "--python",
                flags_.pythons.empty() ? "python3" : flags_.pythons.back(),
                "--program",
                *flags_.program};
      program_ = *flags_.program;
    }
    if (words_.front() == "pytest") words_.insert(words_.begin(), {"python3", "-m"});
    const auto python = FindPython(words_);
    // Any other way to start would choose its own environment, and every release would look the
    // same.
    const bool is_started_directly = python == words_.begin() || words_.front() == "env" ||
                                     words_.front() == PathOfThisTool() ||
                                     words_.front() == "taskset" || words_.front() == "numactl";
    if (python != words_.end() && is_started_directly) return absl::OkStatus();
    return InvalidArgument(
        "the command must begin with its Python, as in -- python step.py, so that each release's "
        "Python can take its place");
  }

  absl::Status OnlyWarn(const char* consequence, const absl::Status& status) {
    if (absl::IsCancelled(status)) return status;
    if (!status.ok())
      report_.warnings.push_back(fmt::format("{}: {}.", consequence, Message(status)));
    return absl::OkStatus();
  }

  // A script's heaviest program is saved under the earliest release, since later ones can read
  // that.
  absl::Status FollowUp(StepSearch& search, const FoundStep& found, VersionStep& step) {
    double slowdown = step.ratio;
    if (!flags_.program) {
      std::array<double, 2> on_device{};
      for (const size_t version : {found.before, found.after}) {
        const std::string folder = program_.empty() ? launcher_.PathOf("saved") : "";
        XLA_DEV_ASSIGN_OR_RETURN(const auto profiled, search.runner(version).Profile(
                                                          step.benchmark, {.save_folder = folder},
                                                          6, options_.timing.timeout));
        if (!profiled) return NotFound("the script could not be profiled");
        if (!profiled->saved.empty()) program_ = profiled->saved.front();
        on_device[version == found.after ? 1 : 0] =
            profiled->ledger.Total(profile::LossCause::kSlowOp);
      }
      const auto is_of_operations = [](const profile::Reason& one) {
        return one.cause == profile::LossCause::kSlowOp;
      };
      if (std::ranges::none_of(step.explanation, is_of_operations)) return absl::OkStatus();
      slowdown = on_device[1] / on_device[0];
    }
    if (program_.empty()) return NotFound("the script ran no jitted function");
    options_.observer("Trying XLA's flags on JAX " + step.after);
    // Three quarters of the way back counts, since both ratios are measured.
    return TryKnownFlags(program_, pythons_.at(step.after), std::pow(slowdown, 0.75), launcher_,
                         step);
  }

  absl::Status LeaveBugReport() {
    if (program_.empty()) return NotFound("the script ran no jitted function");
    // The command may name the user's files, and a reason may quote a static argument.
    BisectReport shareable{
        .versions = report_.versions, .tried = report_.tried, .steps = report_.steps};
    for (VersionStep& step : shareable.steps) {
      step.benchmark = flags_.program ? "The program" : "The script that runs this program";
      std::erase_if(step.explanation, [](const profile::Reason& one) {
        return one.cause == profile::LossCause::kRecompile;
      });
    }
    const std::string folder =
        flags_.save.value_or("xla-dev-bug-report-" + TimeStamp(report_.context.date));
    const std::string machine =
        fmt::format("\nMeasured on {}.\n", FactText(report_.context.host, "cpu"));
    XLA_DEV_RETURN_IF_ERROR(
        WriteBugReport(folder, program_, pythons_.at(report_.steps.front().before),
                       Redact(RenderMarkdown({{MakeDocument(shareable)}}) + machine)));
    report_.bug_report = folder;
    return absl::OkStatus();
  }

  const BisectFlags& flags_;
  SearchOptions options_;
  Launcher& launcher_;
  BisectReport& report_;
  std::vector<std::string> words_;
  std::map<std::string, std::string> pythons_;  // By release.
  std::string program_;                         // The user's, or the script's heaviest.
};

// The commits of "OLD..NEW", both included. A merged branch counts as its merge.
absl::StatusOr<std::vector<std::string>> ListCommits(const Git& git, const std::string& range,
                                                     std::vector<std::string>& warnings) {
  std::string first;
  std::string last;
  if (!RE2::FullMatch(range, R"((.*[^.])\.\.([^.].*|))", &first, &last))
    return InvalidArgument("--commits takes two commits, as in v1.4..main, and not {}",
                           Quote(range));
  const std::vector<std::string> names = {first, last.empty() ? "HEAD" : last};
  XLA_DEV_ASSIGN_OR_RETURN(const std::vector<std::string> ends, git.Resolve(names));
  for (size_t i = 0; i < ends.size(); ++i) {
    if (ends[i].empty())
      return InvalidArgument("this repository has no branch, tag or commit {}{}", Quote(names[i]),
                             git.IsShallow() ? std::string(". ") + kHowToDeepen : "");
  }
  if (ends[0] == ends[1] || !git.Run({"merge-base", "--is-ancestor", ends[0], ends[1]}).ok())
    return InvalidArgument("--commits {} is backwards or empty: {} must be an ancestor of {}",
                           Quote(range), Quote(names[0]), Quote(names[1]));
  XLA_DEV_ASSIGN_OR_RETURN(
      const std::string later,
      git.Run({"rev-list", "--first-parent", "--reverse", ends[0] + ".." + ends[1]}));
  std::vector<std::string> commits = Split(later, '\n');
  // If OLD lies on a branch that was merged, the main line's commits before that merge lack it.
  const auto has_old = std::ranges::partition_point(commits, [&](const std::string& one) {
    return !git.Run({"merge-base", "--is-ancestor", ends[0], one}).ok();
  });
  if (has_old != commits.begin())
    warnings.push_back(fmt::format(
        "{} is on a branch that {} merged, so {} of the main line were tested only as part of that "
        "merge. To search those, give --commits {}^..{}.",
        Quote(names[0]), ShortCommit(*has_old), FormatCount(has_old - commits.begin(), "commit"),
        ShortCommit(commits.front()), ShortCommit(*has_old)));
  commits.insert(commits.erase(commits.begin(), has_old), ends[0]);
  return commits;
}

class CommitBisection {
 public:
  CommitBisection(const BisectFlags& flags, SearchOptions options, BisectReport& report)
      : flags_(flags),
        options_(std::move(options)),
        report_(report),
        run_(flags.run.value_or(AsOneCommand(flags.command))) {}

  absl::Status Run() {
    const Git git(".");
    XLA_DEV_ASSIGN_OR_RETURN(report_.versions,
                             ListCommits(git, flags_.commits.value_or(""), report_.warnings));
    XLA_DEV_RETURN_IF_ERROR(PrepareEnds());
    options_.prepare = std::bind_front(&CommitBisection::Prepare, this);
    XLA_DEV_ASSIGN_OR_RETURN(Launcher launcher, Launcher::Create(/*budget=*/0));
    StepSearch search(options_, launcher, report_);
    const absl::Status status = search.Run();
    const std::vector<const FoundStep*> slowdowns = ListSteps(search, report_);
    XLA_DEV_RETURN_IF_ERROR(status);
    for (size_t i = 0; i < slowdowns.size(); ++i) {
      VersionStep& step = report_.steps[i];
      step.summary =
          git.Run({"log", "-1", "--no-show-signature", "--format=%s", step.after}).value_or("");
      XLA_DEV_ASSIGN_OR_RETURN(
          step.changed_files,
          ends_->checkouts().users_tree().List({"diff", "--name-only", step.before, step.after}));
      XLA_DEV_RETURN_IF_ERROR(ExplainStep(search, *slowdowns[i], options_, step));
      ends_->checkouts().NameFromRoot(step.explanation);
    }
    return absl::OkStatus();
  }

 private:
  // The outermost commits that build must pass the gate's proof that each runs its own code.
  absl::Status PrepareEnds() {
    constexpr size_t kMostFailedBuilds = 6;
    for (size_t first = 0, last = report_.versions.size() - 1;;) {
      GateOptions gate{.harness = options_.harness,
                       .may_share = flags_.may_share,
                       .filter = options_.filter,
                       .timing = options_.timing,
                       .only_proves_own_code = true};
      XLA_DEV_ASSIGN_OR_RETURN(Policy policy, Policy::Create({}));
      gate.written_policy = policy;
      ends_.emplace();
      absl::Status status = ends_->Prepare({.base_ref = report_.versions[first],
                                            .new_commit = report_.versions[last],
                                            .build = flags_.build,
                                            .runs = {run_}},
                                           gate, policy);
      if (status.ok()) {
        prepared_.emplace(first, gate.programs[0].base);
        prepared_.emplace(last, gate.programs[0].candidate);
        std::ranges::copy(gate.warnings, std::back_inserter(report_.warnings));
        const auto ignore = [](auto&&...) {};
        return GatherPairs(gate, policy, {ignore, ignore, ignore}).status();
      }
      XLA_DEV_RETURN_IF_ERROR(CheckDisk());
      if (!absl::IsAborted(status) || last - first == 1 || prepared_.size() == kMostFailedBuilds)
        return status;
      prepared_.emplace(ends_->has_built_base() ? last-- : first++, Aborted("it does not build"));
    }
  }

  // A build that fails for want of room says nothing of its commit.
  static absl::Status CheckDisk() {
    std::error_code ignored;
    return CheckRoom(fs::temp_directory_path(ignored), 16 * kMiB);
  }

  absl::StatusOr<SideCommand> Prepare(size_t version) {
    if (prepared_.contains(version)) return prepared_.at(version);
    const std::string name = ShortCommit(report_.versions[version]);
    const absl::StatusOr<std::string> folder = ends_->checkouts().Add(report_.versions[version]);
    absl::Status status = folder.status();
    if (status.ok() && flags_.build) {
      options_.observer("Building " + name);
      status = Build({name, *flags_.build, *folder}).status();
    }
    if (status.ok()) return SideCommand{name, run_, *folder};
    XLA_DEV_RETURN_IF_ERROR(CheckDisk());
    return absl::IsAborted(status) && folder.ok() ? Aborted("it does not build") : status;
  }

  const BisectFlags& flags_;
  SearchOptions options_;
  BisectReport& report_;
  const std::string run_;
  std::optional<TwoCommits> ends_;
  std::map<size_t, absl::StatusOr<SideCommand>> prepared_;
};

}  // namespace

absl::Status BisectReleases(const BisectFlags& flags, SearchOptions options, BisectReport& report) {
  XLA_DEV_ASSIGN_OR_RETURN(Launcher launcher, Launcher::Create(/*budget=*/0));
  return ReleaseBisection(flags, std::move(options), launcher, report).Run();
}

absl::Status BisectCommits(const BisectFlags& flags, SearchOptions options, BisectReport& report) {
  return CommitBisection(flags, std::move(options), report).Run();
}

}  // namespace xla_dev::gate
