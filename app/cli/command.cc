#include "app/cli/command.h"

#include <algorithm>

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include "app/cli/console.h"
#include "scenarios/worker/environment.h"
#include "xla_dev/base/text.h"

namespace xla_dev {
namespace {

void AddFlag(CLI::App& app, const Flag& flag) {
  if (bool* const* const on = std::get_if<bool*>(&flag.target)) {
    app.add_flag(flag.names, **on, flag.help);
    return;
  }
  const auto store = [&flag](const CLI::results_t& values) {
    if (values.size() > 1 && !flag.only_once.empty()) {
      throw CLI::ValidationError(
          fmt::format("{} is given {} times; {}", flag.names, values.size(), flag.only_once));
    }
    std::visit(
        [&]<typename Value>(Value* target) {
          if constexpr (std::is_same_v<Value, std::vector<std::string>>)
            *target = values;
          else if constexpr (!std::is_same_v<Value, bool>)
            *target = values.back();
        },
        flag.target);
    return true;
  };
  CLI::Option* const option = app.add_option(flag.names, store, flag.help);
  option->type_name(flag.value)->required(flag.required);
  if (!flag.only_once.empty()) option->take_all();
  if (flag.repeats()) option->expected(1, -1)->allow_extra_args(flag.is_positional())->take_all();
}

// CLI11 would list what it did not expect. The nearest known word is of more use.
std::string DescribeStray(const CLI::App& app, const std::string& stray) {
  std::vector<std::string> known;
  if (!stray.starts_with('-')) {
    for (const CLI::App* command : app.get_subcommands(nullptr)) {
      known.push_back(command->get_name());
    }
    if (known.empty()) return "unexpected argument " + Quote(stray);
    return DescribeUnknown("command", stray, known);
  }
  for (const CLI::Option* option : app.get_options()) {
    for (const std::string& name : option->get_lnames()) known.push_back("--" + name);
  }
  return DescribeUnknown("option", stray.substr(0, stray.find('=')), known);
}

std::vector<std::string> Normalise(const std::vector<std::string>& arguments) {
  std::vector<std::string> words;
  for (size_t i = 1; i < arguments.size(); ++i) {
    const std::string& word = arguments[i];
    // Google Benchmark's tools run a program with its flags and no command.
    if (i == 1 && word.starts_with("--benchmark_")) words.emplace_back("bench");
    // CLI11 would give "--filter=" the next argument for its value.
    if (word.starts_with("--") && word.find('=') == word.size() - 1) {
      words.insert(words.end(), {word.substr(0, word.size() - 1), ""});
    } else {
      words.push_back(word);
    }
  }
  std::ranges::reverse(words);  // As CLI11 takes them.
  return words;
}

}  // namespace

int RunCommandLine(const Command& tool, const Arguments& arguments) {
  CLI::App app(tool.summary, tool.name);
  app.set_version_flag("--version", tool.name + " " + Version());
  app.option_defaults()->take_last();
  app.allow_extras()->require_subcommand(0, 1);
  app.get_formatter()->column_width(34);
  // A newer CLI11 would reflow the examples as prose.
  [](auto& formatter) {
    if constexpr (requires { formatter.enable_footer_formatting(false); })
      formatter.enable_footer_formatting(false);
  }(*app.get_formatter());
  for (const Command& command : tool.commands) {
    CLI::App& parser = *app.add_subcommand(command.name, command.summary)->footer(command.footer);
    for (const Flag& flag : command.flags) AddFlag(parser, flag);
  }
  app.footer(tool.footer);

  try {
    std::vector<std::string> words = Normalise(arguments);
    app.parse(words);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    return Complain(error.what(), kExitUsage);
  }
  std::vector<CLI::App*> levels = app.get_subcommands(nullptr);
  levels.insert(levels.begin(), &app);
  for (const CLI::App* level : levels) {
    const std::vector<std::string> strays = level->remaining();
    if (!strays.empty()) return Complain(DescribeStray(*level, strays.front()), kExitUsage);
  }
  for (const Command& command : tool.commands) {
    if (app.got_subcommand(command.name)) return ExitCodeOf(command.run());
  }
  PrintError(app.help());
  return kExitUsage;
}

}  // namespace xla_dev
