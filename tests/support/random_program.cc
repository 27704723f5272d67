#include "tests/support/random_program.h"

#include <algorithm>
#include <array>
#include <random>
#include <vector>

#include <absl/strings/str_join.h>
#include <fmt/format.h>

#include "xla_dev/hlo/opcode.h"
#include "xla_dev/shape/affine.h"

namespace xla_dev {
namespace {

using enum PrimitiveType;

constexpr int64_t kMostElements = 30'000;

std::string List(const Dimensions& list) { return absl::StrJoin(list, ","); }

struct Value {
  std::string name;
  PrimitiveType type;
  Dimensions sizes;

  int64_t rank() const { return std::ssize(sizes); }
  std::string shape() const { return fmt::format("{}[{}]", TypeName(type), List(sizes)); }
};

class Writer {
 public:
  explicit Writer(uint64_t seed) : random_(seed) {}

  std::string Write(int steps) {
    Parameter(AnyType(), AnySizes());
    for (int i = 0; i < steps; ++i) Step();
    std::vector<std::string> shapes;
    std::vector<std::string> names;
    for (const Value& value : std::vector(pool_)) {
      if (value.name != pool_.back().name && Below(4) != 0) continue;
      const bool ends_inexact = IsFloat(value.type) && Below(4) == 0;
      const Value result = ends_inexact ? Emit(value.type, value.sizes, "{}({})",
                                               OneOf({"tanh", "erf", "logistic"}), value.name)
                                        : value;
      shapes.push_back(result.shape());
      names.push_back(result.name);
    }
    return fmt::format("{}ENTRY main {{\n{}  ROOT all = ({}) tuple({})\n}}\n", callees_, body_,
                       absl::StrJoin(shapes, ", "), absl::StrJoin(names, ", "));
  }

 private:
  int64_t Below(int64_t limit) { return static_cast<int64_t>(random_() % limit); }

  template <typename T>
  T OneOf(std::initializer_list<T> choices) {
    return choices.begin()[Below(std::ssize(choices))];
  }

  PrimitiveType AnyType() {
    return Below(2) == 0 ? OneOf({kF32, kS32}) : static_cast<PrimitiveType>(Below(13));
  }

  int64_t AnySize(int64_t room) {
    const int64_t size =
        Below(40) == 0 ? 0 : OneOf({1, 2, 2, 3, 4, 4, 5, 6, 8, 17, 33, 70, 300, 1030, 4200});
    return size <= room ? size : 1;
  }

  Dimensions AnySizes() {
    Dimensions sizes;
    for (int64_t left = OneOf({0, 1, 2, 2, 2, 3, 3, 4}); left > 0; --left) {
      sizes.push_back(AnySize(RoomBeside(sizes)));
    }
    return sizes;
  }

  static int64_t RoomBeside(const Dimensions& sizes) {
    int64_t room = kMostElements;
    for (const int64_t size : sizes) room /= std::max<int64_t>(size, 1);
    return room;
  }

  Dimensions Shuffled(int64_t rank) {
    Dimensions axes = OtherAxes(rank, {});
    for (int64_t i = 1; i < rank; ++i) std::swap(axes[i], axes[Below(i + 1)]);
    return axes;
  }

  Dimensions SomeAxes(int64_t rank) {
    Dimensions axes = Shuffled(rank);
    axes.resize(rank == 0 ? 0 : 1 + Below(rank) * Below(2));
    return axes;
  }

  template <typename... Args>
  Value Emit(PrimitiveType type, const Dimensions& sizes, fmt::format_string<Args...> format,
             Args&&... args) {
    Value value{fmt::format("v{}", count_++), type, sizes};
    body_ +=
        fmt::format("  {} = {}{{{}}} {}\n", value.name, value.shape(), List(Shuffled(value.rank())),
                    fmt::format(format, std::forward<Args>(args)...));
    return value;
  }

  Value Parameter(PrimitiveType type, const Dimensions& sizes) {
    return pool_.emplace_back(Emit(type, sizes, "parameter({})", parameters_++));
  }

  Value As(PrimitiveType type, const Value& value) {
    return type == value.type ? value : Emit(type, value.sizes, "convert({})", value.name);
  }

  Value Splat(PrimitiveType type, const Dimensions& sizes, int64_t number) {
    const Value scalar = Emit(type, {}, "constant({})", type == kPred ? number % 2 : number);
    return Emit(type, sizes, "broadcast({}), dimensions={{}}", scalar.name);
  }

  // Of these sizes, and if it can be, made from an earlier value.
  Value Like(PrimitiveType type, const Dimensions& sizes) {
    for (int tries = 0; tries < 8; ++tries) {
      const Value other = Recent();
      if (other.sizes == sizes) return As(type, other);
      Dimensions axes = Shuffled(std::ssize(sizes));
      axes.resize(std::min(axes.size(), other.sizes.size()));
      if (Pick(sizes, axes) == other.sizes) {
        return Emit(type, sizes, "broadcast({}), dimensions={{{}}}", As(type, other).name,
                    List(axes));
      }
    }
    if (!sizes.empty() && Below(4) == 0) {
      return As(type, Emit(kS32, sizes, "iota(), iota_dimension={}", Below(std::ssize(sizes))));
    }
    return Below(4) == 0 ? Splat(type, sizes, Below(9)) : Parameter(type, sizes);
  }

  Value Recent() {
    return pool_.rbegin()[Below(std::min<int64_t>(std::ssize(pool_), OneOf({2, 6, 100})))];
  }

  Value SmallWhole(const Value& value) {
    if (!IsFloat(value.type)) return value;
    return As(value.type, Emit(kS32, value.sizes, "and({}, {})", As(kS32, value).name,
                               Splat(kS32, value.sizes, 3).name));
  }

  void Step() {
    const Value x = Below(15) == 0 ? Parameter(AnyType(), AnySizes()) : Recent();
    const auto make =
        OneOf({&Writer::Elementwise, &Writer::Elementwise, &Writer::Elementwise, &Writer::Choose,
               &Writer::Convert, &Writer::Broadcast, &Writer::Transpose, &Writer::Reshape,
               &Writer::Slice, &Writer::Concatenate, &Writer::Pad, &Writer::Reduce,
               &Writer::Normalise, &Writer::ArgMax, &Writer::Pool, &Writer::Dot});
    pool_.push_back((this->*make)(x));
  }

  Value Elementwise(const Value& x) {
    using enum HloOpcode;
    const HloOpcode opcode = OneOf({kAbs,
                                    kAdd,
                                    kAnd,
                                    kCeil,
                                    kDivide,
                                    kFloor,
                                    kMaximum,
                                    kMinimum,
                                    kMultiply,
                                    kNegate,
                                    kNot,
                                    kOr,
                                    kRemainder,
                                    kRoundNearestAfz,
                                    kRoundNearestEven,
                                    kShiftLeft,
                                    kShiftRightArithmetic,
                                    kShiftRightLogical,
                                    kSign,
                                    kSqrt,
                                    kSubtract,
                                    kXor});
    if (!TakesType(opcode, x.type)) return Elementwise(x);
    const std::string second = OperandCount(opcode) == 2 ? ", " + Like(x.type, x.sizes).name : "";
    return Emit(x.type, x.sizes, "{}({}{})", OpcodeName(opcode), x.name, second);
  }

  Value Choose(const Value& x) {
    const Value y = Like(x.type, x.sizes);
    if (Below(3) == 0) {
      return Emit(x.type, x.sizes, "clamp({}, {}, {})", Like(x.type, {}).name, x.name, y.name);
    }
    const Value test = Emit(kPred, x.sizes, "compare({}, {}), direction={}", x.name, y.name,
                            OneOf({"EQ", "NE", "LT", "LE", "GT", "GE"}));
    return Emit(x.type, x.sizes, "select({}, {}, {})", test.name, Like(x.type, x.sizes).name,
                y.name);
  }

  Value Convert(const Value& x) { return As(AnyType(), x); }

  Value Broadcast(const Value& x) {
    if (x.rank() > 4) return x;
    const int64_t axis = Below(x.rank() + 1);
    Dimensions sizes = x.sizes;
    sizes.insert(sizes.begin() + axis, AnySize(RoomBeside(sizes)));
    return Emit(x.type, sizes, "broadcast({}), dimensions={{{}}}", x.name,
                List(OtherAxes(sizes.size(), {axis})));
  }

  Value Transpose(const Value& x) {
    if (Below(3) == 0) {
      return Emit(x.type, x.sizes, "reverse({}), dimensions={{{}}}", x.name,
                  List(SomeAxes(x.rank())));
    }
    const Dimensions order = Shuffled(x.rank());
    return Emit(x.type, Pick(x.sizes, order), "transpose({}), dimensions={{{}}}", x.name,
                List(order));
  }

  Value Reshape(const Value& x) {
    Dimensions sizes = {Product(x.sizes)};
    for (int tries = 0; tries < 4 && sizes.size() < 4; ++tries) {
      const int64_t factor = OneOf({1, 2, 3, 4, 5, 17});
      if (sizes[0] % factor != 0) continue;
      sizes[0] /= factor;
      sizes.push_back(factor);
    }
    return Emit(x.type, Pick(sizes, Shuffled(std::ssize(sizes))), "{}({})",
                OneOf({"reshape", "reshape", "bitcast"}), x.name);
  }

  Value Slice(const Value& x) {
    Dimensions sizes;
    std::vector<std::string> ranges;
    for (const int64_t size : x.sizes) {
      const int64_t start = Below(size / 2 + 1) * Below(2);
      const int64_t limit = size - Below((size - start) / 2 + 1) * Below(2);
      const int64_t stride = OneOf({1, 1, 2, 3});
      sizes.push_back((limit - start + stride - 1) / stride);
      ranges.push_back(fmt::format("[{}:{}:{}]", start, limit, stride));
    }
    return Emit(x.type, sizes, "slice({}), slice={{{}}}", x.name, absl::StrJoin(ranges, ", "));
  }

  Value Concatenate(const Value& x) {
    if (x.rank() == 0 || RoomBeside(x.sizes) < 5) return x;
    const int64_t axis = Below(x.rank());
    Dimensions sizes = x.sizes;
    if (Below(2) == 0) sizes[axis] = Below(4);
    const Value middle = Like(x.type, sizes);
    sizes[axis] += 2 * x.sizes[axis];
    return Emit(x.type, sizes, "concatenate({0}, {1}, {0}), dimensions={{{2}}}", x.name,
                middle.name, axis);
  }

  Value Pad(const Value& x) {
    Dimensions sizes;
    std::vector<std::string> paddings;
    for (const int64_t size : x.sizes) {
      const int64_t low = Below(6) - 2, high = Below(6) - 2, interior = Below(3) * Below(2);
      sizes.push_back(low + high + size + std::max<int64_t>(size - 1, 0) * interior);
      paddings.push_back(fmt::format("{}_{}_{}", low, high, interior));
    }
    if (x.rank() == 0 || std::ranges::min(sizes) < 0 || RoomBeside(sizes) == 0) return x;
    return Emit(x.type, sizes, "pad({}, {}), padding={}", x.name, Like(x.type, {}).name,
                absl::StrJoin(paddings, "x"));
  }

  std::string Reducer(PrimitiveType type, std::string_view opcode) {
    std::string name = fmt::format("r{}", count_++);
    callees_ += fmt::format(
        "{0} {{ a = {1}[] parameter(0)  b = {1}[] parameter(1)  c = {1}[] {2}(a, b) }}\n", name,
        TypeName(type), opcode);
    return name;
  }

  Value ReduceOver(const Value& x, const Dimensions& axes) {
    const std::string_view opcode =
        IsFloat(x.type) ? OneOf({"add", "add", "maximum", "minimum"})
                        : OneOf({"add", "multiply", "maximum", "minimum", "and", "or", "xor"});
    const Dimensions sizes = Pick(x.sizes, OtherAxes(x.rank(), axes));
    const Value total = Emit(x.type, sizes, "reduce({}, {}), dimensions={{{}}}, to_apply={}",
                             (opcode == "add" ? SmallWhole(x) : x).name,
                             Splat(x.type, {}, Below(2)).name, List(axes), Reducer(x.type, opcode));
    // Which zero a maximum gives depends on the order.
    return Emit(x.type, sizes, "add({}, {})", total.name, Splat(x.type, sizes, 0).name);
  }

  Value Reduce(const Value& x) { return ReduceOver(x, SomeAxes(x.rank())); }

  Value Pool(const Value& x) {
    Dimensions counts;
    std::array<std::vector<std::string>, 5> fields;
    for (const int64_t length : x.sizes) {
      const int64_t size = OneOf({1, 1, 2, 3, 17}), stride = OneOf({int64_t{1}, size}),
                    low = Below(3), high = Below(2);
      const int64_t spread = OneOf({1, 1, 1, 2}), dilation = OneOf({1, 1, 2});
      const int64_t slack =
          low + high + std::max<int64_t>((length - 1) * spread + 1, 0) - (size - 1) * dilation - 1;
      counts.push_back(slack < 0 ? 0 : slack / stride + 1);
      const std::array values = {std::to_string(size), std::to_string(stride),
                                 fmt::format("{}_{}", low, high), std::to_string(spread),
                                 std::to_string(dilation)};
      for (size_t i = 0; i < values.size(); ++i) fields[i].push_back(values[i]);
    }
    if (x.rank() == 0 || x.rank() > 3 || RoomBeside(counts) == 0) return x;
    const auto field = [&](size_t i) { return absl::StrJoin(fields[i], "x"); };
    return Emit(kS32, counts,
                "reduce-window({}, {}), window={{size={} stride={} pad={} lhs_dilate={} "
                "rhs_dilate={}}}, to_apply={}",
                As(kS32, x).name, Splat(kS32, {}, 0).name, field(0), field(1), field(2), field(3),
                field(4), Reducer(kS32, OneOf({"add", "maximum"})));
  }

  // As a softmax or a layer norm does.
  Value Normalise(const Value& x) {
    if (x.rank() == 0) return x;
    const int64_t axis = Below(3) == 0 ? Below(x.rank()) : x.rank() - 1;
    const Value total = pool_.emplace_back(ReduceOver(x, {axis}));
    const Value spread = Emit(x.type, x.sizes, "broadcast({}), dimensions={{{}}}", total.name,
                              List(OtherAxes(x.rank(), {axis})));
    return Emit(x.type, x.sizes, "add({}, {})", x.name, spread.name);
  }

  // Ties go to the earlier element, so this tells whether a reduction keeps their order.
  Value ArgMax(const Value& x) {
    if (x.rank() == 0) return x;
    const int reducer = count_++;
    callees_ += fmt::format(R"(r{} {{
  a = s32[] parameter(0)
  i = s32[] parameter(1)
  b = s32[] parameter(2)
  j = s32[] parameter(3)
  keeps = pred[] compare(a, b), direction=GE
  value = s32[] select(keeps, a, b)
  index = s32[] select(keeps, i, j)
  both = (s32[], s32[]) tuple(value, index)
}}
)",
                            reducer);
    const Dimensions axes = SomeAxes(x.rank());
    const Value index = Emit(kS32, x.sizes, "iota(), iota_dimension={}", axes[0]);
    const Value values = As(kS32, x);
    const Value zero = Splat(kS32, {}, 0);
    const Value result{"", kS32, Pick(x.sizes, OtherAxes(x.rank(), axes))};
    body_ += fmt::format(
        "  t{0} = ({1}, {1}) reduce({2}, {3}, {4}, {4}), dimensions={{{5}}}, to_apply=r{0}\n",
        reducer, result.shape(), values.name, index.name, zero.name, List(axes));
    return Emit(kS32, result.sizes, "get-tuple-element(t{}), index={}", reducer, OneOf({0, 1, 1}));
  }

  Value Dot(const Value& x) {
    const Dimensions order = Shuffled(x.rank());
    const int64_t contracting = std::min<int64_t>(x.rank(), OneOf({0, 1, 1, 1, 2}));
    const int64_t paired = std::min<int64_t>(x.rank(), contracting + Below(2));
    const Dimensions lhs_paired(order.begin(), order.begin() + paired);
    const Dimensions lhs_batch(order.begin() + contracting, order.begin() + paired);
    Dimensions sizes = Pick(x.sizes, Concat(lhs_batch, OtherAxes(x.rank(), lhs_paired)));
    const int64_t columns =
        AnySize(std::min({RoomBeside(sizes), RoomBeside(Pick(x.sizes, lhs_paired)), int64_t{300}}));
    sizes.push_back(columns);
    if (sizes.size() > 5) return x;

    const Dimensions places = Shuffled(paired + 1);
    Dimensions rhs_sizes(paired + 1, columns);
    for (int64_t i = 0; i < paired; ++i) rhs_sizes[places[i]] = x.sizes[lhs_paired[i]];
    const Value y = SmallWhole(Like(x.type, rhs_sizes));
    const PrimitiveType type = Below(2) == 0 ? x.type : IsFloat(x.type) ? kF32 : kS32;
    return Emit(type, sizes,
                "dot({}, {}), lhs_batch_dims={{{}}}, lhs_contracting_dims={{{}}}, "
                "rhs_batch_dims={{{}}}, rhs_contracting_dims={{{}}}",
                SmallWhole(x).name, y.name, List(lhs_batch),
                List({order.begin(), order.begin() + contracting}),
                List({places.begin() + contracting, places.begin() + paired}),
                List({places.begin(), places.begin() + contracting}));
  }

  std::mt19937_64 random_;
  std::vector<Value> pool_;
  std::string callees_;
  std::string body_;
  int count_ = 0;
  int parameters_ = 0;
};

}  // namespace

std::string RandomProgram(uint64_t seed, int steps) { return Writer(seed).Write(steps); }

}  // namespace xla_dev
