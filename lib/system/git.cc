#include "system/git.h"

#include <cstdlib>

#include "system/command_line.h"
#include "system/stop_signal.h"
#include "system/subprocess.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"

namespace xla_dev {
namespace {

// Picks git's error from among its progress lines and hints.
std::string GitsComplaint(const std::string& errors) {
  for (const std::string& line : Split(errors, '\n')) {
    if (line.starts_with("fatal: ") || line.starts_with("error: "))
      return line.substr(line.find(' ') + 1);
  }
  return std::string(Trim(errors));
}

}  // namespace

Git::Git(std::string folder) : folder_(std::move(folder)) {
  // Inside a hook these variables name the user's tree, and would send every child's git there.
  for (const char* name : {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"}) unsetenv(name);
  // git runs in the background, where a prompt for a password would stop it for ever.
  setenv("GIT_TERMINAL_PROMPT", "0", /*overwrite=*/1);
}

absl::StatusOr<std::string> Git::Run(const std::vector<std::string>& arguments,
                                     std::string_view input) const {
  XLA_DEV_ASSIGN_OR_RETURN(const std::string git, FindExecutable("git"));
  XLA_DEV_ASSIGN_OR_RETURN(const MemoryFile in, MemoryFile::Create(input));
  XLA_DEV_ASSIGN_OR_RETURN(const MemoryFile out, MemoryFile::Create());
  XLA_DEV_ASSIGN_OR_RETURN(const MemoryFile errors, MemoryFile::Create());
  std::vector<std::string> words = {git,  "--no-optional-locks",     "-C", folder_,
                                    "-c", "core.hooksPath=/dev/null"};
  words.insert(words.end(), arguments.begin(), arguments.end());
  XLA_DEV_ASSIGN_OR_RETURN(
      const auto process,
      Subprocess::StartCaptured(
          git, words,
          {.out = out.fd(), .errors = errors.fd(), .in = in.fd(), .variables = variables_}));
  std::optional<ProcessEnding> ending;
  for (bool last_chance = false; !ending && !last_chance;) {
    last_chance = StopSignal() != 0;
    ending = process->Wait(last_chance ? 5 * kSecond : 100 * kMillisecond);
  }
  if (!ending) return absl::CancelledError();
  if (!ending->ToStatus().ok()) return Aborted("git says: {}", GitsComplaint(errors.ReadEnd()));
  std::string text = out.ReadEnd();
  if (text.ends_with('\n')) text.pop_back();
  return text;
}

absl::StatusOr<std::vector<std::string>> Git::List(std::vector<std::string> arguments) const {
  arguments.insert(arguments.begin() + 1, "-z");
  XLA_DEV_ASSIGN_OR_RETURN(const std::string out, Run(arguments));
  std::vector<std::string> entries = Split(out, '\0');
  std::erase(entries, "");
  return entries;
}

absl::StatusOr<Git> Git::WithFilesOf(const std::string& worktree) const {
  Git other(worktree);
  XLA_DEV_ASSIGN_OR_RETURN(const std::string own, Run({"rev-parse", "--absolute-git-dir"}));
  XLA_DEV_ASSIGN_OR_RETURN(const std::string its, other.Run({"rev-parse", "--absolute-git-dir"}));
  other.variables_ = {
      {"GIT_DIR", own}, {"GIT_WORK_TREE", worktree}, {"GIT_INDEX_FILE", its + "/index"}};
  return other;
}

absl::StatusOr<std::vector<std::string>> Git::Resolve(const std::vector<std::string>& names,
                                                      std::string_view type) const {
  std::string input;
  for (const std::string& name : names) input += fmt::format("{}^{{{}}}\n", Printable(name), type);
  XLA_DEV_ASSIGN_OR_RETURN(const std::string out,
                           Run({"cat-file", "--batch-check=%(objectname)"}, input));
  std::vector<std::string> hashes = Split(out, '\n');
  hashes.resize(names.size());
  for (std::string& hash : hashes) {
    if (hash.find(' ') != std::string::npos) hash.clear();  // "NAME missing".
  }
  return hashes;
}

bool Git::IsShallow() const {
  return Run({"rev-parse", "--is-shallow-repository"}).value_or("") == "true";
}

}  // namespace xla_dev
