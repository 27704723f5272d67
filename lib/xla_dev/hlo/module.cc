#include "xla_dev/hlo/module.h"

#include <algorithm>
#include <array>

namespace xla_dev {

const HloAttributes& HloInstruction::attributes() const {
  static const HloAttributes none;
  return own_attributes ? *own_attributes : none;
}

std::optional<HloOpcode> HloComputation::AsSimpleReducer() const {
  using enum HloOpcode;
  constexpr std::array kSimple = {kAdd, kMultiply, kMaximum, kMinimum, kAnd, kOr, kXor};
  if (std::ranges::count(kSimple, root->opcode) == 0 ||
      !std::ranges::is_permutation(root->operands, parameters)) {
    return std::nullopt;
  }
  return root->opcode;
}

std::vector<size_t> HloComputation::LastUses() const {
  std::vector<size_t> last_uses(instructions.size(), kNeverUsed);
  last_uses[root->position] = instructions.size();
  for (size_t user = root->position; user > 0; --user) {
    if (last_uses[user] == kNeverUsed) continue;
    for (const HloInstruction* operand : instructions[user].operands) {
      last_uses[operand->position] = std::max(last_uses[operand->position], user);
    }
  }
  return last_uses;
}

std::vector<Shape> HloModule::ParameterArrays() const {
  std::vector<Shape> arrays;
  for (const HloInstruction* parameter : entry->parameters) {
    std::ranges::move(parameter->shape.Leaves(), std::back_inserter(arrays));
  }
  return arrays;
}

}  // namespace xla_dev
