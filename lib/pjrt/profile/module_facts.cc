#include "pjrt/profile/module_facts.h"

#include <algorithm>
#include <cmath>
#include <set>

#include <absl/container/flat_hash_map.h>
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <fmt/format.h>
#include <re2/re2.h>

#include "pjrt/formats/hlo_proto.h"

namespace xla_dev::pjrt {
namespace {

// By XLA's numbers. Later types take a byte or less.
std::pair<std::string_view, double> ElementType(int number) {
  constexpr auto kTypes = std::to_array<std::pair<std::string_view, double>>({{"", 0},
                                                                              {"pred", 1},
                                                                              {"s8", 1},
                                                                              {"s16", 2},
                                                                              {"s32", 4},
                                                                              {"s64", 8},
                                                                              {"u8", 1},
                                                                              {"u16", 2},
                                                                              {"u32", 4},
                                                                              {"u64", 8},
                                                                              {"f16", 2},
                                                                              {"f32", 4},
                                                                              {"f64", 8},
                                                                              {"", 0},
                                                                              {"", 0},
                                                                              {"c64", 8},
                                                                              {"bf16", 2},
                                                                              {"token", 0},
                                                                              {"c128", 16}});
  return number >= 0 && number < std::ssize(kTypes) ? kTypes[number] : std::pair("x8", 1.0);
}

double ElementsOf(const wire::Shape& shape) {
  if (shape.tuple_shapes_size() > 0) return ElementsOf(shape.tuple_shapes(0));
  double elements = 1;
  for (const int64_t size : shape.dimensions())
    elements = std::min(elements * static_cast<double>(std::max<int64_t>(size, 0)), 1e30);
  return elements;
}

double BytesOf(const wire::Shape& shape) {
  double bytes = ElementsOf(shape) * ElementType(shape.element_type()).second;
  for (const wire::Shape& part : shape.tuple_shapes()) bytes += BytesOf(part);
  return bytes;
}

std::string TextOf(const wire::Shape& shape) {
  if (shape.tuple_shapes_size() > 0) return TextOf(shape.tuple_shapes(0)) + ", …";
  return fmt::format("{}[{}]", ElementType(shape.element_type()).first,
                     absl::StrJoin(shape.dimensions(), ","));
}

double DimensionOf(const wire::Shape& shape, int64_t index) {
  const bool exists = index >= 0 && index < shape.dimensions_size();
  return exists ? std::max(static_cast<double>(shape.dimensions(static_cast<int>(index))), 1.0) : 1;
}

// A kernel has its instruction's name, with _ for each other mark. AMD's end in .kd.
std::string AsKernelName(std::string_view name) {
  std::string plain(name.ends_with(".kd") ? name.substr(0, name.size() - 3) : name);
  std::ranges::replace_if(plain, [](char letter) { return !absl::ascii_isalnum(letter); }, '_');
  return plain;
}

bool IsAmong(std::string_view opcode, std::string_view words) {
  return absl::StrContains(fmt::format(" {} ", words), fmt::format(" {} ", opcode));
}

bool ReadsOnlyAPart(const wire::Instruction& reader, int64_t operand) {
  return IsAmong(reader.opcode(), "slice dynamic-slice gather dynamic-update-slice") &&
         reader.operand_ids_size() > 0 && reader.operand_ids(0) == operand;
}

// About how many additions each element of the result takes as long as.
double FlopsPerElement(std::string_view opcode) {
  if (IsAmong(opcode,
              "exponential exponential-minus-one log log-plus-one logistic tanh sine "
              "cosine tan erf power atan2 cbrt"))
    return 20;
  if (IsAmong(opcode, "divide remainder sqrt rsqrt")) return 8;
  return IsAmong(opcode,
                 "parameter constant bitcast reshape broadcast copy transpose tuple slice "
                 "get-tuple-element dynamic-slice dynamic-update-slice concatenate pad "
                 "gather scatter reverse iota while call conditional")
             ? 0
             : 1;
}

class ModuleReader {
 public:
  ModuleReader(const wire::PlannedModule& planned, const std::vector<std::string>& own_packages)
      : planned_(planned), own_packages_(own_packages) {
    for (const wire::Computation& computation : planned.module().computations()) {
      computations_[computation.id()] = &computation;
      for (const wire::Instruction& one : computation.instructions()) {
        instructions_[one.id()] = &one;
        for (const int64_t operand : one.operand_ids()) users_[IdIn(one, operand)].push_back(&one);
      }
    }
  }

  ModuleFacts Describe() {
    ModuleFacts module;
    std::set<int64_t> fused;
    for (const auto& [id, one] : instructions_) {
      if (one->opcode() == "fusion")
        fused.insert(one->called_ids().begin(), one->called_ids().end());
    }
    for (const auto& [id, computation] : computations_) {
      if (fused.contains(id)) continue;
      for (const wire::Instruction& one : computation->instructions()) {
        InstructionFacts& facts = module.instructions[AsKernelName(one.name())] = FactsOf(one);
        facts.runs_once = id == planned_.module().entry_id();
      }
    }
    FindPeak(module);
    return module;
  }

 private:
  // Newer releases put the computation's number in an id's upper half, and may leave it out here.
  static int64_t IdIn(const wire::Instruction& user, int64_t id) {
    return id >> 32 == 0 ? (user.id() >> 32 << 32) | id : id;
  }

  const wire::Instruction& Operand(const wire::Instruction& user, int index) const {
    const auto found = index < user.operand_ids_size()
                           ? instructions_.find(IdIn(user, user.operand_ids(index)))
                           : instructions_.end();
    return found == instructions_.end() ? wire::Instruction::default_instance() : *found->second;
  }

  const wire::Computation& Called(const wire::Instruction& caller) const {
    const auto found = caller.called_ids_size() > 0 ? computations_.find(caller.called_ids(0))
                                                    : computations_.end();
    return found == computations_.end() ? wire::Computation::default_instance() : *found->second;
  }

  bool TakeOwnLine(const wire::Instruction& one, InstructionFacts& facts) const {
    const wire::Frames& frames = planned_.module().frames();
    const auto has = [](const auto& list, int number) {
      return number >= 1 && number <= list.size();
    };
    std::string file = one.source().file();
    int line = one.source().line();
    int number = one.source().frame();
    for (int depth = 0; depth < 100 && has(frames.frames(), number); ++depth) {
      const wire::Frames::Frame& frame = frames.frames(number - 1);
      number = frame.caller();
      if (!has(frames.places(), frame.place())) break;
      const wire::Frames::Place& place = frames.places(frame.place() - 1);
      if (!has(frames.files(), place.file())) break;
      const std::string& path = frames.files(place.file() - 1);
      const bool is_users = IsUsersFile(path, own_packages_);
      if (is_users || file.empty()) std::tie(file, line) = std::pair(path, place.line());
      if (is_users) break;
    }
    if (file.empty() || line <= 0) return false;
    std::tie(facts.file, facts.line) = std::pair(file, line);
    return true;
  }

  // XLA gives no line to what it adds, such as a copy. That takes the line of the nearest reader
  // of its result, or else of what made its input.
  void TakeNearestLine(const wire::Instruction& start, InstructionFacts& facts) const {
    constexpr size_t kMostTried = 40;
    std::vector<const wire::Instruction*> near = {&start};
    for (size_t i = 0; i < std::min(near.size(), kMostTried); ++i) {
      const wire::Instruction& one = *near[i];
      if (TakeOwnLine(one, facts)) return;
      const auto& inner = Called(one).instructions();
      if (std::any_of(inner.rbegin(), inner.rend(),
                      [&](const wire::Instruction& part) { return TakeOwnLine(part, facts); }))
        return;
      if (const auto users = users_.find(one.id()); users != users_.end())
        near.insert(near.end(), users->second.begin(), users->second.end());
      if (one.operand_ids_size() > 0) near.push_back(&Operand(one, 0));
    }
  }

  double ProductFlops(const wire::Instruction& one) const {
    static const RE2 kContracted(R"re("lhs_contracting_dimensions":\s*\["(\d+)")re", RE2::Latin1);
    const wire::Shape& left = Operand(one, 0).shape();
    const wire::Shape& right = Operand(one, 1).shape();
    double terms = one.has_dot() ? 1 : 0;
    for (const int64_t dimension : one.dot().contracted()) terms *= DimensionOf(left, dimension);
    // cuDNN's backward convolutions have these fields too, but with other meanings.
    if (one.has_convolution() && !absl::StrContains(one.call_target(), "Backward"))
      terms = ElementsOf(right) / DimensionOf(right, one.convolution().kernel_output_features());
    if (int dimension = 0; RE2::PartialMatch(one.backend_config(), kContracted, &dimension))
      terms = DimensionOf(left, dimension);
    return 2 * std::min(terms, 1e30) * ElementsOf(one.shape());
  }

  double OtherFlops(const wire::Instruction& one) const {
    const bool goes_by_input = IsAmong(one.opcode(), "reduce reduce-window sort");
    return FlopsPerElement(one.opcode()) *
           ElementsOf(goes_by_input ? Operand(one, 0).shape() : one.shape());
  }

  // The bytes that `readers` take from an array: all of it, unless each takes only a part.
  double BytesRead(const wire::Instruction& array,
                   const std::vector<const wire::Instruction*>& readers) const {
    double parts = 0;
    for (const wire::Instruction* reader : readers) {
      const bool is_first = reader->operand_ids_size() > 0 && &Operand(*reader, 0) == &array;
      if (!is_first || !ReadsOnlyAPart(*reader, reader->operand_ids(0)))
        return BytesOf(array.shape());
      if (reader->opcode() != "dynamic-update-slice") parts += BytesOf(reader->shape());
    }
    return std::min(parts, BytesOf(array.shape()));
  }

  double BytesWritten(const wire::Instruction& one) const {
    return BytesOf(one.opcode() == "dynamic-update-slice" ? Operand(one, 1).shape() : one.shape());
  }

  InstructionFacts FactsOf(const wire::Instruction& one) const {
    const bool is_custom = one.opcode() == "custom-call";
    InstructionFacts facts{.kind = is_custom ? one.call_target() : one.opcode(),
                           .shape = TextOf(one.shape()),
                           .result_bytes = BytesOf(one.shape())};
    const wire::Instruction* costliest = &one;
    if (one.opcode() == "fusion") {
      double most = -1;
      for (const wire::Instruction& part : Called(one).instructions()) {
        const double products = ProductFlops(part);
        const double others = products > 0 ? 0 : OtherFlops(part);
        facts.product_flops += products;
        facts.other_flops += others;
        if (part.opcode() == "parameter" && users_.contains(part.id()))
          facts.bytes += BytesRead(part, users_.at(part.id()));
        if (part.id() == IdIn(part, Called(one).root_id())) facts.bytes += BytesWritten(part);
        // Indexing does no arithmetic, but costs more than any that is fused with it.
        const bool indexes = IsAmong(part.opcode(), "gather scatter dynamic-update-slice");
        const double cost = products + (indexes ? 30 * ElementsOf(part.shape()) : others);
        if (cost >= most && part.opcode() != "parameter")
          std::tie(most, costliest) = std::pair(cost, &part);
      }
      facts.kind = costliest->opcode();
    } else {
      facts.product_flops = ProductFlops(one);
      facts.other_flops = facts.product_flops > 0 ? 0 : OtherFlops(one);
      facts.bytes = BytesWritten(one);
      for (int i = 0; i < one.operand_ids_size(); ++i)
        facts.bytes += BytesRead(Operand(one, i), {&one});
    }
    // A CPU runs a small loop as one call, whose rounds are not known.
    facts.has_cost =
        !IsAmong(one.opcode(), "custom-call call conditional") || facts.product_flops > 0;
    if (!TakeOwnLine(*costliest, facts)) TakeNearestLine(one, facts);
    return facts;
  }

  // Replays XLA's plan. Buffers that share a place in an allocation are one array.
  void FindPeak(ModuleFacts& module) const {
    using Place = std::pair<int64_t, int64_t>;
    const wire::MemoryPlan& plan = planned_.plan();
    absl::flat_hash_map<int64_t, const wire::MemoryPlan::Buffer*> buffers;
    for (const wire::MemoryPlan::Buffer& buffer : plan.buffers()) buffers[buffer.id()] = &buffer;
    const auto size_of = [&](int64_t id) {
      return buffers.contains(id) ? std::max(static_cast<double>(buffers.at(id)->size()), 0.0) : 0;
    };
    absl::flat_hash_map<int64_t, Place> temporary_places;
    std::vector<int64_t> at_peak;
    for (const wire::MemoryPlan::Allocation& allocation : plan.allocations()) {
      if (allocation.is_parameter() || allocation.slices().empty()) continue;
      if (allocation.is_result()) {
        at_peak.push_back(std::ranges::max(allocation.slices(), {}, [&](const auto& slice) {
                            return size_of(slice.buffer_id());
                          }).buffer_id());
        continue;
      }
      for (const wire::MemoryPlan::Allocation::Slice& slice : allocation.slices())
        temporary_places[slice.buffer_id()] = {allocation.index(), slice.offset()};
    }
    for (const wire::MemoryPlan::Trace& trace : plan.traces()) {
      // The first pass finds the event of the peak, and the second stops there.
      int peak_event = trace.events_size();
      std::map<Place, std::vector<int64_t>> live;
      for (int pass = 0; pass < 2; ++pass) {
        live.clear();
        double bytes = 0;
        double most = 0;
        const int last = std::min(peak_event, trace.events_size() - 1);
        for (int i = 0; i <= last; ++i) {
          const int64_t id = trace.events(i).buffer_id();
          if (!temporary_places.contains(id)) continue;
          std::vector<int64_t>& sharing = live[temporary_places.at(id)];
          bytes -= sharing.empty() ? 0 : size_of(sharing.back());
          trace.events(i).kind() == 1 ? void(std::erase(sharing, id)) : sharing.push_back(id);
          bytes += sharing.empty() ? 0 : size_of(sharing.back());
          if (bytes > most) std::tie(most, peak_event) = std::pair(bytes, i);
        }
      }
      for (const auto& [place, sharing] : live) {
        if (!sharing.empty()) at_peak.push_back(sharing.back());
      }
    }
    std::ranges::sort(at_peak, std::greater(), size_of);
    for (const int64_t id : at_peak) {
      constexpr size_t kMostNamed = 40;
      module.peak_bytes += size_of(id);
      if (module.arrays.size() == kMostNamed || !buffers.contains(id)) continue;
      const auto maker = instructions_.find(buffers.at(id)->origin().instruction_id());
      module.arrays.push_back({size_of(id), maker == instructions_.end()
                                                ? InstructionFacts()
                                                : FactsOf(*maker->second)});
    }
  }

  const wire::PlannedModule& planned_;
  const std::vector<std::string>& own_packages_;
  absl::flat_hash_map<int64_t, const wire::Computation*> computations_;
  absl::flat_hash_map<int64_t, const wire::Instruction*> instructions_;
  absl::flat_hash_map<int64_t, std::vector<const wire::Instruction*>> users_;
};

}  // namespace

bool IsUsersFile(const std::string& path, const std::vector<std::string>& own_packages) {
  static const RE2 kInstalled(
      R"(/(site|dist)-packages/|/lib/python3\.\d+/|/xla_dev_[^/]*$|^<frozen|^$)", RE2::Latin1);
  return !RE2::PartialMatch(path, kInstalled) ||
         std::ranges::any_of(own_packages, [&](const std::string& name) {
           return absl::StrContains(path, "-packages/" + name + "/") ||
                  path.ends_with("-packages/" + name + ".py");
         });
}

const InstructionFacts* ModuleFacts::Find(std::string_view name) const {
  const auto found = instructions.find(AsKernelName(name));
  return found == instructions.end() ? nullptr : &found->second;
}

ModuleFacts DescribeModule(std::string_view proto, const std::vector<std::string>& own_packages) {
  wire::PlannedModule planned;
  if (!planned.ParseFromArray(proto.data(), static_cast<int>(proto.size()))) return {};
  return ModuleReader(planned, own_packages).Describe();
}

}  // namespace xla_dev::pjrt
