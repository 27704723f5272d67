// The one product that xla-dev asks of cuBLAS, as work on a stream of the fake driver.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include <cublas_v2.h>

#include "tests/fake_cuda/driver.h"
#include "xla_dev/shape/float16.h"

using namespace fake_cuda;

struct cublasContext {
  CUcontext context;
  CUstream stream = nullptr;
};

namespace {

// A batch of column-major matrices.
struct Matrices {
  int64_t Position(int64_t batch, int64_t row, int64_t column) const {
    return batch * batch_stride + (transposed ? column + row * lead : row + column * lead);
  }

  double Get(int64_t batch, int64_t row, int64_t column) const {
    const int64_t at = Position(batch, row, column);
    if (type == CUDA_R_64F) return reinterpret_cast<const double*>(place.data)[at];
    if (type == CUDA_R_32F) {
      const uint32_t bits = reinterpret_cast<const uint32_t*>(place.data)[at];
      const auto exact = std::bit_cast<float>(bits);
      return tf32 && std::isfinite(exact) ? std::bit_cast<float>((bits + 0x1000) & ~0x1fffU)
                                          : exact;
    }
    const uint16_t bits = reinterpret_cast<const uint16_t*>(place.data)[at];
    return type == CUDA_R_16F ? xla_dev::F16ToFloat(bits) : xla_dev::Bf16ToFloat(bits);
  }

  // False if the leading dimension is too small. Aborts if the memory is.
  bool Locate(const Call& call, const void* address, int batches, int rows, int columns) {
    if (lead < (transposed ? columns : rows) || batch_stride < 0) return false;
    const size_t width = type == CUDA_R_64F ? 8 : type == CUDA_R_32F ? 4 : 2;
    place = call->device_memory.Find(reinterpret_cast<uint64_t>(address),
                                     (Position(batches - 1, rows - 1, columns - 1) + 1) * width);
    if (!place.allocation) Breach("cuBLAS was given an address outside device memory");
    return true;
  }

  cudaDataType type;
  bool transposed;
  int64_t lead;
  int64_t batch_stride;
  bool tf32 = false;
  Place place;
};

template <typename T>
void Multiply(const Matrices& a, const Matrices& b, const Matrices& c, int batches, int m, int n,
              int k) {
  for (int64_t i = 0; i < int64_t{batches} * m * n; ++i) {
    const int64_t batch = i / m / n;
    const int64_t row = i % m;
    const int64_t column = i / m % n;
    T sum = 0;
    for (int d = 0; d < k; ++d) {
      sum += static_cast<T>(a.Get(batch, row, d) * b.Get(batch, d, column));
    }
    reinterpret_cast<T*>(c.place.data)[c.Position(batch, row, column)] = sum;
  }
}

template <typename T>
bool Is(const void* scalar, T value) {
  T given;
  std::memcpy(&given, scalar, sizeof given);
  return given == value;
}

}  // namespace

cublasStatus_t cublasGetProperty(libraryPropertyType type, int* value) {
  *value = type == MAJOR_VERSION ? CUBLAS_VER_MAJOR : 0;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasCreate_v2(cublasHandle_t* handle) {
  const Call call(Call::kHealthyContext);
  if (!call || call.Has("no_cublas")) return CUBLAS_STATUS_NOT_INITIALIZED;
  call.context().handles += 1;
  *handle = new cublasContext{&call.context()};
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy_v2(cublasHandle_t handle) {
  const Call call(Call::kContext);
  if (handle->context != &call.context()) {
    Breach("a cuBLAS handle was destroyed in another context");
  }
  call.context().handles -= 1;
  delete handle;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream_v2(cublasHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  return CUBLAS_STATUS_SUCCESS;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
cublasStatus_t cublasGemmStridedBatchedEx(
    cublasHandle_t handle, cublasOperation_t a_op, cublasOperation_t b_op, int m, int n, int k,
    const void* alpha, const void* a_data, cudaDataType a_type, int a_lead, long long a_batch,
    const void* b_data, cudaDataType b_type, int b_lead, long long b_batch, const void* beta,
    void* c_data, cudaDataType c_type, int c_lead, long long c_batch, int batches,
    cublasComputeType_t compute_type, cublasGemmAlgo_t algorithm) {
  const Call call(Call::kHealthyContext);
  if (!call) return CUBLAS_STATUS_EXECUTION_FAILED;
  if (handle->context != &call.context()) Breach("a cuBLAS handle was used in another context");
  const bool doubles =
      compute_type == CUBLAS_COMPUTE_64F && a_type == CUDA_R_64F && c_type == CUDA_R_64F;
  const bool tf32 = compute_type == CUBLAS_COMPUTE_32F_FAST_TF32 && a_type == CUDA_R_32F;
  const bool floats = (compute_type == CUBLAS_COMPUTE_32F || tf32) && c_type == CUDA_R_32F &&
                      (a_type == CUDA_R_32F || a_type == CUDA_R_16F || a_type == CUDA_R_16BF);
  if (a_type != b_type || !(doubles || floats) || algorithm != CUBLAS_GEMM_DEFAULT) {
    return CUBLAS_STATUS_NOT_SUPPORTED;
  }
  if (doubles ? !Is(alpha, 1.0) || !Is(beta, 0.0) : !Is(alpha, 1.0F) || !Is(beta, 0.0F)) {
    Breach("only products with alpha 1 and beta 0 are faked");
  }

  Matrices a{a_type, a_op == CUBLAS_OP_T, a_lead, a_batch, tf32};
  Matrices b{b_type, b_op == CUBLAS_OP_T, b_lead, b_batch, tf32};
  Matrices c{c_type, false, c_lead, c_batch};
  if (std::min({m, n, k, batches}) < 1 || !a.Locate(call, a_data, batches, m, k) ||
      !b.Locate(call, b_data, batches, k, n) || !c.Locate(call, c_data, batches, m, n)) {
    return CUBLAS_STATUS_INVALID_VALUE;
  }
  Operation product{.uses = {std::move(a.place.allocation), std::move(b.place.allocation),
                             std::move(c.place.allocation)},
                    .nanoseconds = call.Has("slow_tensor") ? 4000.0 : 2000};
  const float error = tf32 || a_type == CUDA_R_16BF ? call.TensorError() : 0;
  product.work = [=] {
    (doubles ? Multiply<double> : Multiply<float>)(a, b, c, batches, m, n, k);
    if (error != 0) *reinterpret_cast<float*>(c.place.data) += error;
    return CUDA_SUCCESS;
  };
  call.NoteProduct(/*by_cublas=*/true);
  call.Enqueue(handle->stream, std::move(product));
  return CUBLAS_STATUS_SUCCESS;
}
