#include "app/cli/commit_order.h"
#include "app/cli/console.h"
#include "app/cli/publish.h"
#include "app/commands.h"
#include "app/gate/judging.h"
#include "reports/gate/history/history_report.h"
#include "scenarios/worker/environment.h"
#include "system/git.h"
#include "system/stop_signal.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"

namespace xla_dev::gate {
namespace {

constexpr const char* kHistoryExamples = R"(Examples:
  xla-dev history nightly/ --out history.html --out history.json
      Finds the steps in each benchmark's series, and names the first slow commit.
  xla-dev history nightly/ --policy policy.json
      Passes the steps that a rule accepts: {"rules": [{"match": "^BM_zip", "accept": true, "commit": "9dafd68"}]}

It reads xla-dev bench, Google Benchmark, pytest-benchmark, hyperfine and NVBench. A run's commit and date are
its file's own, or else in its name, as in 2026-12-25-9dafd68.json.
It exits with 1 for a step up that still holds, and with 3 if the newest run looks like one.)";

struct HistoryFlags {
  std::vector<std::string> folders;
  std::optional<std::string> repository;
  bool by_date = false;
  JudgingOptions judging;
};

absl::Status RankRuns(const HistoryFlags& flags, NightlyRuns& nightly) {
  std::vector<std::string> commits;
  for (const history::Run& run : nightly.runs) commits.push_back(run.commit);
  const absl::StatusOr<CommitOrder> order = AskGitForOrder(
      commits, flags.repository ? std::vector{*flags.repository}
                                : std::vector<std::string>{".", flags.folders.front()});
  if (!order.ok()) return InvalidArgument("{}; or give --by-date", Message(order.status()));
  if (flags.repository && order->ranks.empty() && order->warning.empty()) {
    const absl::Status opened = Git(*flags.repository).Run({"rev-parse"}).status();
    return InvalidArgument("--repository {}: {}", Quote(*flags.repository),
                           opened.ok() ? "it has none of the runs' commits" : Message(opened));
  }
  if (!order->warning.empty()) nightly.warnings.push_back(order->warning);
  for (history::Run& run : nightly.runs) {
    if (!order->ranks.empty()) run.rank = order->ranks.at(run.commit);
  }
  return absl::OkStatus();
}

absl::StatusOr<int> RunHistory(const HistoryFlags& flags) {
  ReleaseStopSignals();
  const JudgingOptions& options = flags.judging;
  if (flags.by_date && flags.repository)
    return InvalidArgument("give --by-date or --repository, not both");
  XLA_DEV_ASSIGN_OR_RETURN(const Filter filter, Filter::Compile(options.filter));
  XLA_DEV_ASSIGN_OR_RETURN(const Policy policy, MakePolicy(options));
  XLA_DEV_ASSIGN_OR_RETURN(const Outputs outputs,
                           ChooseComparisonOutputs("history", options, flags.folders));
  XLA_DEV_ASSIGN_OR_RETURN(NightlyRuns nightly, ReadNightlyRuns(flags.folders, policy, filter));
  XLA_DEV_RETURN_IF_ERROR(outputs.Check(nightly.files));
  if (!flags.by_date) XLA_DEV_RETURN_IF_ERROR(RankRuns(flags, nightly));

  XLA_DEV_ASSIGN_OR_RETURN(HistoryReport judged, JudgeHistory(std::move(nightly)));
  judged.strict = options.strict;
  judged.context = DescribeEnvironment(ReadHostResources());
  judged.context.command = options.command_line;
  judged.context.complete = true;
  const AnyReport any{std::move(judged)};
  const auto& report = std::get<HistoryReport>(any.body);
  const bool written = Publish(any, outputs, [&](Format /*json*/) { return RenderJson(report); });
  const bool is_excused =
      report.verdict() == Verdict::kInconclusive && !report.HasSuspect() && !report.strict;
  return ExitCodeOf(is_excused ? Verdict::kPass : report.verdict(), written);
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
                  {"--by-date", "", &flags->by_date,
                   "Order the runs by their dates, and do not ask git"},
                  OutFlag(flags->judging.outs),
              }),
          kHistoryExamples, [flags] { return RunHistory(*flags); }};
}

}  // namespace xla_dev::gate
