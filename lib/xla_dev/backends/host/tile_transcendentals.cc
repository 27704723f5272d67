// Highway compiles this file once for each instruction set.
#include <algorithm>
#include <array>
#include <limits>
#include <numbers>

#include "xla_dev/backends/host/tile_functions.h"
#include "xla_dev/compiler/scalar_math.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "xla_dev/backends/host/tile_transcendentals.cc"
#include <hwy/foreach_target.h>
// Only now may the rest of Highway be included.
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace xla_dev::host::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using compiler::ScalarOp;

template <typename T>
using Vector = hn::Vec<hn::ScalableTag<T>>;

template <typename T>
constexpr T kInfinity = std::numeric_limits<T>::infinity();

template <typename T>
HWY_INLINE Vector<T> All(T value) {
  return hn::Set(hn::ScalableTag<T>(), value);
}

// From the highest power to the lowest.
template <typename... Floats>
HWY_INLINE Vector<float> Polynomial(Vector<float> x, float highest, Floats... others) {
  Vector<float> sum = All(highest);
  ((sum = hn::MulAdd(sum, x, All<float>(others))), ...);
  return sum;
}

// Models are full of exp and tanh in f32. These two take half the instructions of Highway's, and
// are within 4e-7 of the true value, relatively.

// 2^n · e^r, with r within ln(2) / 2 of zero.
HWY_INLINE Vector<float> FastExp(Vector<float> x) {
  // 2^n is built 2^25 too large, so that the last multiplication gives the subnormal results.
  constexpr float kUndo = 0x1p-25F;
  constexpr float kBiasedRounding = 0x1.8p23F + 127 + 25;
  x = hn::Max(x, All(-105.3F));  // Where the exponent's bits are all zero, and so is the result.
  const Vector<float> biased =
      hn::MulAdd(x, All(std::numbers::log2e_v<float>), All(kBiasedRounding));
  const Vector<float> n = hn::Sub(biased, All(kBiasedRounding));
  constexpr float kShortLn2 = 0x1.62e4p-1F;  // Its product with n is exact.
  const Vector<float> r = hn::NegMulAdd(n, All<float>(std::numbers::ln2 - kShortLn2),
                                        hn::NegMulAdd(n, All(kShortLn2), x));
  const auto power = hn::ShiftLeft<23>(hn::BitCast(hn::ScalableTag<uint32_t>(), biased));
  return hn::Mul(
      hn::BitCast(hn::ScalableTag<float>(), power),
      Polynomial(r, kUndo / 720, kUndo / 120, kUndo / 24, kUndo / 6, kUndo / 2, kUndo, kUndo));
}

// The quotient with the least worst relative error from 0 to 9.1. It has passed 1 by 11.
HWY_INLINE Vector<float> FastTanh(Vector<float> x) {
  x = hn::Clamp(x, All(-11.0F), All(11.0F));
  const Vector<float> square = hn::Mul(x, x);
  const Vector<float> above =
      Polynomial(square, 1.3242856e-8, 2.0534086e-5, 3.49129e-3, 0.133775, 1);
  const Vector<float> below =
      Polynomial(square, 7.732461e-7, 3.2784202e-4, 2.5860911e-2, 0.4671082, 1);
  return hn::Clamp(hn::Div(hn::Mul(x, above), below), All(-1.0F), All(1.0F));
}

// Likewise from 0 to 4. Highway has no erf.
HWY_INLINE Vector<float> FastErf(Vector<float> x) {
  x = hn::Clamp(x, All(-5.0F), All(5.0F));
  const Vector<float> square = hn::Mul(x, x);
  const Vector<float> above = Polynomial(square, 1.989865e-6, 2.838241e-4, 3.8564457e-3,
                                         5.3019565e-2, 0.19293606, 1.1283792);
  const Vector<float> below =
      Polynomial(square, 3.741289e-5, 1.1787649e-3, 1.5153992e-2, 0.115096554, 0.50431794, 1);
  return hn::Clamp(hn::Div(hn::Mul(x, above), below), All(-1.0F), All(1.0F));
}

HWY_INLINE Vector<double> FastExp(Vector<double> x) {
  return hn::Exp(hn::ScalableTag<double>(), hn::Max(x, All(-1001.0)));
}

HWY_INLINE Vector<double> FastTanh(Vector<double> x) {
  return hn::Tanh(hn::ScalableTag<double>(), hn::Clamp(x, All(-20.0), All(20.0)));
}

// A vector function is only right within a range: Highway's Exp(200) is 0, and its Log(-1) is 177.
// The C library takes the elements outside it.
#define XLA_DEV_FUNCTION(name, lowest, highest, of_x)              \
  template <typename T>                                            \
  struct name##Of {                                                \
    static constexpr T kLowest = (lowest);                         \
    static constexpr T kHighest = (highest);                       \
    static constexpr hn::ScalableTag<T> kTag{};                    \
    static T One(T x) { return scalar::name(x); }                  \
    static HWY_INLINE Vector<T> Many(Vector<T> x) { return of_x; } \
  }

// A masked softmax is full of -inf, which is worth keeping on the fast path.
XLA_DEV_FUNCTION(Exp, -kInfinity<T>, sizeof(T) == 4 ? 70 : 706, FastExp(x));
XLA_DEV_FUNCTION(Tanh, -kInfinity<T>, kInfinity<T>, FastTanh(x));
XLA_DEV_FUNCTION(Erf, -kInfinity<T>, kInfinity<T>, FastErf(x));
// Highway's Expm1, Log1p and Sin lose the sign of a zero.
XLA_DEV_FUNCTION(Expm1, -80, 80, hn::CopySign(hn::Expm1(kTag, x), x));
XLA_DEV_FUNCTION(Log, std::numeric_limits<T>::min(), std::numeric_limits<T>::max(),
                 hn::Log(kTag, x));
XLA_DEV_FUNCTION(Log1p, -0.5, 1e30, hn::CopySign(hn::Log1p(kTag, x), x));
XLA_DEV_FUNCTION(Sin, -1000, 1000, hn::IfThenElse(hn::Eq(x, All(T{0})), x, hn::Sin(kTag, x)));
XLA_DEV_FUNCTION(Cos, -1000, 1000, hn::Cos(kTag, x));
#undef XLA_DEV_FUNCTION

template <typename Function, typename T>
HWY_NOINLINE void Mend(const T* from, T* to, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    const bool in_range = from[i] >= Function::kLowest && from[i] <= Function::kHighest;
    if (!in_range) to[i] = Function::One(from[i]);
  }
}

template <typename Function, typename T>
void MapWholeVectors(const T* from, T* to, size_t count) {
  const hn::ScalableTag<T> tag;
  for (size_t at = 0; at < count; at += hn::Lanes(tag)) {
    const auto x = hn::LoadU(tag, from + at);
    auto in_range = hn::Le(x, All(Function::kHighest));
    if constexpr (Function::kLowest > -kInfinity<T>) {
      in_range = hn::And(in_range, hn::Ge(x, All(Function::kLowest)));
    }
    hn::StoreU(Function::Many(x), tag, to + at);
    if (HWY_LIKELY(hn::AllTrue(tag, in_range))) continue;
    std::array<T, hn::MaxLanes(tag)> kept;  // `from` may have been overwritten.
    hn::StoreU(x, tag, kept.data());
    Mend<Function>(kept.data(), to + at, kept.size());
  }
}

template <typename Function, typename T>
void Map(void* result, const void* const* operands, size_t count) {
  const auto* const from = static_cast<const T*>(operands[0]);
  auto* const to = static_cast<T*>(result);
  std::array<T, hn::MaxLanes(hn::ScalableTag<T>())> last;
  const size_t rest = count % last.size();
  MapWholeVectors<Function>(from, to, count - rest);
  if (rest == 0) return;
  last.fill(1);
  std::copy_n(from + count - rest, rest, last.begin());
  MapWholeVectors<Function>(last.data(), last.data(), last.size());
  std::copy_n(last.begin(), rest, to + count - rest);
}

template <typename T>
MapFunction FunctionFor(ScalarOp op) {
  switch (op) {
    case ScalarOp::kCos:
      return Map<CosOf<T>, T>;
    case ScalarOp::kExp:
      return Map<ExpOf<T>, T>;
    case ScalarOp::kExpm1:
      return Map<Expm1Of<T>, T>;
    case ScalarOp::kLog:
      return Map<LogOf<T>, T>;
    case ScalarOp::kLog1p:
      return Map<Log1pOf<T>, T>;
    case ScalarOp::kSin:
      return Map<SinOf<T>, T>;
    case ScalarOp::kTanh:
      return Map<TanhOf<T>, T>;
    default:
      return nullptr;
  }
}

}  // namespace

MapFunction ChooseTranscendental(ScalarOp op, PrimitiveType type) {
  // One element at a time, the C library is the faster.
  if (hn::Lanes(hn::ScalableTag<float>()) == 1) return nullptr;
  if (op == ScalarOp::kErf && type == PrimitiveType::kF32) return Map<ErfOf<float>, float>;
  return type == PrimitiveType::kF64 ? FunctionFor<double>(op) : FunctionFor<float>(op);
}

}  // namespace xla_dev::host::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace xla_dev::host {

HWY_EXPORT(ChooseTranscendental);

MapFunction FindTranscendental(compiler::ScalarOp op, PrimitiveType type) {
  return HWY_DYNAMIC_DISPATCH(ChooseTranscendental)(op, type);
}

}  // namespace xla_dev::host
#endif
