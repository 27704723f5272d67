#pragma once

#include "pjrt/client.h"

// What JAX sets up in Python before it uses a plug-in, done here in its place.
namespace xla_dev::pjrt {

inline bool IsXlaGpu(const Plugin& plugin) {
  return plugin.name == "cuda" || plugin.name == "rocm";
}

// The options of a client. XLA's GPU plug-ins also get JAX's memory settings from the environment.
// Other plug-ins get only what the user wrote, since they may refuse a name that they do not know.
absl::StatusOr<Values> CreateOptions(const ClientOptions& options);

// Tells NVIDIA's plug-in, through the environment, where the files for Pallas kernels are.
void AnnounceKernelLibraries(const Plugin& plugin);

}  // namespace xla_dev::pjrt
