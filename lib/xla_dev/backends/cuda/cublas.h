#pragma once

#include <memory>
#include <string>

#include <cublas_v2.h>

#include "xla_dev/backends/cuda/driver.h"
#include "xla_dev/backends/cuda/shared_library.h"
#include "xla_dev/base/mutex.h"
#include "xla_dev/compiler/schedule.h"
#include "xla_dev/stream_executor/kernel.h"
#include "xla_dev/stream_executor/tensor_cores.h"

namespace xla_dev::cuda {

// Matrix products by cuBLAS, on one device.  Thread-safe.
class Cublas {
 public:
  // Null where cuBLAS is missing or does not start. `capability` is 90 for 9.0.
  static absl::StatusOr<std::unique_ptr<Cublas>> Load(Context& context, int capability);

  // "13.0", or empty if it does not say.
  static std::string VersionOf(const SharedLibrary& library);

  Cublas(const Cublas&) = delete;
  Cublas& operator=(const Cublas&) = delete;
  ~Cublas();

  // "cuBLAS 13.0".
  const std::string& version() const { return version_; }
  bool Takes(const compiler::MatMul& matmul) const;
  bool UsesTf32(const compiler::MatMul& matmul) const;
  // For Stream::EnqueueNative, which makes the context current.
  absl::Status Multiply(const compiler::MatMul& matmul, KernelArguments buffers, CUstream stream);
  // The same, for bf16 or TF32.
  absl::Status Multiply(const TensorCores::Product& product, CUstream stream);

 private:
  Cublas(Context& context, int capability) : context_(context), capability_(capability) {}

  // The header overloads this function, so its type is spelled out. The cast checks it.
  using Gemm = cublasStatus_t(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int,
                              const void*, const void*, cudaDataType, int, long long, const void*,
                              cudaDataType, int, long long, const void*, void*, cudaDataType, int,
                              long long, int, cublasComputeType_t, cublasGemmAlgo_t);
  decltype(static_cast<Gemm*>(cublasGemmStridedBatchedEx)) gemm_ = nullptr;
  decltype(&cublasDestroy_v2) destroy_ = nullptr;
  decltype(&cublasSetStream_v2) set_stream_ = nullptr;

  Context& context_;
  const int capability_;
  std::string version_ = "cuBLAS";
  Mutex mutex_;  // The handle has one stream at a time.
  cublasHandle_t handle_ = nullptr;
};

}  // namespace xla_dev::cuda
