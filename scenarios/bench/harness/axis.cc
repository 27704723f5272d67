#include "scenarios/bench/harness/axis.h"

#include <algorithm>

#include <absl/strings/ascii.h>

#include "xla_dev/base/status.h"
#include "xla_dev/base/units.h"

namespace xla_dev::bench {
namespace {

absl::StatusOr<double> ParseNumber(Quantity quantity, std::string_view text) {
  const std::string_view word = Trim(text);
  if (word.size() > 1 && word[0] == '0' && absl::ascii_isdigit(word[1])) {
    return InvalidArgument(
        "{} begins with a zero. A comma separates values, so write a number without thousands "
        "separators",
        Quote(text));
  }
  if (quantity == Quantity::kBytes && word.ends_with('b'))
    return InvalidArgument("in {}, the small b could mean bits; write B for bytes, as in 64MiB",
                           Quote(text));
  if (quantity == Quantity::kFactor) return ParseFactor(text);
  XLA_DEV_ASSIGN_OR_RETURN(const int64_t whole, quantity == Quantity::kBytes  ? ParseBytes(text)
                                                : quantity == Quantity::kTime ? ParseDuration(text)
                                                                              : ParseCount(text));
  return static_cast<double>(whole);
}

}  // namespace

absl::StatusOr<Param> Axis::Parse(std::string_view text) const {
  if (IsXlaFlag(name)) return Word(name, Printable(Trim(text)));
  if (quantity == Quantity::kNone) {
    if (words.empty())
      return InvalidArgument("it cannot be set; name the programs with --program [LABEL=]FILE");
    std::string word = Lowercase(Trim(text));
    if (std::ranges::count(words, word) > 0) return Word(name, std::move(word));
    return InvalidArgument("{}", DescribeUnknown("value", text, words));
  }
  XLA_DEV_ASSIGN_OR_RETURN(const double number, ParseNumber(quantity, text));
  const auto shown = [&](double value) { return Number(name, quantity, value).Display(); };
  if (number < min) return InvalidArgument("{} is below the least, {}", Quote(text), shown(min));
  if (number > max) return InvalidArgument("{} is above the limit, {}", Quote(text), shown(max));
  Param param = Number(name, quantity, number);
  if (multiple_of > 0 && param.integer() % multiple_of != 0) {
    return InvalidArgument("{} is not a multiple of {}", Quote(text),
                           shown(static_cast<double>(multiple_of)));
  }
  return param;
}

std::vector<std::string> SplitValues(std::string_view text) {
  std::vector<std::string> values;
  bool in_list = false;
  for (const std::string& part : Split(text, ',')) {
    if (in_list) values.back() += ",";
    std::string_view word = Trim(part);
    if (!in_list) values.emplace_back();
    if (!in_list && word.starts_with('[') && text.find(']') != std::string_view::npos) {
      in_list = true;
      word.remove_prefix(1);
    }
    if (in_list && word.ends_with(']')) {
      in_list = false;
      word.remove_suffix(1);
    }
    values.back() += word;
  }
  return values;
}

Axis CachesAxis() {
  return {.name = "caches",
          .help = "whether the caches are emptied before each operation",
          .words = {"warm", "cold"}};
}

Axis ModuleAxis() { return {.name = "module", .help = "the label of a module of yours"}; }

Axis FlagAxis() {
  return {.name = "xla_...",
          .help =
              "any of XLA's flags, such as xla_cpu_enable_fast_math=true,false. A value that is a "
              "list goes in square brackets"};
}

Axis ArraysAxis() {
  return {.name = "arrays",
          .help = "how many separate arrays there are",
          .quantity = Quantity::kCount,
          .min = 1,
          .max = 4096};
}

Axis BytesAxis(std::string help) {
  return {.name = "bytes", .help = std::move(help), .quantity = Quantity::kBytes, .min = 1};
}

std::map<std::string, std::string> FlagsAmong(const Params& params) {
  std::map<std::string, std::string> flags;
  for (const Param& param : params.list) {
    if (IsXlaFlag(param.name)) flags[param.name] = param.word;
  }
  return flags;
}

absl::StatusOr<std::vector<Params>> Choices::FlagSettings() const {
  constexpr size_t kMostSettings = 64;
  std::vector<Params> settings(1);
  for (const auto& [axis, values] : values_) {
    if (!IsXlaFlag(axis)) continue;
    if (settings.size() * values.size() > kMostSettings)
      return InvalidArgument("the flags have more than {} combinations, which is the limit",
                             kMostSettings);
    for (const Params& setting : std::exchange(settings, {})) {
      for (const Param& value : values) settings.emplace_back(setting).list.push_back(value);
    }
  }
  if (settings.front().list.empty()) settings.clear();
  return settings;
}

void Choices::Add(const Param& value) {
  std::vector<Param>& values = values_[value.name];
  if (std::ranges::count(values, value) == 0) values.push_back(value);
}

std::vector<Param> Choices::Words(const std::string& axis,
                                  const std::vector<std::string>& defaults) const {
  if (IsSet(axis)) return values_.at(axis);
  std::vector<Param> params;
  params.reserve(defaults.size());
  for (const std::string& word : defaults) params.push_back(Word(axis, word));
  return params;
}

std::vector<Param> Choices::Numbers(const std::string& axis,
                                    const std::vector<double>& defaults) const {
  if (IsSet(axis)) return values_.at(axis);
  const Quantity quantity = std::ranges::find(*axes_, axis, &Axis::name)->quantity;
  std::vector<Param> params;
  for (const double number : defaults) {
    const Param param = Number(axis, quantity, number);
    if (std::ranges::count(params, param) == 0) params.push_back(param);
  }
  return params;
}

}  // namespace xla_dev::bench
