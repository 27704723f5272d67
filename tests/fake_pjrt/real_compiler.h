#pragma once

#include <pjrt_c_api.h>

#include <string>

namespace xla_dev {

// As a dump's HloProto wraps it.
std::string OptimisedModule(const PJRT_Api& api, PJRT_Executable* executable);

// Has NVIDIA's real plug-in compile the program, which needs no GPU, and gives the optimised
// module. It aborts if that refuses. FAKE_PJRT_CUDA names the plug-in, and FAKE_PJRT_H100 XLA's
// description of the card.
std::string CompileForH100(const PJRT_Client_Compile_Args& request);

}  // namespace xla_dev
