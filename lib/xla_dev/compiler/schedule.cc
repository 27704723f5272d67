#include "xla_dev/compiler/schedule.h"

#include <algorithm>
#include <map>

#include <absl/container/flat_hash_set.h>
#include <absl/strings/str_join.h>
#include <fmt/format.h>

#include "xla_dev/base/text.h"

namespace xla_dev::compiler {
namespace {

bool IsFlop(const Operation& operation) {
  using enum ScalarOp;
  const ScalarOp op = operation.op;
  return IsFloat(operation.type) && op != kBitCast && op != kConvert && op != kSelect &&
         op != kBf16ToFloat && op != kF16ToFloat;
}

double CountFlops(const Loop& loop) {
  const int64_t elements = Product(loop.sizes);
  double flops = 0;
  for (const Operation& operation : loop.operations) {
    if (!IsFlop(operation)) continue;
    const int64_t rows = elements / loop.sizes.back();
    flops += static_cast<double>(operation.kind == Operation::Kind::kReduce ? elements - rows
                                 : operation.level == Level::kElement       ? elements
                                 : operation.level == Level::kRow           ? rows
                                                                            : 1);
  }
  return flops;
}

// Adds up the distinct reads of each parameter, to its size at most.
class ParameterReads {
 public:
  void Add(const Step& step, const Access& access, const Dimensions& sizes, PrimitiveType type) {
    const Buffer& buffer = step.buffers[access.buffer];
    if (buffer.kind != Buffer::Kind::kParameter) return;
    // The same elements in any order of axes are the same read.
    std::vector<std::pair<int64_t, int64_t>> axes;
    int64_t bytes = ByteWidth(type);
    for (size_t axis = 0; axis < sizes.size(); ++axis) {
      if (access.positions.strides[axis] == 0) continue;
      axes.emplace_back(access.positions.strides[axis], sizes[axis]);
      bytes *= sizes[axis];
    }
    std::ranges::sort(axes);
    if (!seen_.emplace(buffer.place, access.positions.offset, std::move(axes)).second) return;
    bytes_[buffer.place] =
        std::min<int64_t>(bytes_[buffer.place] + bytes, static_cast<int64_t>(buffer.bytes));
  }

  const std::map<size_t, int64_t>& bytes() const { return bytes_; }

 private:
  absl::flat_hash_set<std::tuple<size_t, int64_t, std::vector<std::pair<int64_t, int64_t>>>> seen_;
  std::map<size_t, int64_t> bytes_;
};

}  // namespace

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

Work CountWork(const Schedule& schedule) {
  Work work;
  ParameterReads reads;
  absl::flat_hash_set<size_t> results;
  for (const Step& step : schedule.steps) {
    if (const auto* const loop = std::get_if<Loop>(&step.work)) {
      work.flops += CountFlops(*loop);
      for (const Operation& load : loop->operations) {
        if (load.kind == Operation::Kind::kLoad) {
          reads.Add(step, load.access, loop->sizes, load.type);
        }
      }
    } else {
      const auto& dot = std::get<MatMul>(step.work);
      work.flops += 2 * static_cast<double>(dot.batch * dot.m * dot.n) * static_cast<double>(dot.k);
      reads.Add(step, dot.lhs, {dot.batch, dot.m, dot.k}, dot.operand_type);
      reads.Add(step, dot.rhs, {dot.batch, dot.k, dot.n}, dot.operand_type);
    }
    for (const Buffer& buffer : step.buffers) {
      if (buffer.kind == Buffer::Kind::kResult && results.insert(buffer.place).second) {
        work.bytes += static_cast<int64_t>(buffer.bytes);
      }
    }
  }
  for (const auto& [parameter, bytes] : reads.bytes()) work.bytes += bytes;
  return work;
}

}  // namespace xla_dev::compiler
