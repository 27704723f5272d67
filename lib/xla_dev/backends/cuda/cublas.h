#pragma once

#include <memory>
#include <string>

#include "xla_dev/backends/cuda/context.h"
#include "xla_dev/backends/cuda/shared_library.h"
#include "xla_dev/base/mutex.h"
#include "xla_dev/compiler/schedule.h"
#include "xla_dev/stream_executor/kernel.h"

namespace xla_dev::cuda {

// Matrix products by cuBLAS, on one device. f32 is multiplied as f32, never as TF32. Thread-safe.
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
  absl::Status Multiply(const compiler::MatMul& matmul, KernelArguments buffers, CUstream stream);

 private:
  Cublas(Context& context, int capability) : context_(context), capability_(capability) {}

  // As in cublas_api.h, which a machine that builds this need not have. 0 is success.
  using Handle = void*;
  int (*create_)(Handle*) = nullptr;
  int (*destroy_)(Handle) = nullptr;
  int (*set_stream_)(Handle, CUstream) = nullptr;
  int (*gemm_)(Handle, int transposes_a, int transposes_b, int m, int n, int k, const void* alpha,
               uint64_t a, int a_type, int a_lead, int64_t a_batch, uint64_t b, int b_type,
               int b_lead, int64_t b_batch, const void* beta, uint64_t c, int c_type, int c_lead,
               int64_t c_batch, int batches, int compute_type, int algorithm) = nullptr;

  Context& context_;
  const int capability_;
  std::string version_ = "cuBLAS";
  Mutex mutex_;  // The handle has one stream at a time.
  Handle handle_ = nullptr;
};

}  // namespace xla_dev::cuda
