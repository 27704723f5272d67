#include "xla_dev/backends/cuda/kernel_source.h"

#include <algorithm>
#include <bit>
#include <vector>

#include <fmt/format.h>

#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::cuda {
namespace {

using compiler::Access;
using compiler::Level;
using compiler::Operation;
using compiler::ScalarOp;

constexpr int64_t kMatMulTile = 64;
// Several loads in flight for each thread are what it takes to keep memory busy.
constexpr int64_t kFewestSlots = 4;

std::string Unsigned(PrimitiveType type) { return fmt::format("uint{}_t", 8 * ByteWidth(type)); }

std::string TypeOf(PrimitiveType type) {
  if (type == PrimitiveType::kF32) return "float";
  if (type == PrimitiveType::kF64) return "double";
  return Unsigned(type).substr(IsSigned(type) ? 1 : 0);
}

std::string Immediate(PrimitiveType type, Bits bits) {
  return fmt::format("BitCast<{}>({}{{{:#x}}})", TypeOf(type), Unsigned(type), bits);
}

std::string Parameters(const compiler::Step& step, const std::vector<PrimitiveType>& types) {
  std::vector<std::string> parameters;
  for (size_t i = 0; i < types.size(); ++i) {
    parameters.push_back(
        fmt::format("{}{}* b{}", step.buffers[i].written ? "" : "const ", TypeOf(types[i]), i));
  }
  return "(" + Join(parameters, ", ") + ")";
}

// Each thread holds a few elements, its slots. In a loop that reduces they are of one row, which it
// shares with its neighbours, its lanes. A slot past the end computes element 0 and stores nothing.
// A thread loads all before it stores anything, so a result may overwrite a parameter.
class LoopWriter {
 public:
  LoopWriter(const compiler::Step& step, const compiler::Loop& loop)
      : step_(step), loop_(loop), buffer_types_(step.buffers.size()) {}

  KernelSource Write() && {
    const bool narrow =
        Product(loop_.sizes) < INT32_MAX && std::ranges::all_of(loop_.operations, FitsInt32) &&
        std::ranges::all_of(
            step_.buffers, [](const auto& buffer) { return buffer.bytes <= UINT32_MAX; });
    Line("using Index = uint{}_t;", narrow ? 32 : 64);
    const int64_t blocks = loop_.reduces ? PlaceByRows() : PlaceByElements();
    for (size_t i = 0; i < loop_.operations.size(); ++i) WriteOperation(i);
    for (const compiler::Store& store : loop_.stores) WriteStore(store);
    return {fmt::format("{} {{\n{}}}\n", Parameters(step_, buffer_types_), body_), blocks};
  }

 private:
  static bool FitsInt32(const Operation& operation) {
    return operation.kind != Operation::Kind::kPosition || ByteWidth(operation.type) == 4;
  }

  int64_t PlaceByElements() {
    const int64_t count = Product(loop_.sizes);
    const int64_t slots = std::min(kFewestSlots, DivideRoundingUp(count, kThreadsPerBlock));
    Line("constexpr unsigned kSlots = {};", slots);
    Line(
        "Index at[kSlots]; EACH_SLOT at[k] = (Index{{blockIdx.x}} * kSlots + k) * kThreads + "
        "threadIdx.x;");
    Line("bool live[kSlots]; EACH_SLOT live[k] = at[k] < {};", count);
    WriteCoordinates("(live[k] ? at[k] : 0)", loop_.sizes);
    return DivideRoundingUp(count, slots * kThreadsPerBlock);
  }

  int64_t PlaceByRows() {
    const int64_t length = loop_.sizes.back();
    const int64_t rows = Product(loop_.sizes) / length;
    const int64_t lanes = std::min<int64_t>(
        std::bit_ceil<uint64_t>(DivideRoundingUp(length, kFewestSlots)), kThreadsPerBlock);
    Line("constexpr unsigned kSlots = {}, kLanes = {};", DivideRoundingUp(length, lanes), lanes);
    Line("const Index row = Index{{blockIdx.x}} * (kThreads / kLanes) + threadIdx.x / kLanes;");
    Line("const Index lane = threadIdx.x % kLanes;");
    Line("bool live[kSlots]; EACH_SLOT live[k] = row < {} && k * kLanes + lane < {};", rows,
         length);
    WriteCoordinates("(live[0] ? row : 0)", {loop_.sizes.begin(), loop_.sizes.end() - 1});
    Line("Index i{0}[kSlots]; EACH_SLOT i{0}[k] = live[k] ? k * kLanes + lane : 0;",
         loop_.sizes.size() - 1);
    return DivideRoundingUp(rows, kThreadsPerBlock / lanes);
  }

  void WriteCoordinates(std::string_view position, const Dimensions& sizes) {
    const Dimensions strides = RowMajorPositions(sizes).strides;
    for (size_t axis = 0; axis < sizes.size(); ++axis) {
      Line("Index i{0}[kSlots]; EACH_SLOT i{0}[k] = {1} / {2}{3};", axis, position, strides[axis],
           axis == 0 ? "" : fmt::format(" % {}", sizes[axis]));
    }
  }

  void WriteOperation(size_t number) {
    const Operation& operation = loop_.operations[number];
    const std::string type = TypeOf(operation.type);
    if (operation.kind == Operation::Kind::kReduce) {
      const std::string_view combine = FunctionName(operation.op);
      Line("{} v{} = {};", type, number, Immediate(operation.type, operation.bits));
      Line("EACH_SLOT if (live[k]) v{0} = {1}<{2}>(v{0}, {3});", number, combine, type,
           Value(operation.operands[0]));
      Line("REDUCE_ROW({}, {}, v{})", type, combine, number);
    } else if (IsPerSlot(operation.level)) {
      Line("{0} v{1}[kSlots]; EACH_SLOT v{1}[k] = {2};", type, number, Expression(operation));
    } else {
      Line("const {} v{} = {};", type, number, Expression(operation));
    }
  }

  std::string Expression(const Operation& operation) {
    if (operation.kind == Operation::Kind::kImmediate) {
      return Immediate(operation.type, operation.bits);
    }
    if (operation.kind == Operation::Kind::kPosition) {
      return Position(operation.access, operation.level);
    }
    if (operation.kind == Operation::Kind::kLoad) {
      return Element(operation.access, operation.level, operation.type);
    }
    std::vector<std::string> operands;
    for (const size_t operand : operation.operands) operands.push_back(Value(operand));
    const bool names_type =
        operation.op == ScalarOp::kBitCast || operation.op == ScalarOp::kConvert;
    return fmt::format("{}{}({})", FunctionName(operation.op),
                       names_type ? "<" + TypeOf(operation.type) + ">" : "", Join(operands, ", "));
  }

  void WriteStore(const compiler::Store& store) {
    Line("{} {} = {};",
         IsPerSlot(store.level) ? "EACH_SLOT if (live[k])" : "if (live[0] && lane == 0)",
         Element(store.access, store.level, loop_.operations[store.value].type),
         Value(store.value));
  }

  bool IsPerSlot(Level level) const {
    return level == Level::kElement || (level == Level::kRow && !loop_.reduces);
  }

  std::string Value(size_t number) const {
    return fmt::format("v{}{}", number, IsPerSlot(loop_.operations[number].level) ? "[k]" : "");
  }

  // A negative stride wraps around, and the sum wraps back.
  std::string Position(const Access& access, Level level) const {
    std::string sum = fmt::format("Index({})", access.positions.offset);
    for (size_t axis = 0; axis < loop_.sizes.size(); ++axis) {
      const int64_t stride = access.positions.strides[axis];
      if (stride != 0) {
        sum += fmt::format(" + i{}[{}] * Index({})", axis, IsPerSlot(level) ? 'k' : '0', stride);
      }
    }
    return sum;
  }

  std::string Element(const Access& access, Level level, PrimitiveType type) {
    buffer_types_[access.buffer] = type;
    return fmt::format("b{}[{}]", access.buffer, Position(access, level));
  }

  template <typename... Args>
  void Line(fmt::format_string<Args...> format, Args&&... args) {
    body_ += "  " + fmt::format(format, std::forward<Args>(args)...) + "\n";
  }

  const compiler::Step& step_;
  const compiler::Loop& loop_;
  std::vector<PrimitiveType> buffer_types_;
  std::string body_;
};

KernelSource WriteMatMul(const compiler::Step& step, const compiler::MatMul& matmul) {
  std::vector<PrimitiveType> types(step.buffers.size(), matmul.operand_type);
  types[matmul.result] = matmul.result_type;
  const auto operand = [](const Access& access) {
    const auto& [offset, strides] = access.positions;
    return fmt::format("b{} + {}, {{{}, {}, {}}}", access.buffer, offset, strides[0], strides[1],
                       strides[2]);
  };
  const char* const widen = matmul.operand_type == PrimitiveType::kF16    ? "F16ToFloat"
                            : matmul.operand_type == PrimitiveType::kBF16 ? "Bf16ToFloat"
                                                                          : "Same";
  return {fmt::format("{} {{\n  TiledMatMul<{}, {}, {}>({}, {}, b{}, {}, {}, {});\n}}\n",
                      Parameters(step, types), TypeOf(matmul.result_type),
                      TypeOf(matmul.operand_type), widen, operand(matmul.lhs), operand(matmul.rhs),
                      matmul.result, matmul.m, matmul.n, matmul.k),
          matmul.batch * DivideRoundingUp(matmul.m, kMatMulTile) *
              DivideRoundingUp(matmul.n, kMatMulTile)};
}

}  // namespace

KernelSource WriteKernel(const compiler::Step& step) {
  if (const auto* const loop = std::get_if<compiler::Loop>(&step.work)) {
    return LoopWriter(step, *loop).Write();
  }
  return WriteMatMul(step, std::get<compiler::MatMul>(step.work));
}

std::string KernelName(size_t number) { return fmt::format("kernel{}", number); }

std::string WriteProgram(std::span<const std::string> definitions) {
  std::string program;
  for (const auto& [bits, name] :
       {std::pair(8, "char"), {16, "short"}, {32, "int"}, {64, "long"}}) {
    program +=
        fmt::format("using int{0}_t = signed {1};\nusing uint{0}_t = unsigned {1};\n", bits, name);
  }
  program += fmt::format("constexpr unsigned kThreads = {};\nconstexpr int kMatMulTile = {};\n{}",
                         kThreadsPerBlock, kMatMulTile, GeneratedPrelude());
  for (size_t i = 0; i < definitions.size(); ++i) {
    program += fmt::format("\nextern \"C\" __global__ void __launch_bounds__(kThreads) {}{}",
                           KernelName(i), definitions[i]);
  }
  return program;
}

}  // namespace xla_dev::cuda
