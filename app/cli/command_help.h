#pragma once

#include <string>
#include <vector>

namespace xla_dev {

// What `--help` knows of a command. The man page and the completions are made from it, so they
// cannot fall behind the flags.
struct CommandHelp {
  struct Flag {
    std::vector<std::string> names;  // With their dashes.
    std::string value;               // "FILE" or "host|cuda". Empty if it takes none.
    std::string help;
    bool required = false;
    bool repeats = false;
  };

  std::string name;
  std::string summary;
  std::string footer;
  std::vector<Flag> arguments;
  std::vector<Flag> flags;
  std::vector<CommandHelp> commands;
};

std::string RenderManPage(const CommandHelp& tool);
std::string RenderBashCompletion(const CommandHelp& tool);
std::string RenderZshCompletion(const CommandHelp& tool);

}  // namespace xla_dev
