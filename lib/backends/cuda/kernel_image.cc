#include "backends/cuda/kernel_image.h"

asm(".pushsection .rodata\n"
    ".balign 16\n"
    "kXlaDevKernelImage: .incbin \"" XLA_DEV_KERNEL_IMAGE
    "\"\n"
    ".popsection");

extern "C" const char kXlaDevKernelImage;

namespace xla_dev::cuda {

const void* KernelImage() { return &kXlaDevKernelImage; }

}  // namespace xla_dev::cuda
