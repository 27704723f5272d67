#include <algorithm>
#include <set>
#include <string>

#include <absl/container/flat_hash_set.h>
#include <absl/strings/str_join.h>

#include "xla_dev/base/status.h"
#include "xla_dev/compiler/lower.h"

namespace xla_dev::compiler {
namespace {

using enum HloOpcode;

bool Reduces(HloOpcode opcode) { return opcode == kReduce || opcode == kReduceWindow; }

bool ChangesWidth(const HloInstruction& instruction) {
  return ByteWidth(instruction.shape.element_type()) !=
         ByteWidth(instruction.operand_shape(0).element_type());
}

// A reducer is applied to whole arrays, so it may only work on scalars, each on its own.
bool SuitsAReducer(const HloInstruction& instruction) {
  const HloOpcode opcode = instruction.opcode;
  const auto is_scalar = [](const Shape* node) { return node->rank() == 0; };
  return std::ranges::all_of(instruction.shape.Nodes(), is_scalar) && opcode != kDot &&
         !Reduces(opcode) && opcode != kPad;
}

// Empty if it can be compiled.
std::string WhatIsLacking(const HloInstruction& instruction, bool in_reducer) {
  std::string name(OpcodeName(instruction.opcode));
  switch (instruction.opcode) {
    case kConditional:
    case kDynamicSlice:
    case kDynamicUpdateSlice:
    case kGather:
    case kWhile:
      return name;
    case kBitcast:
    case kBitcastConvert:
      if (ChangesWidth(instruction)) return name + " to another width";
      [[fallthrough]];
    default:
      return in_reducer && !SuitsAReducer(instruction) ? name + " inside a reducer" : "";
  }
}

}  // namespace

absl::Status CheckCompilable(const HloModule& module) {
  using Use = std::pair<const HloComputation*, /*in a reducer*/ bool>;
  std::vector<Use> pending = {{module.entry, false}};
  absl::flat_hash_set<Use> seen;
  std::set<std::string> lacking;
  while (!pending.empty()) {
    const auto [computation, in_reducer] = pending.back();
    pending.pop_back();
    const std::vector<size_t> last_uses = computation->LastUses();
    for (const HloInstruction& instruction : computation->instructions) {
      if (last_uses[instruction.position] == HloComputation::kNeverUsed) continue;
      lacking.insert(WhatIsLacking(instruction, in_reducer));
      for (const HloComputation* callee : instruction.attributes().called) {
        const Use use(callee, in_reducer || Reduces(instruction.opcode));
        if (seen.insert(use).second) pending.push_back(use);
      }
    }
  }
  lacking.erase("");
  if (lacking.empty()) return absl::OkStatus();
  return Unimplemented("the compiler lacks {}", absl::StrJoin(lacking, ", "));
}

}  // namespace xla_dev::compiler
