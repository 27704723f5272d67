#include <memory>

#include "app/cli/command.h"
#include "app/cli/console.h"
#include "xla_dev/base/text.h"

namespace xla_dev {

Command GenerateCommand(const Command& tool) {
  const auto what = std::make_shared<std::string>();
  const auto run = [what, &tool] {
    if (*what == "man") return PrintResult(RenderManPage(tool));
    if (*what == "bash") return PrintResult(RenderBashCompletion(tool));
    if (*what == "zsh") return PrintResult(RenderZshCompletion(tool));
    const std::vector<std::string> known = {"man", "bash", "zsh"};
    return Complain(DescribeUnknown("kind", *what, known), kExitUsage);
  };
  return {"generate",
          "Print the man page, or a shell's completion script",
          {{"what", "man|bash|zsh", what.get(), "What to print", /*required=*/true}},
          "",
          run};
}

}  // namespace xla_dev
