#include "app/cli/commands.h"
#include "app/cli/console.h"
#include "xla_dev/base/text.h"

namespace xla_dev {

int Run(const GenerateCommand& command) {
  if (command.what == "man") return PrintResult(RenderManPage(command.help));
  if (command.what == "bash") return PrintResult(RenderBashCompletion(command.help));
  if (command.what == "zsh") return PrintResult(RenderZshCompletion(command.help));
  const std::vector<std::string> known = {"man", "bash", "zsh"};
  return Complain(DescribeUnknown("kind", command.what, known), kExitUsage);
}

}  // namespace xla_dev
