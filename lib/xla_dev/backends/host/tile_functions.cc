// Highway compiles this file once for each instruction set. The loops are plain C++.
#include "xla_dev/backends/host/tile_functions.h"

#include <array>
#include <cstdlib>
#include <type_traits>

#include "xla_dev/compiler/scalar_math.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "xla_dev/backends/host/tile_functions.cc"
#include <hwy/foreach_target.h>
// Only now may the rest of Highway be included.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace xla_dev::host::HWY_NAMESPACE {
namespace {

using compiler::ScalarOp;

template <auto kFunction, typename Result, typename... Operands, size_t... kIndex>
HWY_INLINE void MapEach(Result (* /*signature*/)(Operands...), void* result,
                        const void* const* operands, size_t count,
                        std::index_sequence<kIndex...> /*indices*/) {
  const std::array<const void*, sizeof...(Operands)> from = {operands[kIndex]...};
#pragma omp simd
  for (size_t i = 0; i < count; ++i) {
    static_cast<Result*>(result)[i] = kFunction(static_cast<const Operands*>(from[kIndex])[i]...);
  }
}

template <typename Result, typename... Operands>
std::index_sequence_for<Operands...> IndicesOf(Result (*)(Operands...));

template <auto kFunction>
HWY_FLATTEN void Map(void* result, const void* const* operands, size_t count) {
  MapEach<kFunction>(kFunction, result, operands, count, decltype(IndicesOf(kFunction))());
}

template <typename T, T (*kCombine)(T, T)>
HWY_INLINE T ReduceRow(const T* row, size_t length) {
  // Enough independent totals to fill several vectors, which also keeps a long sum accurate.
  constexpr size_t kTotals = 128 / sizeof(T);
  T total = row[0];
  size_t done = 1;
  if (length >= kTotals) {
    std::array<T, kTotals> totals;
    for (size_t i = 0; i < kTotals; ++i) totals[i] = row[i];
    for (done = kTotals; done + kTotals <= length; done += kTotals) {
#pragma omp simd
      for (size_t i = 0; i < kTotals; ++i) totals[i] = kCombine(totals[i], row[done + i]);
    }
#pragma GCC unroll 8
    for (size_t half = kTotals / 2; half > 0; half /= 2) {
#pragma omp simd
      for (size_t i = 0; i < half; ++i) totals[i] = kCombine(totals[i], totals[half + i]);
    }
    total = totals[0];
  }
  for (; done < length; ++done) total = kCombine(total, row[done]);
  return total;
}

template <typename T, T (*kCombine)(T, T)>
HWY_FLATTEN void Reduce(void* result, const void* operand, size_t rows, size_t length) {
  for (size_t row = 0; row < rows; ++row) {
    static_cast<T*>(result)[row] =
        ReduceRow<T, kCombine>(static_cast<const T*>(operand) + row * length, length);
  }
}

// Calls `choose` with a value of the C++ type.
template <typename Choose>
auto ForType(PrimitiveType type, const Choose& choose) {
  switch (type) {
    case PrimitiveType::kS8:
      return choose(int8_t{});
    case PrimitiveType::kS16:
      return choose(int16_t{});
    case PrimitiveType::kS32:
      return choose(int32_t{});
    case PrimitiveType::kS64:
      return choose(int64_t{});
    case PrimitiveType::kU8:
      return choose(uint8_t{});
    case PrimitiveType::kU16:
      return choose(uint16_t{});
    case PrimitiveType::kU32:
      return choose(uint32_t{});
    case PrimitiveType::kU64:
      return choose(uint64_t{});
    case PrimitiveType::kF32:
      return choose(float{});
    case PrimitiveType::kF64:
      return choose(double{});
    default:
      std::abort();
  }
}

template <typename T>
MapFunction MapFunctionFor(ScalarOp op, PrimitiveType result) {
#define XLA_DEV_MATCH(name) \
  if (op == ScalarOp::k##name) return Map<scalar::name<T>>;
  XLA_DEV_NUMBER_OPS(XLA_DEV_MATCH)
  XLA_DEV_MATCH(Select)
  if constexpr (std::is_integral_v<T>) {
    XLA_DEV_INTEGER_OPS(XLA_DEV_MATCH)
  } else {
    XLA_DEV_FLOAT_OPS(XLA_DEV_MATCH)
  }
#undef XLA_DEV_MATCH
  // To the interpreter, which keeps bytes, a cast of bits is a copy.
  if (op == ScalarOp::kBitCast) return Map<scalar::Convert<T, T>>;
  return ForType(result,
                 []<typename To>(To) -> MapFunction { return Map<scalar::Convert<To, T>>; });
}

template <typename T>
ReduceFunction ReduceFunctionFor(ScalarOp op) {
#define XLA_DEV_MATCH(name) \
  if (op == ScalarOp::k##name) return Reduce<T, scalar::name<T>>;
  if constexpr (std::is_integral_v<T>) {
    XLA_DEV_MATCH(And)
    XLA_DEV_MATCH(Or)
    XLA_DEV_MATCH(Xor)
  }
  XLA_DEV_MATCH(Add)
  XLA_DEV_MATCH(Maximum)
  XLA_DEV_MATCH(Minimum)
  XLA_DEV_MATCH(Multiply)
#undef XLA_DEV_MATCH
  std::abort();
}

}  // namespace

MapFunction ChooseMap(ScalarOp op, PrimitiveType operand, PrimitiveType result) {
#define XLA_DEV_MATCH(name) \
  if (op == ScalarOp::k##name) return Map<name>;
  XLA_DEV_HALF_OPS(XLA_DEV_MATCH)
#undef XLA_DEV_MATCH
  return ForType(operand, [&]<typename T>(T) { return MapFunctionFor<T>(op, result); });
}

ReduceFunction ChooseReduce(ScalarOp op, PrimitiveType type) {
  return ForType(type, [&]<typename T>(T) { return ReduceFunctionFor<T>(op); });
}

}  // namespace xla_dev::host::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace xla_dev::host {

HWY_EXPORT(ChooseMap);
HWY_EXPORT(ChooseReduce);

MapFunction FindMapFunction(compiler::ScalarOp op, PrimitiveType operand, PrimitiveType result) {
  if (const MapFunction vectorised = FindTranscendental(op, operand)) return vectorised;
  return HWY_DYNAMIC_DISPATCH(ChooseMap)(op, operand, result);
}

ReduceFunction FindReduceFunction(compiler::ScalarOp op, PrimitiveType type) {
  return HWY_DYNAMIC_DISPATCH(ChooseReduce)(op, type);
}

}  // namespace xla_dev::host
#endif
