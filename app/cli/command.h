#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

namespace xla_dev {

using Arguments = std::vector<std::string>;  // The first is the program's name.

// Where a flag's value goes. flag_values.h has those that are numbers.
struct FlagTarget {
  // Reads one value. The parser puts the flag's name before an error.
  using Store = std::function<absl::Status(const std::string& text)>;

  // NOLINTBEGIN(google-explicit-constructor): a table of flags gives plain pointers.
  FlagTarget(bool* target) : is_on(target) {}  // The flag takes no value.
  FlagTarget(std::string* target);
  FlagTarget(std::optional<std::string>* target);
  FlagTarget(std::vector<std::string>* target);  // The flag may be given more than once.
  // NOLINTEND(google-explicit-constructor)
  explicit FlagTarget(Store store_value, bool may_repeat = false)
      : store(std::move(store_value)), repeats(may_repeat) {}

  bool* is_on = nullptr;
  Store store;
  bool repeats = false;
};

struct Flag {
  bool is_positional() const { return !names.starts_with('-'); }
  bool repeats() const { return target.repeats; }

  // Each of these methods returns the flag with one more rule.
  Flag Excluding(std::vector<std::string> others) &&;
  Flag Needing(std::string other) &&;
  // Makes a second value an error that ends with `advice`. By default the last value wins.
  Flag OnlyOnce(std::string advice) &&;

  std::string names;  // "--filter,--benchmark_filter", or without dashes an argument's name.
  std::string value;  // "FILE" or "host|cuda". Empty if the flag takes none.
  FlagTarget target;
  std::string help;
  bool required = false;
  std::vector<std::string> choices;  // For completion, where `value` does not list them.
  std::vector<std::string> excludes;
  std::string needs;
  std::string only_once;
};

// The parser, the man page and the completions are all made from a Command, so that they agree.
struct Command {
  std::string name;
  std::string summary;
  std::vector<Flag> flags;
  std::string footer;
  // Gives the exit status, or an error of usage. The function owns what the flags point to.
  std::function<absl::StatusOr<int>()> run;
  std::vector<Command> commands;
};

// Fills in the flags of the command that `arguments` name, runs it, and returns the exit code.
int RunCommandLine(const Command& tool, const Arguments& arguments);

// `tool` must outlive the command.
Command GenerateCommand(const Command& tool);

}  // namespace xla_dev
