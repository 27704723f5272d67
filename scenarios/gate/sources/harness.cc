#include "scenarios/gate/sources/harness.h"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

#include "scenarios/gate/sources/pytest_suite.h"
#include "system/command_line.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"

namespace xla_dev::gate {
namespace {

// A whole path into the user's tree leads both sides to the same file.
absl::Status CheckUsesItsOwnTree(const Invocation& program, const SideCommand& command) {
  namespace fs = std::filesystem;
  if (command.tree.empty()) return absl::OkStatus();
  for (const std::string& word : program.words) {
    for (const std::string& path : Split(word.substr(word.find('=') + 1), ':')) {
      std::error_code ignored;
      if (!path.starts_with('/')) continue;
      const fs::path inside =
          fs::weakly_canonical(path, ignored).lexically_relative(command.users_tree);
      if (inside.empty() || *inside.begin() == ".." || !fs::exists(command.tree / inside, ignored))
        continue;
      return InvalidArgument(
          "{} is in your own tree, so both sides would use the same file; give a relative path",
          Quote(path));
    }
  }
  return absl::OkStatus();
}

// A build that installs its program outside its folder replaces that of the other side.
absl::Status CheckNotInstalledByBuild(const Invocation& program, const SideCommand& command) {
  struct stat checkout{};
  if (command.tree.empty() || stat((command.tree + "/.git").c_str(), &checkout) != 0)
    return absl::OkStatus();
  const auto changed = [](const struct stat& file) {
    return std::pair(file.st_ctim.tv_sec, file.st_ctim.tv_nsec);
  };
  for (const std::string& word : program.words) {
    const std::string path = FindExecutable(word, command.folder).value_or("");
    struct stat file{};
    if (path.starts_with(command.tree) || stat(path.c_str(), &file) != 0 ||
        changed(file) <= changed(checkout))
      continue;
    return InvalidArgument(
        "the build wrote {}, so both sides would run the same file; build it inside the current "
        "folder",
        Quote(path));
  }
  return absl::OkStatus();
}

bool LacksTheProgram(const SideCommand& command) {
  return !command.tree.empty() &&
         absl::IsNotFound(Invocation::Parse(command.text, command.folder).status());
}

absl::StatusOr<std::unique_ptr<Source>> OpenSource(Harness harness, const SideCommand& command,
                                                   const std::string& name,
                                                   const Launcher& launcher, Nanos timeout) {
  XLA_DEV_ASSIGN_OR_RETURN(Invocation program, Invocation::Parse(command.text, command.folder));
  XLA_DEV_RETURN_IF_ERROR(CheckUsesItsOwnTree(program, command));
  XLA_DEV_RETURN_IF_ERROR(CheckNotInstalledByBuild(program, command));
  switch (harness) {
    case Harness::kCommand:
      return OpenTimedCommand(std::move(program), name, launcher);
    case Harness::kPytest:
      return PytestSuite::Open(std::move(program), command, launcher, timeout);
    case Harness::kBenchmark:
      break;
  }
  return OpenGoogleBenchmark(std::move(program), launcher, timeout);
}

}  // namespace

absl::StatusOr<Harness> ParseHarness(const std::string& name) {
  const std::vector<std::string> names = {"benchmark", "command", "pytest"};
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) return InvalidArgument("{}", DescribeUnknown("harness", name, names));
  return static_cast<Harness>(found - names.begin());
}

TimingOptions DefaultTiming(Harness harness) {
  constexpr Nanos kTimeout = 120 * kSecond;
  if (harness == Harness::kCommand)
    return {.repetitions = 1, .min_time = 20 * kMillisecond, .timeout = kTimeout};
  return {.repetitions = 5, .min_time = 4 * kMillisecond, .timeout = kTimeout};
}

absl::Status CheckCommand(Harness harness, const std::string& command) {
  XLA_DEV_RETURN_IF_ERROR(SplitWords(command).status());
  // Of "a && b", only a would be timed, and nothing else would show that.
  const size_t found = FindShellOperator(command);
  if (harness != Harness::kCommand || found == std::string::npos) return absl::OkStatus();
  return InvalidArgument("no shell reads the command, so its {} would not work; write sh -c '...'",
                         Quote(command.substr(found, 1)));
}

absl::StatusOr<Sources> OpenSources(Harness harness, const BothSides<SideCommand>& commands,
                                    const Launcher& launcher, Nanos timeout) {
  const std::string name(Trim(commands.candidate.text));
  Sources sources;
  if (!LacksTheProgram(commands.base)) {
    auto base = OpenSource(harness, commands.base, name, launcher, timeout);
    XLA_DEV_RETURN_IF_ERROR(Annotate(base.status(), commands.base.role));
    sources.base = *std::move(base);
  }
  auto candidate = OpenSource(harness, commands.candidate, name, launcher, timeout);
  XLA_DEV_RETURN_IF_ERROR(Annotate(candidate.status(), commands.candidate.role));
  sources.candidate = *std::move(candidate);
  if (harness == Harness::kPytest && sources.base) {
    PytestSuite::MatchNames(dynamic_cast<PytestSuite&>(*sources.base),
                            dynamic_cast<PytestSuite&>(*sources.candidate));
  }
  return sources;
}

}  // namespace xla_dev::gate
