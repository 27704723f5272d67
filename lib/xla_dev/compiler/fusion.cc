#include "xla_dev/compiler/fusion.h"

#include <algorithm>

namespace xla_dev::compiler {
namespace {

// Bounds a kernel's compile time, and keeps its pointers within CUDA's 4 KiB of parameters.
constexpr size_t kMostEdges = 480;
constexpr size_t kMostCopies = 16;

// A fusion wants a node's elements at `index`.
struct Use {
  int fusion;
  IndexMap index;

  bool operator==(const Use&) const = default;
};

// Fusions are made from the last to run to the first, so a higher number runs earlier.
struct Demand {
  std::vector<Use> uses;  // Distinct. Past kMostCopies no more are kept, and the rest are loads.
  int first_loader = -1;  // The first fusion to run among those that must read it from memory.
};

size_t SpareAxis(const Fusion& fusion) { return fusion.space.size() - 1; }

size_t RowAxis(const Fusion& fusion) {
  if (fusion.reduced_axis) return *fusion.reduced_axis;
  for (size_t axis = SpareAxis(fusion); axis-- > 0;) {
    if (fusion.space[axis] > 1) return axis;
  }
  return SpareAxis(fusion);
}

// How many distinct elements `index` picks.
int64_t CountDistinct(const Fusion& fusion, const IndexMap& index) {
  int64_t count = 1;
  for (size_t axis = 0; axis < fusion.space.size(); ++axis) {
    if (DependsOn(index, axis)) count *= fusion.space[axis];
  }
  return count;
}

// A loop computes a value once, once for each row, or once for each element.
int64_t CountEvaluations(const Fusion& fusion, const IndexMap& index) {
  if (CountDistinct(fusion, index) == 1) return 1;
  const size_t row = RowAxis(fusion);
  return Product(fusion.space) / (DependsOn(index, row) ? 1 : fusion.space[row]);
}

class Fuser {
 public:
  explicit Fuser(const Graph& graph) : graph_(graph), demands_(graph.size()) {}

  std::vector<Fusion> Run() && {
    // Users come first, so all that is asked of a node is known when its turn comes.
    for (NodeId id = graph_.size() - 1; id >= 0; --id) {
      const Demand demand = std::move(demands_[id]);
      const bool must_store = demand.first_loader >= 0 || graph_.results().contains(id);
      if (!must_store && demand.uses.empty()) continue;
      const Node& node = graph_.node(id);
      if (node.kind == Node::Kind::kDot) AddDot(id);
      if (node.kind == Node::Kind::kAssemble) AddAssembly(id);
      if (!node.fusible() || (!must_store && TryInline(id, demand))) continue;
      if (!TryStoreFromUser(id, demand) && !TryStoreFromSibling(id, demand)) StoreAlone(id);
    }
    std::ranges::reverse(fusions_);
    return std::move(fusions_);
  }

 private:
  bool TryInline(NodeId id, const Demand& demand) {
    const Node& node = graph_.node(id);
    if (node.kind == Node::Kind::kReduceRow && demand.uses.size() > 1) return false;
    int64_t evaluations = 0;
    for (const Use& use : demand.uses) {
      if (!Fits(node, use, demand.uses.size())) return false;
      evaluations += CountEvaluations(fusions_[use.fusion], use.index);
    }
    if (evaluations > Product(node.sizes) && !Widens(node)) return false;
    for (const Use& use : demand.uses) Join(id, use);
    return true;
  }

  // The user that runs first computes it, and stores it for the others.
  bool TryStoreFromUser(NodeId id, const Demand& demand) {
    if (demand.uses.empty()) return false;
    const Use& first = *std::ranges::max_element(demand.uses, {}, &Use::fusion);
    if (first.fusion <= demand.first_loader ||
        std::ranges::count(demand.uses, first.fusion, &Use::fusion) > 1) {
      return false;
    }
    const Node& node = graph_.node(id);
    const Fusion& fusion = fusions_[first.fusion];
    const int64_t count = Product(node.sizes);
    const int64_t all = Product(fusion.space);
    const bool by_rows = fusion.reduced_axis && !DependsOn(first.index, *fusion.reduced_axis);
    const int64_t stores = by_rows ? all / fusion.space[*fusion.reduced_axis] : all;
    // A reduction that fits has one value for each row, whether or not the loop reduces yet.
    const bool once_each = stores == count || node.kind == Node::Kind::kReduceRow;
    if (!once_each || CountDistinct(fusion, first.index) != count || !Fits(node, first)) {
      return false;
    }
    JoinAndStore(id, first);
    return true;
  }

  // The loop that would run right after it, over the same space, takes it along.
  bool TryStoreFromSibling(NodeId id, const Demand& demand) {
    const int next = static_cast<int>(fusions_.size()) - 1;
    if (next <= demand.first_loader || std::ranges::count(demand.uses, next, &Use::fusion) > 0) {
      return false;
    }
    const Node& node = graph_.node(id);
    const Fusion& fusion = fusions_[next];
    if (fusion.dot || !std::equal(node.sizes.begin(), node.sizes.end(), fusion.space.begin(),
                                  fusion.space.end() - 1)) {
      return false;
    }
    const Use use = WholeSpace(next);
    if (!Fits(node, use)) return false;
    JoinAndStore(id, use);
    return true;
  }

  void StoreAlone(NodeId id) { JoinAndStore(id, WholeSpace(NewFusion(graph_.node(id).sizes))); }

  void AddDot(NodeId id) {
    const int number = NewFusion({});
    fusions_[number].dot = id;
    for (const View& operand : graph_.node(id).operands) Request(operand, number, {});
  }

  void AddAssembly(NodeId id) {
    const Node& node = graph_.node(id);
    for (size_t i = node.operands.size(); i-- > 0;) {
      const View& part = node.operands[i];
      // Neighbours of one size do not overlap, so one loop can write them all.
      constexpr size_t kEdges = 2;
      const bool joins = i + 1 < node.operands.size() && part.sizes == node.operands[i + 1].sizes &&
                         edges_.back() < kMostEdges / 2;
      if (!joins) NewFusion(part.sizes);
      edges_.back() += kEdges;
      const Use whole = WholeSpace(static_cast<int>(fusions_.size()) - 1);
      Fusion& fusion = fusions_.back();
      const size_t rank = fusion.space.size();
      const View value{part.node, fusion.space, Compose(part.index, whole.index, rank), part.flat};
      fusion.outputs.push_back({value, id, Compose(node.placements[i], whole.index, rank)});
      Request(part, whole.fusion, whole.index);
    }
  }

  // Converting twice costs less than storing the wider type.
  bool Widens(const Node& node) const {
    return node.operands.size() == 1 &&
           ByteWidth(node.type) > ByteWidth(graph_.type(node.operands[0]));
  }

  bool Fits(const Node& node, const Use& use, size_t copies = 1) const {
    if (edges_[use.fusion] + copies * (node.operands.size() + 1) > kMostEdges) return false;
    return node.kind != Node::Kind::kReduceRow || AxisToReduce(node, use).has_value();
  }

  // An axis of the right length, such that each row along it wants one element of its own.
  std::optional<size_t> AxisToReduce(const Node& node, const Use& use) const {
    const Fusion& fusion = fusions_[use.fusion];
    const int64_t distinct = CountDistinct(fusion, use.index);
    if (!fusion.reduced_axis && distinct == Product(fusion.space)) return SpareAxis(fusion);
    const size_t axis = RowAxis(fusion);
    const int64_t length = node.operands[0].sizes.back();
    if (fusion.space[axis] != length || DependsOn(use.index, axis) ||
        distinct * length != Product(fusion.space)) {
      return std::nullopt;
    }
    return axis;
  }

  void Join(NodeId id, const Use& use) {
    const Node& node = graph_.node(id);
    Fusion& fusion = fusions_[use.fusion];
    if (node.kind == Node::Kind::kReduceRow) {
      fusion.reduced_axis = AxisToReduce(node, use);
      fusion.space[*fusion.reduced_axis] = node.operands[0].sizes.back();
    }
    edges_[use.fusion] += node.operands.size() + 1;
    fusion.members.push_back({id, use.index});
    const IndexMap index = OperandIndex(graph_, fusion, fusion.members.back());
    for (const View& operand : node.operands) Request(operand, use.fusion, index);
  }

  void JoinAndStore(NodeId id, const Use& use) {
    Join(id, use);
    Fusion& fusion = fusions_[use.fusion];
    const Affine positions =
        Compose(RowMajorPositions(graph_.node(id).sizes), use.index, fusion.space.size());
    fusion.outputs.push_back({{id, fusion.space, use.index}, id, positions});
  }

  void Request(const View& operand, int fusion, const IndexMap& index) {
    Demand& demand = demands_[operand.node];
    if (!operand.flat) {
      Use use{fusion, Compose(operand.index, index, fusions_[fusion].space.size())};
      if (std::ranges::count(demand.uses, use) > 0) return;
      if (demand.uses.size() < kMostCopies) return demand.uses.push_back(std::move(use));
    }
    demand.first_loader = std::max(demand.first_loader, fusion);
  }

  int NewFusion(const Dimensions& sizes) {
    fusions_.push_back({.space = Concat(sizes, {1})});
    edges_.push_back(0);
    return static_cast<int>(fusions_.size()) - 1;
  }

  Use WholeSpace(int number) const {
    const Fusion& fusion = fusions_[number];
    return {number, Projection(fusion.space, OtherAxes(SpareAxis(fusion), {}))};
  }

  const Graph& graph_;
  std::vector<Demand> demands_;
  std::vector<Fusion> fusions_;
  std::vector<size_t> edges_;  // For each fusion, its members' operands and results.
};

}  // namespace

std::vector<Fusion> Fuse(const Graph& graph) { return Fuser(graph).Run(); }

IndexMap OperandIndex(const Graph& graph, const Fusion& fusion, const Fusion::Member& member) {
  IndexMap index = member.index;
  if (graph.node(member.node).kind == Node::Kind::kReduceRow) {
    index.push_back(Projection(fusion.space, {static_cast<int64_t>(*fusion.reduced_axis)})[0]);
  }
  return index;
}

}  // namespace xla_dev::compiler
