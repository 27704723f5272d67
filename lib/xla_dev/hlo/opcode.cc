#include "xla_dev/hlo/opcode.h"

#include <algorithm>
#include <array>

namespace xla_dev {
namespace {

enum Types : uint8_t {
  kPreds = 1,
  kIntegers = 2,
  kFloats = 4,
  kBits = kPreds | kIntegers,
  kNumbers = kIntegers | kFloats,
  kAll = kPreds | kNumbers,
};

struct Facts {
  std::string_view name;
  int operands;
  Types types;
};

#define XLA_DEV_FACTS(opcode, ...) Facts{__VA_ARGS__},
constexpr std::array kFacts = {XLA_DEV_OPCODES(XLA_DEV_FACTS)};
#undef XLA_DEV_FACTS

const Facts& FactsOf(HloOpcode opcode) { return kFacts[static_cast<size_t>(opcode)]; }

}  // namespace

std::string_view OpcodeName(HloOpcode opcode) { return FactsOf(opcode).name; }

std::optional<HloOpcode> OpcodeNamed(std::string_view name) {
  const auto* const found = std::ranges::find(kFacts, name, &Facts::name);
  if (found == kFacts.end()) return std::nullopt;
  return static_cast<HloOpcode>(found - kFacts.begin());
}

int OperandCount(HloOpcode opcode) { return FactsOf(opcode).operands; }

bool TakesType(HloOpcode opcode, PrimitiveType type) {
  return (FactsOf(opcode).types & (IsFloat(type)     ? kFloats
                                   : IsInteger(type) ? kIntegers
                                                     : kPreds)) != 0;
}

}  // namespace xla_dev
