#include "pjrt/api/jax_settings.h"

#include <cstdlib>
#include <filesystem>
#include <numeric>

#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"

namespace xla_dev::pjrt {
namespace {

std::string Setting(const char* variable) {
  const char* const value = std::getenv(variable);
  return value == nullptr ? "" : value;
}

absl::Status AddMemorySettings(Values& values) {
  for (const char* variable : {"XLA_CLIENT_MEM_FRACTION", "XLA_PYTHON_CLIENT_MEM_FRACTION"}) {
    const std::string fraction = Setting(variable);
    if (fraction.empty()) continue;
    if (!(ToNumber(fraction) > 0))
      return InvalidArgument("{} takes a share such as 0.9, not {}", variable, Quote(fraction));
    values.emplace("memory_fraction", static_cast<float>(ToNumber(fraction)));
  }
  if (const std::string allocator = Setting("XLA_PYTHON_CLIENT_ALLOCATOR"); !allocator.empty())
    values.emplace("allocator", Lowercase(allocator));
  // Unless asked, it must not take three quarters of a GPU that may be shared.
  const std::string preallocate = Lowercase(Setting("XLA_PYTHON_CLIENT_PREALLOCATE"));
  values.emplace("preallocate",
                 !preallocate.empty() && preallocate != "false" && preallocate != "0");
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Values> CreateOptions(const ClientOptions& options) {
  Values values = options.plugin.options;
  if (options.plugin.name == "cpu" && options.devices > 0)
    values.emplace("cpu_device_count", int64_t{options.first_device + options.devices});
  if (!IsXlaGpu(options.plugin)) return values;
  XLA_DEV_RETURN_IF_ERROR(AddMemorySettings(values));
  if (options.devices > 0) {
    std::vector<int64_t> visible(options.devices);
    std::iota(visible.begin(), visible.end(), options.first_device);
    values.emplace("visible_devices", visible);
  }
  return values;
}

void AnnounceKernelLibraries(const Plugin& plugin) {
  namespace fs = std::filesystem;
  // The plug-in is PACKAGES/jax_plugins/xla_cuda13/xla_cuda_plugin.so.
  const fs::path folder = fs::path(plugin.path).parent_path();
  const std::string name = folder.filename();
  if (!name.starts_with("xla_cuda")) return;
  const std::string major = name.substr(std::string_view("xla_cuda").size());
  const fs::path packages = folder.parent_path().parent_path();
  const auto announce = [](const char* variable, const fs::path& path) {
    if (std::error_code absent; fs::exists(path, absent))
      setenv(variable, path.c_str(), /*overwrite=*/0);
  };
  announce("MOSAIC_GPU_RUNTIME_LIB_PATH",
           packages / fmt::format("jax_cuda{}_plugin/libmosaic_gpu_runtime.so", major));
  for (const fs::path& root : {fs::path(Setting("CUDA_ROOT")), packages / ("nvidia/cu" + major),
                               packages / "nvidia/cuda_nvcc", fs::path("/usr/local/cuda")})
    announce("MOSAIC_GPU_CUDA_ROOT", root);
}

}  // namespace xla_dev::pjrt
