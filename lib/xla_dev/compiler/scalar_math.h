#pragma once

// What each ScalarOp computes, as XLA defines it: integers wrap, and no input is undefined. Both
// the host's compiler and NVRTC compile this file, and NVRTC has no standard headers.
#ifndef __CUDACC_RTC__
#include <math.h>  // Unlike <cmath>, it overloads the global names for float, as CUDA does.

#include <cstdint>

#include "xla_dev/shape/float16.h"
#endif

namespace xla_dev::scalar {

template <typename T>
constexpr bool kIsFloat = static_cast<T>(0.5) != 0;
template <typename T>
constexpr bool kIsSigned = static_cast<T>(-1) < 0;
template <typename T>
constexpr unsigned kBits = 8 * sizeof(T);

template <typename T>
inline bool IsNan(T a) {
  return a != a;  // NOLINT(misc-redundant-expression)
}

// In a type whose arithmetic wraps.
template <typename T>
inline auto Wrapping(T a) {
  if constexpr (kIsFloat<T>) {
    return a;
  } else if constexpr (sizeof(T) == 8) {
    return static_cast<uint64_t>(a);
  } else {
    return static_cast<uint32_t>(a);
  }
}

// An integer's own bits, with zeros above them.
template <typename T>
inline auto Unsigned(T a) {
  return Wrapping(a) & ((Wrapping<T>(1) << (kBits<T> - 1) << 1) - 1);
}

template <typename T>
inline T Add(T a, T b) {
  return Wrapping(a) + Wrapping(b);
}
template <typename T>
inline T Subtract(T a, T b) {
  return Wrapping(a) - Wrapping(b);
}
template <typename T>
inline T Multiply(T a, T b) {
  return Wrapping(a) * Wrapping(b);
}
template <typename T>
inline T Negate(T a) {
  return -Wrapping(a);
}
// -0 is less than 0. A sum of two zeros has the greater one's sign, and compilers vectorise it.
template <typename T>
inline T Maximum(T a, T b) {
  const T greater = IsNan(a) ? a : a > b ? a : b;
  return kIsFloat<T> && a == b && a == 0 ? Add(a, b) : greater;
}
template <typename T>
inline T Minimum(T a, T b) {
  const T less = IsNan(a) ? a : a < b ? a : b;
  return kIsFloat<T> && a == b && a == 0 ? Negate(Add(Negate(a), Negate(b))) : less;
}
template <typename T>
inline T Sign(T a) {
  return a > 0 ? 1 : a == 0 || IsNan(a) ? a : -1;
}

template <typename T>
inline T Abs(T a) {
  if constexpr (kIsFloat<T>) return fabs(a);
  return kIsSigned<T> && a <= 0 ? Negate(a) : a;
}

template <typename T>
inline T Divide(T a, T b) {
  if constexpr (!kIsFloat<T>) {
    if (b == 0) return static_cast<T>(-1);
    if (kIsSigned<T> && b == static_cast<T>(-1)) return Negate(a);
  }
  return a / b;
}

template <typename T>
inline T Remainder(T a, T b) {
  if constexpr (kIsFloat<T>) {
    return fmod(a, b);
  } else {
    return b == 0 ? a : kIsSigned<T> && b == static_cast<T>(-1) ? 0 : a % b;
  }
}

template <typename T>
inline T Power(T base, T exponent) {
  if constexpr (kIsFloat<T>) {
    return pow(base, exponent);
  } else {
    if (kIsSigned<T> && Sign(exponent) == static_cast<T>(-1) && Abs(base) != 1) return 0;
    T result = 1;
    for (auto left = Unsigned(exponent); left != 0; left /= 2, base = Multiply(base, base)) {
      if (left % 2 == 1) result = Multiply(result, base);
    }
    return result;
  }
}

template <typename T>
inline uint8_t Equal(T a, T b) {
  return a == b;
}
template <typename T>
inline uint8_t NotEqual(T a, T b) {
  return a != b;
}
template <typename T>
inline uint8_t Less(T a, T b) {
  return a < b;
}
template <typename T>
inline uint8_t LessOrEqual(T a, T b) {
  return a <= b;
}
template <typename T>
inline T Select(uint8_t first, T a, T b) {
  return first != 0 ? a : b;
}

template <typename T>
inline T And(T a, T b) {
  return a & b;
}
template <typename T>
inline T Or(T a, T b) {
  return a | b;
}
template <typename T>
inline T Xor(T a, T b) {
  return a ^ b;
}

template <typename T>
inline T ShiftLeft(T a, T by) {
  return Unsigned(by) < kBits<T> ? Unsigned(a) << Unsigned(by) : 0;
}

template <typename T>
inline T ShiftRightLogical(T a, T by) {
  return Unsigned(by) < kBits<T> ? Unsigned(a) >> Unsigned(by) : 0;
}

template <typename T>
inline T ShiftRightArithmetic(T a, T by) {
  const T sign = Negate<T>(Unsigned(a) >> (kBits<T> - 1));
  return Xor(ShiftRightLogical(Xor(a, sign), by), sign);
}

template <typename T>
inline T Ceil(T a) {
  return ceil(a);
}
template <typename T>
inline T Cos(T a) {
  return cos(a);
}
template <typename T>
inline T Erf(T a) {
  return erf(a);
}
template <typename T>
inline T Exp(T a) {
  return exp(a);
}
template <typename T>
inline T Expm1(T a) {
  return expm1(a);
}
template <typename T>
inline T Floor(T a) {
  return floor(a);
}
template <typename T>
inline T Log(T a) {
  return log(a);
}
template <typename T>
inline T Log1p(T a) {
  return log1p(a);
}
template <typename T>
inline T RoundAway(T a) {
  return round(a);
}
template <typename T>
inline T RoundToEven(T a) {
  return rint(a);
}
template <typename T>
inline T Rsqrt(T a) {
  return 1 / sqrt(a);
}
template <typename T>
inline T Sin(T a) {
  return sin(a);
}
template <typename T>
inline T Sqrt(T a) {
  return sqrt(a);
}
template <typename T>
inline T Tanh(T a) {
  return tanh(a);
}

// From a float to an integer it truncates and saturates, and NaN gives 0.
template <typename To, typename From>
inline To Convert(From a) {
  if constexpr (kIsFloat<From> && !kIsFloat<To>) {
    constexpr auto kHighest =
        static_cast<To>(~uint64_t{0} >> (64 - kBits<To> + (kIsSigned<To> ? 1 : 0)));
    constexpr auto kLowest = static_cast<To>(~kHighest);
    if (IsNan(a)) return 0;
    if (a <= static_cast<From>(kLowest)) return kLowest;
    if (a >= static_cast<From>(kHighest)) return kHighest;
  }
  return static_cast<To>(a);
}

}  // namespace xla_dev::scalar
