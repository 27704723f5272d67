#include <algorithm>
#include <initializer_list>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "pjrt/formats/hlo_proto.h"

namespace xla_dev::pjrt {
namespace {

// The ways in which one array flows into another. Every edge has kValue.
enum Flow : uint8_t {
  kValue = 1,
  kIndex = 2,    // An integer that could still be the same index afterwards.
  kInPlace = 4,  // Element by element, as weights go into their update.
  kUnchanged = kValue | kIndex | kInPlace,
};

// The arrays of one value: one, or the leaves of a tuple.
using Leaves = std::vector<size_t>;

bool IsOneOf(std::string_view opcode, std::initializer_list<std::string_view> opcodes) {
  return std::ranges::count(opcodes, opcode) > 0;
}

size_t CountLeaves(const wire::Shape& shape) {
  size_t count = shape.element_type() == kTupleType ? 0 : 1;
  for (const wire::Shape& part : shape.tuple_shapes()) count += CountLeaves(part);
  return count;
}

// A graph with a node for each array of a module. Computations are expanded where they are called.
class FlowGraph {
 public:
  struct Edge {
    size_t other;
    uint8_t flow;
  };
  struct Node {
    const ElementType* element = nullptr;
    int64_t size = 0;
    std::vector<Edge> sources;
    std::vector<Edge> users;
  };
  using Direction = std::vector<Edge> Node::*;

  explicit FlowGraph(const wire::Module& module) {
    for (const wire::Computation& one : module.computations()) computations_[one.id()] = &one;
    if (!computations_.contains(module.entry_id())) return;
    std::vector<Leaves> arguments;
    for (const wire::Shape& shape : module.program_shape().parameters())
      arguments.push_back(AddNodes(shape));
    results = Call(module.entry_id(), arguments, /*depth=*/0);
  }

  // Marks what `open` reaches by edges of this `flow`, and gives the nodes that were not yet
  // marked, the nearest first.
  Leaves Spread(Leaves open, Direction direction, Flow flow, std::vector<bool>& marked) const {
    marked.resize(nodes.size());
    Leaves reached;
    for (size_t next = 0; next < open.size(); ++next) {
      const size_t node = open[next];
      if (marked[node]) continue;
      marked[node] = true;
      reached.push_back(node);
      for (const Edge& edge : nodes[node].*direction) {
        if ((edge.flow & flow) != 0) open.push_back(edge.other);
      }
    }
    return reached;
  }

  std::vector<bool> Reach(const Leaves& from, Direction direction, Flow flow) const {
    std::vector<bool> marked;
    Spread(from, direction, flow, marked);
    return marked;
  }

  std::vector<Node> nodes;
  Leaves results;
  Leaves conditions;  // The conditions of loops and branches.
  Leaves searched;    // What a sort or a library works on, in a time that depends on the values.
  Leaves radicands;   // What a root or a logarithm is taken of.
  Leaves random;
  Leaves tables;                                    // What is gathered from or scattered into.
  std::vector<std::pair<int64_t, size_t>> indices;  // Pairs of a table's rows and an index's node.

 private:
  struct Operand {
    const wire::Shape* shape;
    Leaves leaves;
  };

  Leaves AddNodes(const wire::Shape& shape) {
    if (shape.element_type() != kTupleType) {
      const auto element =
          std::ranges::find(ElementTypes(), shape.element_type(), &ElementType::xla_number);
      Node& node =
          nodes.emplace_back(Node{element == ElementTypes().end() ? nullptr : &*element, 1});
      for (const int64_t dimension : shape.dimensions()) node.size *= dimension;
      return {nodes.size() - 1};
    }
    Leaves leaves;
    for (const wire::Shape& part : shape.tuple_shapes())
      std::ranges::copy(AddNodes(part), std::back_inserter(leaves));
    return leaves;
  }

  void Join(size_t from, size_t to, uint8_t flow) {
    nodes[to].sources.push_back({from, flow});
    nodes[from].users.push_back({to, flow});
  }

  void JoinLeafByLeaf(const Leaves& from, const Leaves& to) {
    for (size_t i = 0; i < std::min(from.size(), to.size()); ++i) Join(from[i], to[i], kUnchanged);
  }

  // Joins through one extra node, so that the edges do not grow with the product of the counts.
  void JoinAll(const Leaves& from, const Leaves& to) {
    const size_t hub = nodes.size();
    nodes.emplace_back();
    for (const size_t node : from) Join(node, hub, kValue);
    for (const size_t node : to) Join(hub, node, kValue);
  }

  bool HoldsIntegers(size_t node) const {
    return nodes[node].element != nullptr && IsInteger(nodes[node].element->stored_as);
  }

  Leaves Call(int64_t id, const std::vector<Leaves>& arguments, int depth) {
    // Newer versions of XLA put the computation's id in the upper half of an instruction's.
    absl::flat_hash_map<uint32_t, Operand> values;
    const wire::Computation& computation = *computations_.at(id);
    for (const wire::Instruction& instruction : computation.instructions()) {
      std::vector<const Operand*> operands;
      for (const int64_t operand : instruction.operand_ids())
        operands.push_back(&values.at(operand));
      Leaves leaves = instruction.opcode() == "parameter"
                          ? arguments.at(instruction.parameter_number())
                          : Add(instruction, operands, depth);
      values[instruction.id()] = {&instruction.shape(), std::move(leaves)};
    }
    return values.at(computation.root_id()).leaves;
  }

  Leaves Add(const wire::Instruction& instruction, std::span<const Operand* const> operands,
             int depth) {
    const std::string& opcode = instruction.opcode();
    if (opcode == "get-tuple-element") return PartOf(*operands[0], instruction.tuple_index());
    std::vector<Leaves> arguments;
    Leaves all;
    for (const Operand* operand : operands) {
      arguments.push_back(operand->leaves);
      all.insert(all.end(), operand->leaves.begin(), operand->leaves.end());
    }
    if (opcode == "tuple" || opcode == "opt-barrier") return all;

    // Past these limits a call counts as one operation on all that it is given.
    constexpr int kDeepest = 200;
    constexpr size_t kMostNodes = 4'000'000;
    const bool expands = depth < kDeepest && nodes.size() < kMostNodes;
    if (expands && (opcode == "call" || opcode == "fusion"))
      return Call(instruction.called_ids(0), arguments, depth + 1);
    Leaves made = AddNodes(instruction.shape());
    if (expands && opcode == "while") {
      JoinLeafByLeaf(all, made);
      JoinLeafByLeaf(Call(instruction.called_ids(0), {made}, depth + 1), made);
      Decide(Call(instruction.called_ids(1), {made}, depth + 1), made);
    } else if (expands && opcode == "conditional") {
      for (int i = 0; i < instruction.called_ids_size(); ++i)
        JoinLeafByLeaf(Call(instruction.called_ids(i), {arguments.at(i + 1)}, depth + 1), made);
      Decide(arguments.front(), made);
    } else {
      JoinOperation(opcode, all, made);
      NoteNeeds(instruction, operands, all, made);
    }
    return made;
  }

  Leaves PartOf(const Operand& tuple, int64_t index) {
    // The starts are cached, since a loop's tuple may have thousands of parts to take out.
    auto [known, is_new] = part_starts_.try_emplace(tuple.shape, 1, 0);
    std::vector<size_t>& starts = known->second;
    for (int i = 0; is_new && i < tuple.shape->tuple_shapes_size(); ++i)
      starts.push_back(starts.back() + CountLeaves(tuple.shape->tuple_shapes(i)));
    const auto part =
        std::span(tuple.leaves).subspan(starts.at(index), starts.at(index + 1) - starts[index]);
    return {part.begin(), part.end()};
  }

  void Decide(const Leaves& condition, const Leaves& decided) {
    conditions.insert(conditions.end(), condition.begin(), condition.end());
    JoinAll(condition, decided);
  }

  void JoinOperation(const std::string& opcode, const Leaves& from, const Leaves& to) {
    if (to.size() != 1) {
      const bool keeps_apart = opcode == "copy" || opcode.starts_with("all-");
      return keeps_apart && from.size() == to.size() ? JoinLeafByLeaf(from, to) : JoinAll(from, to);
    }
    const bool looks_up = IsOneOf(opcode, {"gather", "dynamic-slice"});
    const bool scrambles = IsOneOf(opcode, {"xor", "shift-right-logical", "rng-bit-generator"});
    const bool mixes =
        looks_up || IsOneOf(opcode, {"dot", "convolution", "custom-call", "fft", "reduce"});
    for (size_t i = 0; i < from.size(); ++i) {
      uint8_t flow = kValue;
      if (HoldsIntegers(from[i]) && HoldsIntegers(to[0]) && !scrambles && (!looks_up || i == 0))
        flow |= kIndex;
      if (nodes[from[i]].size == nodes[to[0]].size && !mixes) flow |= kInPlace;
      Join(from[i], to[0], flow);
    }
  }

  void NoteNeeds(const wire::Instruction& instruction, std::span<const Operand* const> operands,
                 const Leaves& from, const Leaves& to) {
    const std::string& opcode = instruction.opcode();
    const auto note = [](Leaves& list, const Leaves& more) {
      list.insert(list.end(), more.begin(), more.end());
    };
    if (IsOneOf(opcode, {"while", "conditional"})) note(conditions, from);
    if (IsOneOf(opcode, {"sort", "custom-call"})) note(searched, from);
    if (IsOneOf(opcode, {"sqrt", "rsqrt", "log"})) note(radicands, from);
    if (IsOneOf(opcode, {"gather", "scatter"})) note(tables, operands[0]->leaves);
    if (IsOneOf(opcode, {"rng", "rng-get-and-update-state"})) note(random, to);

    // A window of `size` rows must end within the table, which limits where it can start.
    const auto note_index = [&](size_t operand, int64_t dimension, int64_t size) {
      const int64_t rows = operands[0]->shape->dimensions(static_cast<int>(dimension)) - size + 1;
      if (rows > 1) indices.emplace_back(rows, operands[operand]->leaves.at(0));
    };
    for (const int64_t dimension : instruction.gather().indexed_dimensions())
      note_index(1, dimension, instruction.gather_sizes(static_cast<int>(dimension)));
    for (const int64_t dimension : instruction.scatter().indexed_dimensions())
      note_index(operands.size() / 2, dimension, 1);
    if (!IsOneOf(opcode, {"dynamic-slice", "dynamic-update-slice"})) return;
    const size_t first = opcode == "dynamic-slice" ? 1 : 2;
    const wire::Shape& window = first == 1 ? instruction.shape() : *operands[1]->shape;
    for (int i = 0; i < window.dimensions_size() && first + i < operands.size(); ++i)
      note_index(first + i, i, window.dimensions(i));
  }

  absl::flat_hash_map<int64_t, const wire::Computation*> computations_;
  absl::flat_hash_map<const wire::Shape*, std::vector<size_t>> part_starts_;
};

constexpr FlowGraph::Direction kBackwards = &FlowGraph::Node::sources;
constexpr FlowGraph::Direction kForwards = &FlowGraph::Node::users;

// The parameters are the graph's first nodes, so a node's number below their count is a
// parameter's.
void FindUses(FlowGraph& graph, std::vector<ParameterUse>& uses) {
  const std::vector<bool> controls = graph.Reach(graph.conditions, kBackwards, kValue);
  const std::vector<bool> searched = graph.Reach(graph.searched, kBackwards, kInPlace);
  const std::vector<bool> rooted = graph.Reach(graph.radicands, kBackwards, kInPlace);
  for (size_t i = 0; i < uses.size(); ++i) {
    uses[i].decides_control = controls[i];
    uses[i].decides_work = controls[i] || searched[i];
    uses[i].domain.is_positive = rooted[i];
  }
  // The smallest table comes first, since an index has to fit all that it is used on.
  std::ranges::sort(graph.indices);
  std::vector<bool> marked;
  for (const auto& [rows, index] : graph.indices) {
    for (const size_t node : graph.Spread({index}, kBackwards, kIndex, marked)) {
      if (node < uses.size() && !controls[node]) uses[node].domain.table_rows = rows;
    }
  }
}

// A result is the new value of the nearest free parameter of its shape that goes into it in place:
// in w - rate * (w - target), that is w.
void FindUpdates(const FlowGraph& graph, Signature& signature) {
  std::vector<ParameterUse>& uses = signature.uses;
  absl::flat_hash_set<size_t> overwriting;
  for (const ParameterUse& use : uses) {
    if (use.overwritten_by) overwriting.insert(*use.overwritten_by);
  }
  std::vector<bool> marked;
  for (size_t result = 0; result < signature.results.size(); ++result) {
    if (overwriting.contains(result)) continue;
    const Leaves reached = graph.Spread({graph.results[result]}, kBackwards, kInPlace, marked);
    for (const size_t node : reached) marked[node] = false;
    const auto nearest = std::ranges::find_if(reached, [&](size_t node) {
      return node < uses.size() && !uses[node].is_donated &&
             !signature.declared[node].is_constant && !uses[node].updated_as &&
             signature.parameters[node] == signature.results[result];
    });
    if (nearest != reached.end()) uses[*nearest].updated_as = result;
  }
}

void FindOrigins(const FlowGraph& graph, Signature& signature) {
  Leaves f16;
  Leaves bf16;
  for (size_t node = 0; node < graph.nodes.size(); ++node) {
    const ElementType* const element = graph.nodes[node].element;
    if (element == nullptr) continue;
    if (element->name == "f16") f16.push_back(node);
    if (element->name == "bf16" || (element->is_narrow() && element->name.starts_with('f')))
      bf16.push_back(node);
  }
  const std::vector<bool> from_f16 = graph.Reach(f16, kForwards, kValue);
  const std::vector<bool> from_bf16 = graph.Reach(bf16, kForwards, kValue);
  const std::vector<bool> random = graph.Reach(graph.random, kForwards, kValue);
  for (size_t i = 0; i < signature.origins.size(); ++i) {
    const size_t node = graph.results[i];
    signature.origins[i] = {from_f16[node], from_bf16[node], random[node]};
  }
}

}  // namespace

void TraceDataflow(const wire::Module& module, Signature& signature) {
  signature.origins.resize(signature.results.size());
  FlowGraph graph(module);
  if (graph.results.size() != signature.results.size()) return;
  FindUses(graph, signature.uses);
  FindUpdates(graph, signature);
  FindOrigins(graph, signature);
  for (const size_t table : graph.tables) {
    const FlowGraph::Node& node = graph.nodes[table];
    if (node.element != nullptr)
      signature.table_bytes += node.size * ByteWidth(node.element->stored_as);
  }
}

}  // namespace xla_dev::pjrt
