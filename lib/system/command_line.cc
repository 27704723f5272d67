#include "system/command_line.h"

#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>

#include <absl/strings/ascii.h>

#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"

namespace xla_dev {
namespace {

// An errno value, or 0.
int WhyNotExecutable(const std::string& path) {
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored)) return EISDIR;
  return access(path.c_str(), X_OK) == 0 ? 0 : errno;
}

}  // namespace

absl::StatusOr<std::vector<std::string>> SplitWords(std::string_view command) {
  std::vector<std::string> words;
  bool in_word = false;
  char quote = 0;
  for (size_t at = 0; at < command.size(); ++at) {
    const char letter = command[at];
    const char next = at + 1 < command.size() ? command[at + 1] : '\0';
    const bool escapes =
        letter == '\\' && next != 0 && quote != '\'' &&
        (quote == 0 || std::string_view("\"\\$`\n").find(next) != std::string_view::npos);
    if (escapes) ++at;
    if (escapes && next == '\n') continue;
    if (quote == 0 && absl::ascii_isspace(letter)) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    if (letter == quote) {
      quote = 0;
    } else if (quote == 0 && (letter == '\'' || letter == '"')) {
      quote = letter;
    } else {
      words.back() += escapes ? next : letter;
    }
  }
  if (quote != 0) return InvalidArgument("a {} is never closed", quote);
  if (words.empty()) return InvalidArgument("the command is empty");
  return words;
}

absl::StatusOr<std::string> FindExecutable(const std::string& name) {
  const char* const search = std::getenv("PATH");
  const bool is_path = name.find('/') != std::string::npos;
  if (is_path && WhyNotExecutable(name) == 0) return name;
  for (const std::string& folder : Split(search != nullptr ? search : "/usr/bin:/bin", ':')) {
    std::string path = (folder.empty() ? "." : folder) + "/" + name;
    if (!is_path && WhyNotExecutable(path) == 0) return path;
  }
  const std::string cause = is_path ? ErrnoText(WhyNotExecutable(name)) : "it is not on the PATH";
  const bool wants_shell = name.starts_with('~') || name.find_first_of("=$") != std::string::npos;
  return InvalidArgument(
      "cannot run {}: {}{}", Quote(name), cause,
      wants_shell ? ". No shell reads the command; to set a variable, begin with `env`"
      : WhyNotExecutable(name) == 0 ? ". For the file in this folder, begin with ./"
                                    : "");
}

}  // namespace xla_dev
