// Highway compiles this file once for each instruction set.
#include <algorithm>
#include <array>
#include <limits>

#include "backends/host/tile_functions.h"
#include "compiler/scalar_math.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/host/tile_transcendentals.cc"
#include <hwy/foreach_target.h>
// Only now may the rest of Highway be included.
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace xla_dev::host::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using compiler::ScalarOp;

// Highway's functions are only right within a range: its Exp(200) is 0, and its Log(-1) is 177. The
// C library takes the elements outside it.
#define XLA_DEV_FUNCTION(name, lowest, highest, argument)          \
  template <typename T>                                            \
  struct name##Of {                                                \
    static constexpr T kLowest = (lowest);                         \
    static constexpr T kHighest = (highest);                       \
    static T One(T x) { return scalar::name(x); }                  \
    template <typename Tag>                                        \
    static HWY_INLINE hn::Vec<Tag> Many(Tag tag, hn::Vec<Tag> x) { \
      return hn::name(tag, argument);                              \
    }                                                              \
  }

template <typename T>
constexpr T kInfinity = std::numeric_limits<T>::infinity();
template <typename T>
constexpr T kLargestExponent = sizeof(T) == 4 ? 88 : 706;

// A masked softmax is full of -inf, which is worth keeping on the fast path.
XLA_DEV_FUNCTION(Exp, -kInfinity<T>, kLargestExponent<T>,
                 hn::Max(x, hn::Set(tag, sizeof(T) == 4 ? -105 : -1001)));
XLA_DEV_FUNCTION(Expm1, -80, 80, x);
XLA_DEV_FUNCTION(Log, std::numeric_limits<T>::min(), std::numeric_limits<T>::max(), x);
XLA_DEV_FUNCTION(Log1p, -0.5, 1e30, x);
XLA_DEV_FUNCTION(Sin, -1000, 1000, x);
XLA_DEV_FUNCTION(Cos, -1000, 1000, x);
XLA_DEV_FUNCTION(Tanh, -kInfinity<T>, kInfinity<T>,
                 hn::Clamp(x, hn::Set(tag, -20), hn::Set(tag, 20)));
#undef XLA_DEV_FUNCTION

template <typename Function, typename T>
HWY_NOINLINE void Mend(const T* from, T* to, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    if (!(from[i] >= Function::kLowest && from[i] <= Function::kHighest))
      to[i] = Function::One(from[i]);
  }
}

template <typename Function, typename T>
void MapWholeVectors(const T* from, T* to, size_t count) {
  const hn::ScalableTag<T> tag;
  for (size_t at = 0; at < count; at += hn::Lanes(tag)) {
    const auto x = hn::LoadU(tag, from + at);
    const auto in_range = hn::And(hn::Ge(x, hn::Set(tag, Function::kLowest)),
                                  hn::Le(x, hn::Set(tag, Function::kHighest)));
    hn::StoreU(Function::Many(tag, hn::IfThenElse(in_range, x, hn::Set(tag, 1))), tag, to + at);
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
