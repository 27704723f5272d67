#include "system/command_line.h"

#include <glib.h>
#include <unistd.h>

#include <filesystem>

#include <absl/strings/str_replace.h>

#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"

namespace xla_dev {

absl::StatusOr<std::vector<std::string>> SplitWords(std::string_view command) {
  // GLib would take "#" for the start of a comment, so a control character stands in for it.
  const std::string line = absl::StrReplaceAll(std::string(Trim(command)), {{"#", "\1"}});
  if (line.empty()) return InvalidArgument("the command is empty");
  g_auto(GStrv) split = nullptr;
  if (!g_shell_parse_argv(line.c_str(), nullptr, &split, nullptr))
    return InvalidArgument("a quote is never closed, or a backslash ends the command");
  std::vector<std::string> words;
  for (char** word = split; *word != nullptr; ++word)
    words.push_back(absl::StrReplaceAll(*word, {{"\1", "#"}}));
  return words;
}

size_t FindShellOperator(std::string_view command) {
  char quote = 0;
  for (size_t at = 0; at < command.size(); ++at) {
    const char letter = command[at];
    if (letter == '\\' && quote != '\'') {
      ++at;
    } else if (quote != 0) {
      if (letter == quote) quote = 0;
    } else if (letter == '\'' || letter == '"') {
      quote = letter;
    } else if (std::string_view("|&;<>").find(letter) != std::string_view::npos) {
      return at;
    }
  }
  return std::string_view::npos;
}

absl::StatusOr<std::string> FindExecutable(const std::string& name, const std::string& folder) {
  const bool is_path = name.find('/') != std::string::npos;
  const std::string in_folder = std::filesystem::path(folder) / name;
  g_autofree char* found = g_find_program_in_path((is_path ? in_folder : name).c_str());
  if (found != nullptr) return found;

  std::error_code ignored;
  int error = access(in_folder.c_str(), X_OK) == 0 ? 0 : errno;
  if (std::filesystem::is_directory(in_folder, ignored)) error = EISDIR;
  const bool wants_shell = name.starts_with('~') || name.find_first_of("=$") != std::string::npos;
  return (is_path && error == ENOENT ? NotFound : InvalidArgument)(
      "cannot run {}: {}{}", Quote(name), is_path ? ErrnoText(error) : "it is not on the PATH",
      wants_shell  ? ". No shell reads the command; to set a variable, begin with `env`"
      : error == 0 ? ". For the file in this folder, begin with ./"
                   : "");
}

std::string QuoteForShell(const std::string& word) {
  g_autofree char* quoted = g_shell_quote(word.c_str());
  return quoted;
}

}  // namespace xla_dev
