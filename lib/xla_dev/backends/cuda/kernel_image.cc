// What kernel_source.h declares. It stands apart, because ccache does not follow .incbin.

// clang-format off
asm(".pushsection .rodata\n"
    ".balign 16\n"
    "kXlaDevKernelImage:\n"
    ".incbin \"" XLA_DEV_KERNEL_IMAGE "\"\n"
    "kXlaDevPrelude:\n"
    ".incbin \"" XLA_DEV_LIB "/shape/float16.h\"\n"
    ".incbin \"" XLA_DEV_LIB "/compiler/scalar_math.h\"\n"
    ".incbin \"" XLA_DEV_LIB "/backends/cuda/generated_prelude.cuh\"\n"
    ".byte 0\n"
    ".popsection");
// clang-format on

extern "C" const char kXlaDevKernelImage[];
extern "C" const char kXlaDevPrelude[];

namespace xla_dev::cuda {

const void* KernelImage() { return kXlaDevKernelImage; }
const char* GeneratedPrelude() { return kXlaDevPrelude; }

}  // namespace xla_dev::cuda
