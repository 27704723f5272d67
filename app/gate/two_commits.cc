#include "app/gate/two_commits.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "app/cli/console.h"
#include "reports/model/document.h"
#include "scenarios/gate/build.h"
#include "scenarios/gate/own_code.h"
#include "system/command_line.h"
#include "xla_dev/base/files.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::gate {

TwoCommits::~TwoCommits() {
  if (!checkouts_) return;
  std::vector<std::string> commands = request_.runs;
  commands.push_back(request_.build.value_or(""));
  const std::vector<std::string> changed = PointInstallsAtUsersTree(*checkouts_, commands);
  if (changed.empty()) return;
  Warn(fmt::format(
      "The commands installed a checkout into your own environment: {}. Those files now point at "
      "your tree, but what was copied or compiled may be the checkout's, so install your project "
      "again.",
      NameFirstFew(changed)));
}

absl::Status TwoCommits::Prepare(Request request, GateOptions& options, Policy& policy) {
  request_ = std::move(request);
  auto made = Checkouts::Create(request_.base_ref, request_.new_commit);
  XLA_DEV_RETURN_IF_ERROR(Annotate(made.status(), "--base-ref"));
  checkouts_ = *std::move(made);
  options.checkouts = checkouts_.get();
  options.sides = checkouts_->sides();
  options.sides.base.source = options.sides.candidate.source = Join(request_.runs, "; ");
  for (const std::string& run : request_.runs)
    options.programs.push_back(checkouts_->CommandsFor(run));
  if (request_.policy_file)
    XLA_DEV_RETURN_IF_ERROR(TakeBasesPolicy(*request_.policy_file, policy, options.warnings));
  if (request_.new_commit.empty()) NameUntrackedFiles(options.warnings);
  NameEditedBenchmarks(options.harness, options.warnings);
  return request_.build ? BuildSides(*request_.build, options) : absl::OkStatus();
}

// NEW goes last, so that whatever a build installs elsewhere is left as the user's own code.
absl::Status TwoCommits::BuildSides(const std::string& build, GateOptions& options) {
  const BothSides<SideCommand> commands = checkouts_->CommandsFor(build);
  BothSides<TracedRun> builds;
  const auto run = [&](const char* name, const SideCommand& command, const Side& side,
                       TracedRun& traced) {
    PrintError(fmt::format("Building {}: {}\n", name, Printable(side.DescribeCommit())));
    auto files = Build(command);
    if (absl::IsAborted(files.status()))
      return Aborted("{}{}", Message(files.status()), checkouts_->DescribeWhatIsLeftOut());
    if (files.ok())
      traced = {command.role, "", files->value_or(std::set<std::string>()), files->has_value()};
    return files.status();
  };
  XLA_DEV_RETURN_IF_ERROR(run("BASE", commands.base, options.sides.base, builds.base));
  has_built_base_ = true;
  options.new_build = Period::Begin();
  XLA_DEV_RETURN_IF_ERROR(checkouts_->RedateNew());
  XLA_DEV_RETURN_IF_ERROR(
      run("NEW", commands.candidate, options.sides.candidate, builds.candidate));
  options.new_build.End();
  XLA_DEV_RETURN_IF_ERROR(CheckBuilds(*checkouts_, builds, options.may_share));
  if (!builds.base.is_whole || !builds.candidate.is_whole) {
    options.warnings.emplace_back(
        "The build fails under a tracer, as sudo does, so only the files that the runs read were "
        "checked.");
  }
  return absl::OkStatus();
}

absl::Status TwoCommits::TakeBasesPolicy(const std::string& file, Policy& policy,
                                         std::vector<std::string>& warnings) const {
  const std::string in_base = checkouts_->PathInBase(file);
  if (in_base.empty()) return absl::OkStatus();
  const absl::StatusOr<std::string> base_file = ReadPolicyFile(in_base);
  if (!base_file.ok()) {
    warnings.push_back(fmt::format(
        "BASE has no usable {}, so your version of it judges the change.", Quote(file)));
    return absl::OkStatus();
  }
  PolicySource source = policy.source();
  source.file = PolicyForChange(*base_file, source.file, warnings);
  XLA_DEV_ASSIGN_OR_RETURN(policy, Policy::Create(std::move(source)));
  return absl::OkStatus();
}

void TwoCommits::NameUntrackedFiles(std::vector<std::string>& warnings) const {
  std::vector<std::string> untracked = checkouts_->UntrackedFiles();
  std::erase_if(untracked, [&](const std::string& path) {
    return path == request_.policy_file || std::ranges::count(request_.outs, path) > 0;
  });
  if (untracked.empty()) return;
  constexpr size_t kMostNamed = 10;
  warnings.push_back(
      fmt::format("NEW lacks what git does not track: {}. To include a file, git add it.",
                  NameFirstFew(untracked, kMostNamed)));
}

// An edited file holds benchmarks if its text looks so, or if a command names it or its folder.
void TwoCommits::NameEditedBenchmarks(Harness harness, std::vector<std::string>& warnings) const {
  namespace fs = std::filesystem;
  std::set<fs::path> named;
  for (const std::string& run : request_.runs) {
    for (const std::string& word : SplitWords(run).value_or(std::vector<std::string>()))
      named.insert((fs::path(word) / "").lexically_normal().parent_path());
  }
  std::vector<std::string> edited;
  for (const std::string& source : checkouts_->edited()) {
    const fs::path path = checkouts_->FromCurrentFolder(source);
    const bool is_named =
        named.contains(path) || (path.has_parent_path() && named.contains(path.parent_path()));
    const fs::path file = fs::path(checkouts_->trees().candidate.root) / source;
    if (is_named || DefinesBenchmarks(harness, ReadFile(file, kMiB).value_or("")))
      edited.push_back(path);
  }
  if (edited.empty()) return;
  warnings.push_back(fmt::format(
      "The change edits the benchmarks themselves, so the sides may not do the same work: {}.",
      NameFirstFew(edited)));
}

}  // namespace xla_dev::gate
