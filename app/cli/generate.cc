#include <algorithm>
#include <array>
#include <memory>

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include "app/cli/command.h"
#include "app/cli/console.h"
#include "scenarios/worker/environment.h"
#include "xla_dev/base/text.h"

namespace xla_dev {
namespace {

// The words that a value can be, with spaces between them. Empty if there is no such list.
std::string ChoicesOf(const Flag& flag) {
  if (!flag.choices.empty()) return Join(flag.choices, " ");
  if (flag.value.ends_with("|all")) return "all";
  const bool lists_words =
      flag.value.find('|') != std::string::npos || flag.value == Lowercase(flag.value);
  return lists_words ? absl::StrReplaceAll(flag.value, {{"|", " "}}) : "";
}

bool TakesPath(const Flag& flag) {
  const auto kinds = std::to_array({"FILE", "PATH", "DIR", "BASE", "NEW", "COMMAND"});
  return std::ranges::any_of(
      kinds, [&](const char* kind) { return flag.value.find(kind) != std::string::npos; });
}

std::string BashAction(const Flag& flag) {
  return TakesPath(flag) ? "compopt -o default" : fmt::format("words='{}'", ChoicesOf(flag));
}

std::string BashCase(const Command& command) {
  std::string values;
  std::vector<std::string> names = {"--help"};
  const auto argument = std::ranges::find_if(command.flags, &Flag::is_positional);
  for (const Flag& flag : command.flags) {
    if (flag.is_positional()) continue;
    const std::vector<std::string> spellings = Split(flag.names, ',');
    names.push_back(spellings[0]);
    if (flag.value.empty()) continue;
    values += fmt::format("        {}:*) {} ;;\n", Join(spellings, ":*|"), BashAction(flag));
  }
  return fmt::format(R"(    {})
      case $previous:$current in
{}        *:-*) words='{}' ;;
        *) {} ;;
      esac ;;
)",
                     command.name, values, Join(names, " "),
                     argument == command.flags.end() ? fmt::format("words='{}'", Join(names, " "))
                                                     : BashAction(*argument));
}

// For single quotes, and for the syntax of _arguments.
std::string ZshText(const std::string& text) {
  return absl::StrReplaceAll(text, {{"'", R"('\'')"}, {"[", "\\["}, {"]", "\\]"}, {":", "\\:"}});
}

std::string ZshValue(const Flag& flag) {
  if (flag.value.empty()) return "";
  const std::string choices = ChoicesOf(flag);
  return fmt::format(":{}:{}", ZshText(flag.value),
                     TakesPath(flag)   ? "_files"
                     : choices.empty() ? " "
                                       : "(" + choices + ")");
}

std::string ZshCase(const Command& command) {
  std::string text = fmt::format("  {}) _arguments '--help[Print the help]'", command.name);
  for (const Flag& flag : command.flags) {
    const std::string option = fmt::format("{}{}[{}]", Split(flag.names, ',')[0],
                                           flag.value.empty() ? "" : "=", ZshText(flag.help));
    text += fmt::format(" \\\n    '{}{}{}'", flag.repeats() ? "*" : "",
                        flag.is_positional() ? "" : option, ZshValue(flag));
  }
  return text + " ;;\n";
}

std::string RenderBashCompletion(const Command& tool) {
  std::string names;
  std::string cases;
  for (const Command& command : tool.commands) {
    names += command.name + " ";
    cases += BashCase(command);
  }
  return fmt::format(R"(# shellcheck shell=bash
_xla_dev() {{
  local current=${{COMP_WORDS[COMP_CWORD]}} previous=${{COMP_WORDS[COMP_CWORD - 1]}} words=
  # Bash makes three words of --flag=value.
  [[ $current != = ]] || current=
  [[ $previous != = ]] || previous=${{COMP_WORDS[COMP_CWORD - 2]}}
  if ((COMP_CWORD == 1)); then
    words='{}--help --version'
  else
    case ${{COMP_WORDS[1]}} in
{}    esac
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}}
complete -F _xla_dev xla-dev
)",
                     names, cases);
}

std::string RenderZshCompletion(const Command& tool) {
  std::string names;
  std::string cases;
  for (const Command& command : tool.commands) {
    names += fmt::format("\n    '{}:{}'", command.name, ZshText(command.summary));
    cases += ZshCase(command);
  }
  return fmt::format(R"(#compdef xla-dev
if ((CURRENT == 2)); then
  local -a subcommands=({})
  _describe command subcommands
  return
fi
shift words
((CURRENT--))
case $words[1] in
{}esac
)",
                     names, cases);
}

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

}  // namespace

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
