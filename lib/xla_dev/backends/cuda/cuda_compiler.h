#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include <absl/status/statusor.h>
#include <nvrtc.h>

#include "xla_dev/backends/cuda/cublas.h"
#include "xla_dev/backends/cuda/driver.h"
#include "xla_dev/compiler/compiler.h"

namespace xla_dev::cuda {

// The run-time compiler, set up for one kind of GPU. Thread-safe.
class Nvrtc {
 public:
  // `capability` is 90 for 9.0. Unimplemented if there is no NVRTC that can serve.
  static absl::StatusOr<Nvrtc> Load(int driver_version, int capability);

  // "NVRTC 13.0 sm_90".
  const std::string& version() const { return version_; }

  // An image for cuModuleLoadData.
  absl::StatusOr<std::string> Compile(const std::string& source) const;

 private:
  // The log and the images are all read in the same two steps.
  struct Output {
    decltype(&nvrtcGetProgramLogSize) size;
    decltype(&nvrtcGetProgramLog) copy;

    std::string Of(nvrtcProgram program) const;
  };

  Nvrtc() = default;

  decltype(&nvrtcCreateProgram) create_ = nullptr;
  decltype(&nvrtcDestroyProgram) destroy_ = nullptr;
  decltype(&nvrtcCompileProgram) compile_ = nullptr;
  decltype(&nvrtcGetErrorString) describe_error_ = nullptr;
  Output log_{};
  Output image_{};
  std::string architecture_;
  bool has_own_cache_ = false;
  std::string version_;
};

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
