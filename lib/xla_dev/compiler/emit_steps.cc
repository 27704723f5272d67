#include "xla_dev/compiler/emit_steps.h"

#include <algorithm>
#include <tuple>

namespace xla_dev::compiler {
namespace {

// Where each stored node lives.
class Storage {
 public:
  Storage(const Graph& graph, std::vector<std::byte>& constants)
      : graph_(graph), constants_(constants) {}

  Buffer BufferOf(NodeId id) {
    const Node& node = graph_.node(id);
    const size_t bytes = Product(node.sizes) * ByteWidth(node.type);
    if (node.kind == Node::Kind::kParameter) return {Buffer::Kind::kParameter, node.number, bytes};
    if (node.kind == Node::Kind::kConstant) {
      return {Buffer::Kind::kConstant, PlaceConstant(id), bytes};
    }
    if (graph_.results().contains(id)) {
      return {Buffer::Kind::kResult, graph_.results().at(id), bytes};
    }
    return {Buffer::Kind::kScratch, static_cast<size_t>(id), bytes};
  }

 private:
  size_t PlaceConstant(NodeId id) {
    const auto [place, is_new] = places_.try_emplace(id, Aligned(constants_.size()));
    if (is_new) {
      const ConstBytes bytes = graph_.constant(graph_.node(id)).bytes();
      constants_.resize(place->second);
      constants_.insert(constants_.end(), bytes.begin(), bytes.end());
    }
    return place->second;
  }

  const Graph& graph_;
  std::vector<std::byte>& constants_;
  absl::flat_hash_map<NodeId, size_t> places_;
};

// Puts the reduced axis last, drops axes of size 1, and merges neighbours that every access steps
// through as one.
void SimplifyAxes(Loop& loop, std::optional<size_t> reduced_axis) {
  std::vector<Dimensions*> all_strides;
  for (Operation& operation : loop.operations) {
    if (!operation.access.positions.strides.empty()) {
      all_strides.push_back(&operation.access.positions.strides);
    }
  }
  for (Store& store : loop.stores) all_strides.push_back(&store.access.positions.strides);

  Dimensions kept;  // Of each merged run, the last axis.
  Dimensions sizes;
  for (size_t axis = 0; axis < loop.sizes.size(); ++axis) {
    if (loop.sizes[axis] == 1 || axis == reduced_axis) continue;
    const auto fits = [&](const Dimensions* strides) {
      return (*strides)[kept.back()] == (*strides)[axis] * loop.sizes[axis];
    };
    if (kept.empty() || !std::ranges::all_of(all_strides, fits)) {
      kept.emplace_back();
      sizes.push_back(1);
    }
    kept.back() = static_cast<int64_t>(axis);
    sizes.back() *= loop.sizes[axis];
  }
  if (reduced_axis || kept.empty()) {
    kept.push_back(static_cast<int64_t>(reduced_axis.value_or(0)));
    sizes.push_back(loop.sizes[kept.back()]);
  }
  for (Dimensions* strides : all_strides) *strides = Pick(*strides, kept);
  loop.sizes = sizes;
}

void AssignLevels(Loop& loop) {
  for (Operation& operation : loop.operations) {
    const Dimensions& strides = operation.access.positions.strides;
    if (std::ranges::count(strides, 0) < std::ssize(strides)) {
      operation.level = strides.back() != 0 ? Level::kElement : Level::kRow;
    }
    for (const size_t operand : operation.operands) {
      operation.level = std::max(operation.level, loop.operations[operand].level);
    }
    if (operation.kind == Operation::Kind::kReduce) operation.level = Level::kRow;
  }
  for (Store& store : loop.stores) {
    store.level =
        loop.reduces && store.access.positions.strides.back() == 0 ? Level::kRow : Level::kElement;
  }
}

class StepEmitter {
 public:
  StepEmitter(const Graph& graph, const Fusion& fusion, Storage& storage)
      : graph_(graph), fusion_(fusion), storage_(storage) {}

  Step Emit() && {
    if (fusion_.dot) {
      step_.work = EmitMatMul(*fusion_.dot);
    } else {
      step_.work = EmitLoop();
    }
    return std::move(step_);
  }

 private:
  MatMul EmitMatMul(NodeId id) {
    const Node& dot = graph_.node(id);
    const auto access = [&](const View& view) {
      return Access{BufferNumber(view.node), view.index[0]};
    };
    return {.operand_type = static_cast<PrimitiveType>(dot.number),
            .result_type = dot.type,
            .batch = dot.sizes[0],
            .m = dot.sizes[1],
            .n = dot.sizes[2],
            .k = dot.operands[0].sizes[2],
            .lhs = access(dot.operands[0]),
            .rhs = access(dot.operands[1]),
            .result = WrittenBuffer(id),
            .allows_tf32 = dot.allows_tf32};
  }

  Loop EmitLoop() {
    loop_ = {.sizes = fusion_.space, .reduces = fusion_.reduced_axis.has_value()};
    std::for_each(fusion_.members.rbegin(), fusion_.members.rend(),
                  [&](const auto& member) { this->EmitMember(member); });
    for (const auto& [value, target, positions] : fusion_.outputs) {
      loop_.stores.push_back(
          {ValueOf(value.node, value.index, value.flat), {WrittenBuffer(target), positions}});
    }
    SimplifyAxes(loop_, fusion_.reduced_axis);
    AssignLevels(loop_);
    return std::move(loop_);
  }

  void EmitMember(const Fusion::Member& member) {
    const Node& node = graph_.node(member.node);
    Operation operation{.kind = Operation::Kind::kCompute, .type = node.type, .op = node.op};
    if (node.kind == Node::Kind::kReduceRow) {
      operation.kind = Operation::Kind::kReduce;
      operation.bits = IdentityOf(node.op, node.type);
    }
    const IndexMap index = OperandIndex(graph_, fusion_, member);
    for (const View& operand : node.operands) {
      operation.operands.push_back(
          ValueOf(operand.node, Compose(operand.index, index, fusion_.space.size()), operand.flat));
    }
    values_[{member.node, member.index, false}] = loop_.operations.size();
    loop_.operations.push_back(std::move(operation));
  }

  // A member's operation, or else a load.
  size_t ValueOf(NodeId id, const IndexMap& index, bool flat) {
    const Node& node = graph_.node(id);
    if (const auto known = values_.find(Key(id, index, flat)); known != values_.end()) {
      return known->second;
    }
    if (!flat) {
      return ValueOf(id, {Compose(RowMajorPositions(node.sizes), index, fusion_.space.size())},
                     true);
    }

    Operation operation{
        .kind = Operation::Kind::kImmediate, .type = node.type, .bits = node.number};
    if (node.kind == Node::Kind::kIota) {
      operation = {.kind = Operation::Kind::kPosition, .type = node.type, .access = {0, index[0]}};
    } else if (node.kind != Node::Kind::kImmediate) {
      operation = {.kind = Operation::Kind::kLoad,
                   .type = node.type,
                   .access = {BufferNumber(id), index[0]}};
    }
    loop_.operations.push_back(std::move(operation));
    return values_[{id, index, flat}] = loop_.operations.size() - 1;
  }

  size_t BufferNumber(NodeId id) {
    const auto [number, is_new] = buffers_.try_emplace(id, step_.buffers.size());
    if (is_new) step_.buffers.push_back(storage_.BufferOf(id));
    return number->second;
  }

  size_t WrittenBuffer(NodeId id) {
    const size_t number = BufferNumber(id);
    step_.buffers[number].written = true;
    return number;
  }

  using Key = std::tuple<NodeId, IndexMap, /*flat*/ bool>;

  const Graph& graph_;
  const Fusion& fusion_;
  Storage& storage_;
  Step step_;
  Loop loop_;
  absl::flat_hash_map<Key, size_t> values_;
  absl::flat_hash_map<NodeId, size_t> buffers_;
};

}  // namespace

Schedule EmitSteps(const Graph& graph, const std::vector<Fusion>& fusions) {
  Schedule schedule;
  Storage storage(graph, schedule.constants);
  for (const Fusion& fusion : fusions) {
    schedule.steps.push_back(StepEmitter(graph, fusion, storage).Emit());
  }
  return schedule;
}

}  // namespace xla_dev::compiler
