// The only two functions of Highway's library that the runtime calls. A manylinux build has these
// in its place, because that library needs a newer libgcc than manylinux allows.

#include <hwy/targets.h>

namespace hwy {

int64_t SupportedTargets() {
  int64_t targets = HWY_EMU128 | HWY_SCALAR;
#if HWY_ARCH_X86_64 && (defined(__clang__) || __GNUC__ >= 12)
  // Highway compiles both sets with the instructions for AES too.
  if (!__builtin_cpu_supports("aes") || !__builtin_cpu_supports("pclmul")) return targets;
  if (__builtin_cpu_supports("x86-64-v3")) targets |= HWY_AVX2;
  if (__builtin_cpu_supports("x86-64-v4")) targets |= HWY_AVX3;
#endif
  return targets;
}

ChosenTarget& GetChosenTarget() {
  static ChosenTarget chosen;
  return chosen;
}

}  // namespace hwy
