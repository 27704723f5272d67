#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "reports/model/context.h"
#include "reports/model/quantity.h"

namespace xla_dev::bench {

// One axis's value in one case. Sizes are in bytes and times in nanoseconds.
struct Param {
  std::string name;
  Quantity quantity = Quantity::kNone;  // kNone for a word.
  std::string word;
  double number = 0;
  bool derived = false;  // Found out during set-up, and so not in the case's name.

  int64_t integer() const { return static_cast<int64_t>(number); }

  // Exact, as in a case's name: "67108864", "12ms".
  std::string Spelling() const;
  // For people: "64 MiB", "12.0 ms".
  std::string Display() const;

  bool operator==(const Param&) const = default;
};

Param Word(std::string name, std::string word);
Param Number(std::string name, Quantity quantity, double number);

// A case's parameters, in the order of its name.
struct Params {
  std::vector<Param> list;

  // Null if the case has no such parameter.
  const Param* Find(std::string_view name) const;

  // As Find, but null also if the parameter is derived.
  const Param* FindNamed(std::string_view name) const;

  // These give "" or 0 if the case has no such parameter.
  std::string_view word(std::string_view name) const;
  int64_t integer(std::string_view name) const;

  // A copy with `more` appended.
  Params With(const std::vector<Param>& more) const;

  Facts ToFacts() const;
  // "transfer/path:raw/bytes:4096".
  std::string Name(std::string_view scenario) const;
};

}  // namespace xla_dev::bench
