#pragma once

#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace xla_dev {

using Arguments = std::vector<std::string>;  // The first is the program's name.

struct Flag {
  // A bool takes no value, and a vector may be given more than once.
  using Target =
      std::variant<bool*, std::string*, std::optional<std::string>*, std::vector<std::string>*>;

  bool is_positional() const { return !names.starts_with('-'); }
  bool repeats() const { return std::holds_alternative<std::vector<std::string>*>(target); }

  std::string names;  // "--filter,--benchmark_filter", or without dashes an argument's name.
  std::string value;  // "FILE" or "host|cuda". Empty if it takes none.
  Target target;
  std::string help;
  bool required = false;
  std::vector<std::string> choices;  // For completion, where `value` does not list them.
  // If not empty, a second value is an error that ends with these words. Otherwise the last wins.
  std::string only_once;
};

// The parser, the man page and the completions are all made from this, so they cannot disagree.
struct Command {
  std::string name;
  std::string summary;
  std::vector<Flag> flags;
  std::string footer;
  // Owns what the flags point to. It gives the exit code, or an error of usage.
  std::function<absl::StatusOr<int>()> run;
  std::vector<Command> commands;
};

// Fills in the flags of the command that `arguments` name, runs it, and returns the exit code.
int RunCommandLine(const Command& tool, const Arguments& arguments);

std::string RenderManPage(const Command& tool);
std::string RenderBashCompletion(const Command& tool);
std::string RenderZshCompletion(const Command& tool);

// `tool` must outlive it.
Command GenerateCommand(const Command& tool);

}  // namespace xla_dev
