#include <algorithm>

#include <absl/strings/str_join.h>
#include <fmt/format.h>

#include "xla_dev/base/text.h"
#include "xla_dev/compiler/schedule.h"

namespace xla_dev::compiler {

std::string NameOf(const Step& step) {
  if (const auto* const dot = std::get_if<MatMul>(&step.work)) {
    return fmt::format("dot {}{}×{}×{}", dot->batch > 1 ? fmt::format("{}×", dot->batch) : "",
                       dot->m, dot->k, dot->n);
  }
  constexpr size_t kMostNamed = 4;
  const Loop& loop = std::get<Loop>(step.work);
  std::vector<std::string> names;
  for (const Operation& operation : loop.operations) {
    const bool reduces = operation.kind == Operation::Kind::kReduce;
    if (operation.op == ScalarOp::kBitCast) continue;
    std::string name = (reduces ? "reduce-" : "") + Lowercase(FunctionName(operation.op));
    if (std::ranges::count(names, name) > 0) continue;
    names.push_back(names.size() < kMostNamed ? std::move(name) : "…");
    if (names.size() > kMostNamed) break;
  }
  return fmt::format("{} {}", names.empty() ? "copy" : Join(names, ", "),
                     absl::StrJoin(loop.sizes, "×"));
}

}  // namespace xla_dev::compiler
