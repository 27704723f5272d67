#include "app/cli/command.h"

#include <algorithm>

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include "app/cli/console.h"
#include "scenarios/worker/environment.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"

namespace xla_dev {
namespace {

template <typename Text>
FlagTarget::Store StoreText(Text* target) {
  return [target](const std::string& text) {
    *target = text;
    return absl::OkStatus();
  };
}

std::string FirstName(const Flag& flag) { return flag.names.substr(0, flag.names.find(',')); }

void AddFlag(CLI::App& app, const Flag& flag) {
  if (flag.target.is_on != nullptr) {
    app.add_flag(flag.names, *flag.target.is_on, flag.help);
    return;
  }
  const auto store = [&flag](const CLI::results_t& values) {
    if (values.size() > 1 && !flag.only_once.empty()) {
      throw CLI::ValidationError(
          fmt::format("{} is given {} times; {}", flag.names, values.size(), flag.only_once));
    }
    for (const std::string& value : values) {
      if (const absl::Status status = flag.target.store(value); !status.ok())
        throw CLI::ValidationError(FirstName(flag), Message(status));
    }
    return true;
  };
  CLI::Option* const option = app.add_option(flag.names, store, flag.help);
  option->type_name(flag.value)->required(flag.required);
  if (!flag.only_once.empty()) option->take_all();
  if (flag.repeats()) option->expected(1, -1)->allow_extra_args(flag.is_positional())->take_all();
}

// A flag that several commands share may exclude one that this command does not have.
void AddRules(CLI::App& app, const Flag& flag) {
  CLI::Option* const option = app.get_option(FirstName(flag));
  for (const std::string& name : flag.excludes) {
    if (CLI::Option* const other = app.get_option_no_throw(name)) option->excludes(other);
  }
  if (!flag.needs.empty()) option->needs(flag.needs);
}

// Leaves the rules between flags out of the help, where they would crowd out the descriptions.
class HelpFormatter final : public CLI::Formatter {
  std::string make_option_opts(const CLI::Option* option) const override {
    const std::string text = CLI::Formatter::make_option_opts(option);
    return text.substr(0, std::min(text.find(" Needs:"), text.find(" Excludes:")));
  }
};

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
  bool is_verbatim = false;  // What follows "--" is another program's command line.
  for (size_t i = 1; i < arguments.size(); ++i) {
    const std::string& word = arguments[i];
    is_verbatim |= word == "--";
    // Google Benchmark's tools run a program with its flags and no command.
    if (i == 1 && word.starts_with("--benchmark_")) words.emplace_back("bench");
    // CLI11 would give "--filter=" the next argument for its value.
    if (!is_verbatim && word.starts_with("--") && word.find('=') == word.size() - 1) {
      words.insert(words.end(), {word.substr(0, word.size() - 1), ""});
    } else {
      words.push_back(word);
    }
  }
  std::ranges::reverse(words);  // As CLI11 takes them.
  return words;
}

}  // namespace

FlagTarget::FlagTarget(std::string* target) : store(StoreText(target)) {}

FlagTarget::FlagTarget(std::optional<std::string>* target) : store(StoreText(target)) {}

FlagTarget::FlagTarget(std::vector<std::string>* target)
    : store([target](const std::string& text) {
        target->push_back(text);
        return absl::OkStatus();
      }),
      repeats(true) {}

Flag Flag::Excluding(std::vector<std::string> others) && {
  excludes.insert(excludes.end(), others.begin(), others.end());
  return std::move(*this);
}

Flag Flag::Needing(std::string other) && {
  needs = std::move(other);
  return std::move(*this);
}

Flag Flag::OnlyOnce(std::string advice) && {
  only_once = std::move(advice);
  return std::move(*this);
}

int RunCommandLine(const Command& tool, const Arguments& arguments) {
  CLI::App app(tool.summary, tool.name);
  app.set_version_flag("--version", tool.name + " " + Version());
  app.option_defaults()->take_last();
  app.allow_extras()->require_subcommand(0, 1);
  app.formatter(std::make_shared<HelpFormatter>());
  app.get_formatter()->column_width(34);
  // A newer CLI11 would reflow the examples as prose.
  [](auto& formatter) {
    if constexpr (requires { formatter.enable_footer_formatting(false); })
      formatter.enable_footer_formatting(false);
  }(*app.get_formatter());
  for (const Command& command : tool.commands) {
    CLI::App& parser = *app.add_subcommand(command.name, command.summary)->footer(command.footer);
    for (const Flag& flag : command.flags) AddFlag(parser, flag);
    for (const Flag& flag : command.flags) AddRules(parser, flag);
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
    std::vector<std::string> strays = level->remaining();
    std::erase(strays, "--");
    if (!strays.empty()) return Complain(DescribeStray(*level, strays.front()), kExitUsage);
  }
  for (const Command& command : tool.commands) {
    if (!app.got_subcommand(command.name)) continue;
    const absl::StatusOr<int> status = command.run();
    return status.ok() ? *status : Complain(status.status(), kExitUsage);
  }
  PrintError(app.help());
  return kExitUsage;
}

}  // namespace xla_dev
