// The one product that xla-dev asks of cuBLASLt: fp8, in the only layout that the real one takes.

#include <cmath>
#include <cstring>

#include <cublasLt.h>

#include "tests/fake_cuda/driver.h"

using namespace fake_cuda;

namespace {

struct Layout {
  cudaDataType type;
  uint64_t rows;
  uint64_t columns;
  int64_t lead;
};

struct Description {
  cublasOperation_t first_operand = CUBLAS_OP_N;
};

template <typename Own, typename Handle>
Own* As(Handle handle) {
  return reinterpret_cast<Own*>(handle);
}

float FromFp8(uint8_t bits) {
  const int exponent = bits >> 3 & 15;
  const float magnitude = std::ldexp(static_cast<float>((bits & 7) + (exponent > 0 ? 8 : 0)),
                                     std::max(exponent, 1) - 10);
  return bits >= 128 ? -magnitude : magnitude;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) {
  const Call call(Call::kHealthyContext);
  if (!call) return CUBLAS_STATUS_NOT_INITIALIZED;
  call.context().handles += 1;
  *handle = As<cublasLtContext>(&call.context());
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtDestroy(cublasLtHandle_t handle) {
  const Lock lock(Driver::Get().mutex);
  As<CUctx_st>(handle)->handles -= 1;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* description,
                                        cublasComputeType_t compute, cudaDataType_t scale) {
  if (compute != CUBLAS_COMPUTE_32F || scale != CUDA_R_32F) return CUBLAS_STATUS_NOT_SUPPORTED;
  *description = As<cublasLtMatmulDescOpaque_t>(new Description);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t description) {
  delete As<Description>(description);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t description,
                                              cublasLtMatmulDescAttributes_t attribute,
                                              const void* value, size_t size) {
  if (attribute != CUBLASLT_MATMUL_DESC_TRANSA || size != sizeof(int32_t))
    Breach("only TRANSA is faked");
  std::memcpy(&As<Description>(description)->first_operand, value, size);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* layout, cudaDataType type,
                                          uint64_t rows, uint64_t columns, int64_t lead) {
  *layout = As<cublasLtMatrixLayoutOpaque_t>(new Layout{type, rows, columns, lead});
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t layout) {
  delete As<Layout>(layout);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t /*handle*/, cublasLtMatmulDesc_t description,
                              const void* /*alpha*/, const void* a_data,
                              cublasLtMatrixLayout_t a_layout, const void* b_data,
                              cublasLtMatrixLayout_t b_layout, const void* /*beta*/,
                              const void* /*c_data*/, cublasLtMatrixLayout_t /*c_layout*/,
                              void* d_data, cublasLtMatrixLayout_t d_layout,
                              const cublasLtMatmulAlgo_t* /*algorithm*/, void* /*workspace*/,
                              size_t /*workspace_size*/, cudaStream_t stream) {
  const Call call(Call::kHealthyContext);
  if (!call) return CUBLAS_STATUS_EXECUTION_FAILED;
  const Layout a = *As<Layout>(a_layout);
  const Layout b = *As<Layout>(b_layout);
  const Layout d = *As<Layout>(d_layout);
  if (As<Description>(description)->first_operand != CUBLAS_OP_T || a.type != CUDA_R_8F_E4M3 ||
      b.type != a.type || d.type != CUDA_R_32F || a.lead % 16 != 0 || b.lead % 16 != 0 ||
      call.Has("no_fp8"))
    return CUBLAS_STATUS_NOT_SUPPORTED;
  if (a.rows != b.rows || d.rows != a.columns || d.columns != b.columns)
    return CUBLAS_STATUS_INVALID_VALUE;
  const auto locate = [&](const void* address, size_t bytes) {
    Place place = call->device_memory.Find(reinterpret_cast<uint64_t>(address), bytes);
    if (!place.allocation) Breach("cuBLASLt was given an address outside device memory");
    return place;
  };
  const Place left = locate(a_data, a.lead * a.columns);
  const Place right = locate(b_data, b.lead * b.columns);
  const Place result = locate(d_data, d.lead * d.columns * sizeof(float));
  const float error = call.TensorError();
  call.NoteProduct(/*by_cublas=*/true);
  call.Enqueue(stream, {.work =
                            [=, x = As<uint8_t>(left.data), y = As<uint8_t>(right.data),
                             z = As<float>(result.data)] {
                              for (uint64_t i = 0; i < d.rows * d.columns; ++i) {
                                float sum = i == 7 ? error : 0;
                                for (uint64_t k = 0; k < a.rows; ++k)
                                  sum += FromFp8(x[i % d.rows * a.lead + k]) *
                                         FromFp8(y[i / d.rows * b.lead + k]);
                                z[i / d.rows * d.lead + i % d.rows] = sum;
                              }
                              return CUDA_SUCCESS;
                            },
                        .uses = {left.allocation, right.allocation, result.allocation},
                        .nanoseconds = 2000});
  return CUBLAS_STATUS_SUCCESS;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
