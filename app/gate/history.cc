#include "reports/history/history.h"

#include <filesystem>

#include <absl/strings/str_replace.h>

#include "app/cli/commit_order.h"
#include "app/cli/console.h"
#include "app/cli/outputs.h"
#include "app/cli/redact.h"
#include "app/commands.h"
#include "app/gate/judging.h"
#include "scenarios/worker/environment.h"
#include "system/git.h"
#include "system/output_file.h"
#include "system/stop_signal.h"
#include "system/text_file.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::gate {
namespace {

using history::HistoryReport;

constexpr const char* kHistoryExamples = R"(Examples:
  xla-dev history nightly/ --out history.html --out history.json
      Finds where each benchmark became slower, and names the first slow commit.
  xla-dev history nightly/ --policy policy.json --accept
      Accepts the present slowdowns. With that policy, the next night passes unless it brings another.
  xla-dev history dev/bench/data.js
      Judges what github-action-benchmark has collected.

It also reads xla-dev bench, Google Benchmark, pytest-benchmark, asv, hyperfine and NVBench. A run's commit and date
are its file's own, or else in its name, as in 2026-12-25-9dafd68.json.
It exits with 1 for a slowdown that is still present, and with 3 for one that is too recent to judge or may come from the machine.)";

struct HistoryFlags {
  std::vector<std::string> folders;
  std::optional<std::string> repository;
  bool by_date = false;
  bool accepts = false;
  JudgingOptions judging;
};

absl::StatusOr<history::KnownCommits> AskGit(const HistoryFlags& flags, const history::RunSet& runs,
                                             std::vector<std::string>& warnings) {
  if (flags.by_date) return history::KnownCommits();
  std::vector<std::string> commits;
  for (const history::Run& run : runs.runs) commits.push_back(run.commit);
  absl::StatusOr<CommitOrder> order = AskGitForOrder(
      commits, flags.repository ? std::vector{*flags.repository}
                                : std::vector<std::string>{".", flags.folders.front()});
  if (!order.ok()) return InvalidArgument("{}; or give --by-date", Message(order.status()));
  if (flags.repository && order->commits.empty() && order->warning.empty()) {
    const absl::Status opened = Git(*flags.repository).Run({"rev-parse"}).status();
    return InvalidArgument("--repository {}: {}", Quote(*flags.repository),
                           opened.ok() ? "it has none of the runs' commits" : Message(opened));
  }
  if (!order->warning.empty()) warnings.push_back(order->warning);
  return std::move(order->commits);
}

// The policy is meant to be committed, so a wildcard stands for what a report would not show.
std::string PatternWithoutSecrets(const std::string& name) {
  const std::string shown = Redact(name);
  std::string pattern = "^" + EscapePattern(shown) + "$";
  if (shown != name) absl::StrReplaceAll({{EscapePattern(kMask), ".*"}, {"~", ".*"}}, &pattern);
  return pattern;
}

// Adds a rule for each present step to the policy file, and applies them.
absl::Status AcceptPresentSteps(const std::string& file, history::History& history) {
  const std::vector<std::string> rules = RulesToAccept(history, PatternWithoutSecrets);
  std::error_code ignored;
  const bool exists = std::filesystem::exists(file, ignored);
  XLA_DEV_ASSIGN_OR_RETURN(std::string text,
                           exists ? ReadText(file, kLargestSettingsFile) : "{}\n");
  if (!rules.empty()) {
    XLA_DEV_ASSIGN_OR_RETURN(text, WithRules(text, rules));
  }
  if (std::ssize(text) > kLargestSettingsFile)
    return InvalidArgument("{} would grow past its limit, {}; remove old runs and their rules",
                           Quote(file), FormatBytes(kLargestSettingsFile));
  XLA_DEV_RETURN_IF_ERROR(Policy::Create({.file = text}).status());
  if (!rules.empty() || !exists) XLA_DEV_RETURN_IF_ERROR(ReplaceFile(file, text));
  PrintError(
      fmt::format("Accepted {} in {}\n", FormatCount(rules.size(), "step"), Printable(file)));
  XLA_DEV_ASSIGN_OR_RETURN(const Policy added,
                           Policy::Create({.file = R"({"rules": [)" + Join(rules, ",") + "]}"}));
  AcceptIntendedSteps(history, added);
  return absl::OkStatus();
}

absl::StatusOr<int> RunHistory(const HistoryFlags& flags) {
  ReleaseStopSignals();
  JudgingOptions options = flags.judging;
  XLA_DEV_ASSIGN_OR_RETURN(const Outputs outputs,
                           ChooseComparisonOutputs(kHistoryKind, options, flags.folders));
  std::error_code ignored;
  if (flags.accepts && !std::filesystem::exists(*options.policy, ignored)) options.policy.reset();
  XLA_DEV_ASSIGN_OR_RETURN(const Filter filter, Filter::Compile(options.filter));
  XLA_DEV_ASSIGN_OR_RETURN(const Policy policy, MakePolicy(options));

  constexpr size_t kMostFiles = 100'000;
  history::RunSet runs(policy, filter);
  XLA_DEV_ASSIGN_OR_RETURN(
      RunFiles files,
      ForEachRun(flags.folders, kMostFiles, [&](const StoredRun& run) { runs.Add(run); }));
  // The policy may be kept beside the runs.
  std::erase_if(files.damaged, [&](const RunFiles::Damaged& file) {
    return options.policy && std::filesystem::equivalent(file.path, *options.policy, ignored);
  });
  XLA_DEV_RETURN_IF_ERROR(outputs.Check(files.paths));
  XLA_DEV_ASSIGN_OR_RETURN(const history::KnownCommits commits,
                           AskGit(flags, runs, files.warnings));
  XLA_DEV_ASSIGN_OR_RETURN(HistoryReport judged, JudgeHistory(runs, files, commits, policy));
  if (flags.accepts)
    XLA_DEV_RETURN_IF_ERROR(AcceptPresentSteps(*flags.judging.policy, judged.history));
  judged.strict = options.strict;
  judged.context = DescribeRun(kHistoryKind, options.command_line);
  return Publish({std::move(judged)}, outputs);
}

}  // namespace

Command HistoryCommand(const Arguments& arguments) {
  const auto flags =
      std::make_shared<HistoryFlags>(HistoryFlags{.judging = {.command_line = arguments}});
  return {"history", "Name the commits at which benchmarks became slower",
          WithJudgingFlags(
              flags->judging,
              {
                  {"folders", "PATH", &flags->folders, "Folders of runs, such as a nightly job's",
                   /*required=*/true},
                  {"--repository", "FOLDER", &flags->repository,
                   "The git repository that orders the commits (default: the one that this folder, "
                   "or the runs, are in)"},
                  Flag{"--by-date", "", &flags->by_date,
                       "Order the runs by their dates, and do not ask git"}
                      .Excluding({"--repository"}),
                  Flag{"--accept", "", &flags->accepts,
                       "Accept every present slowdown in the file of --policy, so that only later "
                       "ones fail"}
                      .Needing("--policy"),
                  OutFlag(flags->judging.outs),
              }),
          kHistoryExamples, [flags] { return RunHistory(*flags); }};
}

}  // namespace xla_dev::gate
