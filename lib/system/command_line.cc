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

absl::StatusOr<std::string> FindExecutable(const std::string& name) {
  g_autofree char* found = g_find_program_in_path(name.c_str());
  if (found != nullptr) return found;

  std::error_code ignored;
  int error = access(name.c_str(), X_OK) == 0 ? 0 : errno;
  if (std::filesystem::is_directory(name, ignored)) error = EISDIR;
  const bool is_path = name.find('/') != std::string::npos;
  const bool wants_shell = name.starts_with('~') || name.find_first_of("=$") != std::string::npos;
  return InvalidArgument(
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
