#pragma once

#include <memory>
#include <mutex>
#include <optional>

#include "xla_dev/backends/cuda/cublas.h"
#include "xla_dev/backends/cuda/driver.h"
#include "xla_dev/backends/cuda/nvrtc.h"
#include "xla_dev/compiler/compiler.h"

namespace xla_dev::cuda {

// One device's. It loads NVRTC and cuBLAS when they are first needed, since both are large.
class CudaCompiler final : public Compiler {
 public:
  CudaCompiler(const StreamExecutor& executor, Context& context);

  std::string_view version() override;
  absl::Status CheckUsable() override { return GetNvrtc().status(); }
  absl::StatusOr<std::string> ProductLibrary() override;
  absl::StatusOr<bool> UsesTf32(const compiler::Schedule& schedule) override;
  absl::StatusOr<std::unique_ptr<DeviceCode>> Load(const compiler::Schedule& schedule) override;

 private:
  const absl::StatusOr<Nvrtc>& GetNvrtc();
  // Null if there is none.
  absl::StatusOr<Cublas*> GetCublas();

  const StreamExecutor& executor_;
  Context& context_;
  const int capability_;
  std::once_flag nvrtc_loaded_;
  absl::StatusOr<Nvrtc> nvrtc_;
  Mutex mutex_;
  std::optional<std::unique_ptr<Cublas>> cublas_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace xla_dev::cuda
