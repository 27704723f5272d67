#include "scenarios/bench/harness/params.h"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "xla_dev/base/units.h"

namespace xla_dev::bench {

std::string Param::Spelling() const {
  switch (quantity) {
    case Quantity::kNone:
      return word;
    case Quantity::kTime:
      return SpellDuration(integer());
    case Quantity::kFactor:
      return fmt::format("{}", number);
    default:
      return std::to_string(integer());
  }
}

std::string Param::Display() const {
  switch (quantity) {
    case Quantity::kBytes:
      return FormatBytes(integer());
    case Quantity::kTime:
      return FormatDuration(number);
    case Quantity::kFactor:
      return Spelling() + "×";
    default:
      return Spelling();
  }
}

Param Word(std::string name, std::string word) {
  return {.name = std::move(name), .word = std::move(word)};
}

Param Number(std::string name, Quantity quantity, double number) {
  return {.name = std::move(name), .quantity = quantity, .number = number};
}

const Param* Params::Find(std::string_view name) const {
  const auto found = std::ranges::find(list, name, &Param::name);
  return found == list.end() ? nullptr : &*found;
}

const Param* Params::FindNamed(std::string_view name) const {
  const Param* const param = Find(name);
  return param != nullptr && !param->derived ? param : nullptr;
}

std::string_view Params::word(std::string_view name) const {
  const Param* const param = Find(name);
  return param != nullptr ? std::string_view(param->word) : "";
}

int64_t Params::integer(std::string_view name) const {
  const Param* const param = Find(name);
  return param != nullptr ? param->integer() : 0;
}

Params Params::With(const std::vector<Param>& more) const {
  Params all = *this;
  all.list.insert(all.list.end(), more.begin(), more.end());
  return all;
}

std::string Params::Name(std::string_view scenario) const {
  std::string name(scenario);
  for (const Param& param : list) name += fmt::format("/{}:{}", param.name, param.Spelling());
  return name;
}

Facts Params::ToFacts() const {
  Facts facts;
  for (const Param& param : list) {
    facts.emplace_back(param.name, param.quantity == Quantity::kNone     ? Fact(param.word)
                                   : param.quantity == Quantity::kFactor ? Fact(param.number)
                                                                         : Fact(param.integer()));
  }
  return facts;
}

}  // namespace xla_dev::bench
