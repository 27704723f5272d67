#include <memory>

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include "app/cli/command.h"
#include "app/cli/console.h"
#include "scenarios/worker/environment.h"
#include "xla_dev/base/text.h"

namespace xla_dev {

namespace {

std::string Roff(const std::string& text) {
  return "\\&" + absl::StrReplaceAll(text, {{"\\", "\\e"},
                                            {"-", "\\-"},
                                            {"'", "\\(aq"},
                                            {"`", "\\(ga"},
                                            {"^", "\\(ha"},
                                            {"\n", "\n\\&"}});
}

std::string ManFooter(const Command& command) {
  return command.footer.empty() ? "" : ".PP\n.nf\n" + Roff(command.footer) + "\n.fi\n";
}

std::string ManSection(const Command& command) {
  std::string usage = "xla-dev " + command.name;
  std::string entries;
  for (const Flag& flag : command.flags) {
    const std::string names = flag.is_positional() ? "" : Join(Split(flag.names, ','), ", ") + " ";
    const std::string word = names + flag.value + (flag.repeats() ? "..." : "");
    if (flag.required || flag.is_positional())
      usage += flag.required ? " " + word : " [" + word + "]";
    entries += fmt::format(".TP\n\\fB{}\\fR\\fI{}\\fR\n{}\n", Roff(names), Roff(flag.value),
                           Roff(flag.help));
  }
  return fmt::format(".SS\n{}\n{}.\n{}{}", Roff(usage), Roff(command.summary), entries,
                     ManFooter(command));
}

}  // namespace

std::string RenderManPage(const Command& tool) {
  std::string page = fmt::format(R"(.TH XLA-DEV 1 "" "xla-dev {}" "User Commands"
.SH NAME
xla-dev \- benchmark and diagnose an accelerator
.SH SYNOPSIS
\fBxla\-dev\fR \fICOMMAND\fR [\fIOPTIONS\fR]
.SH DESCRIPTION
{}
{}.SH COMMANDS
)",
                                 Version(), Roff(tool.summary), ManFooter(tool));
  for (const Command& command : tool.commands) page += ManSection(command);
  return page + R"(.SH ENVIRONMENT
.TP
.B NO_COLOR
Turns off colour and progress bars.
.TP
.B GITHUB_STEP_SUMMARY
A file to which gate, compare, check and fleet append their verdict as Markdown.
.SH SEE ALSO
The manual is in share/doc/xla\-dev, below the folder that xla\-dev is installed in.
)";
}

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
