#include "xla_dev/backends/cuda/cublas.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <optional>

#include "xla_dev/backends/cuda/shared_library.h"
#include "xla_dev/base/status.h"

namespace xla_dev::cuda {
namespace {

cudaDataType DataType(PrimitiveType type) {
  if (type == PrimitiveType::kF64) return CUDA_R_64F;
  if (type == PrimitiveType::kF32) return CUDA_R_32F;
  return type == PrimitiveType::kF16 ? CUDA_R_16F : CUDA_R_16BF;
}

std::string StatusName(cublasStatus_t status) {
  if (status == CUBLAS_STATUS_ALLOC_FAILED) return "CUBLAS_STATUS_ALLOC_FAILED";
  if (status == CUBLAS_STATUS_INVALID_VALUE) return "CUBLAS_STATUS_INVALID_VALUE";
  if (status == CUBLAS_STATUS_EXECUTION_FAILED) return "CUBLAS_STATUS_EXECUTION_FAILED";
  if (status == CUBLAS_STATUS_NOT_SUPPORTED) return "CUBLAS_STATUS_NOT_SUPPORTED";
  return fmt::format("status {}", static_cast<int>(status));
}

// To cuBLAS, which is column-major, a row-major matrix is its own transpose.
struct Operand {
  cublasOperation_t transposes;
  int lead;
};

std::optional<Operand> Describe(const compiler::Access& access, int64_t rows, int64_t columns) {
  const Dimensions& strides = access.positions.strides;
  if (std::ranges::min(strides) < 0 || std::max(strides[1], strides[2]) > INT32_MAX) {
    return std::nullopt;
  }
  if (strides[2] == 1 && strides[1] >= columns)
    return Operand{CUBLAS_OP_N, static_cast<int>(strides[1])};
  if (strides[1] == 1 && strides[2] >= rows)
    return Operand{CUBLAS_OP_T, static_cast<int>(strides[2])};
  return std::nullopt;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Cublas>> Cublas::Load(Context& context, int capability) {
  const absl::StatusOr<SharedLibrary> library =
      SharedLibrary::OpenFromToolkit("libcublas.so", context.driver().version);
  if (!library.ok()) return nullptr;
  std::unique_ptr<Cublas> cublas(new Cublas(context, capability));
  const auto create = XLA_DEV_FIND(*library, cublasCreate_v2);
  cublas->destroy_ = XLA_DEV_FIND(*library, cublasDestroy_v2);
  cublas->set_stream_ = XLA_DEV_FIND(*library, cublasSetStream_v2);
  cublas->gemm_ = library->Find<Gemm>("cublasGemmStridedBatchedEx");
  if (!create || !cublas->destroy_ || !cublas->set_stream_ || !cublas->gemm_) return nullptr;
  XLA_DEV_RETURN_IF_ERROR(context.Check(context.Bind(), "cuCtxSetCurrent"));
  cublasHandle_t handle = nullptr;
  const cublasStatus_t result = create(&handle);
  // A passing shortage must not make every later product slow.
  if (result == CUBLAS_STATUS_ALLOC_FAILED) {
    return ResourceExhausted("there is no memory left to start cuBLAS");
  }
  if (result != CUBLAS_STATUS_SUCCESS) return nullptr;
  cublas->handle_ = handle;
  if (const std::string number = VersionOf(*library); !number.empty())
    cublas->version_ += " " + number;
  return cublas;
}

std::string Cublas::VersionOf(const SharedLibrary& library) {
  const auto property = XLA_DEV_FIND(library, cublasGetProperty);
  int major = 0;
  int minor = 0;
  if (property == nullptr || property(MAJOR_VERSION, &major) != CUBLAS_STATUS_SUCCESS ||
      property(MINOR_VERSION, &minor) != CUBLAS_STATUS_SUCCESS)
    return "";
  return fmt::format("{}.{}", major, minor);
}

Cublas::~Cublas() {
  if (handle_ != nullptr && context_.Bind() == CUDA_SUCCESS) destroy_(handle_);
}

bool Cublas::Takes(const compiler::MatMul& matmul) const {
  constexpr int kFirstWithBf16 = 80;
  constexpr int64_t kMostBatches = 65535;  // Some of its kernels put them on a grid's third axis.
  return std::max({matmul.m, matmul.n, matmul.k}) <= INT32_MAX && matmul.batch <= kMostBatches &&
         (matmul.operand_type != PrimitiveType::kBF16 || capability_ >= kFirstWithBf16) &&
         Describe(matmul.lhs, matmul.m, matmul.k) && Describe(matmul.rhs, matmul.k, matmul.n);
}

bool Cublas::UsesTf32(const compiler::MatMul& matmul) const {
  constexpr int kFirstWithTf32 = 80;
  static const char* const setting = std::getenv("NVIDIA_TF32_OVERRIDE");  // cuBLAS obeys it too.
  return matmul.allows_tf32 && capability_ >= kFirstWithTf32 &&
         (setting == nullptr || std::string_view(setting) != "0");
}

absl::Status Cublas::Multiply(const compiler::MatMul& matmul, KernelArguments buffers,
                              CUstream stream) {
  const auto address = [&](const compiler::Access& access) {
    return std::bit_cast<void*>(buffers[access.buffer] +
                                access.positions.offset * ByteWidth(matmul.operand_type));
  };
  const Operand lhs = *Describe(matmul.lhs, matmul.m, matmul.k);
  const Operand rhs = *Describe(matmul.rhs, matmul.k, matmul.n);
  const cudaDataType type = DataType(matmul.operand_type);
  const Bits one = FromDouble(matmul.result_type, 1);
  const Bits zero = 0;
  const auto n = static_cast<int>(matmul.n);

  const MutexLock lock(mutex_);

  cublasStatus_t result = set_stream_(handle_, stream);
  if (result == CUBLAS_STATUS_SUCCESS) {
    // The transposed result is the product of the transposed operands, the other way round.
    result =
        gemm_(handle_, rhs.transposes, lhs.transposes, n, static_cast<int>(matmul.m),
              static_cast<int>(matmul.k), &one, address(matmul.rhs), type, rhs.lead,
              matmul.rhs.positions.strides[0], address(matmul.lhs), type, lhs.lead,
              matmul.lhs.positions.strides[0], &zero, std::bit_cast<void*>(buffers[matmul.result]),
              DataType(matmul.result_type), n, matmul.m * matmul.n, static_cast<int>(matmul.batch),
              matmul.result_type == PrimitiveType::kF64 ? CUBLAS_COMPUTE_64F
              : UsesTf32(matmul)                        ? CUBLAS_COMPUTE_32F_FAST_TF32
                                                        : CUBLAS_COMPUTE_32F,
              CUBLAS_GEMM_DEFAULT);
  }
  if (result == CUBLAS_STATUS_SUCCESS) return absl::OkStatus();
  return (result == CUBLAS_STATUS_ALLOC_FAILED ? ResourceExhausted : Internal)(
      "a matrix product in cuBLAS failed with {}", StatusName(result));
}

absl::Status Cublas::Multiply(const TensorCores::Product& product, CUstream stream) {
  const auto side = static_cast<int64_t>(product.side);
  const auto depth = static_cast<int64_t>(product.depth);
  compiler::MatMul matmul;
  matmul.batch = 1;
  matmul.m = matmul.n = side;
  matmul.k = depth;
  matmul.allows_tf32 = product.type == TensorType::kTf32;
  matmul.operand_type = matmul.allows_tf32 ? PrimitiveType::kF32 : PrimitiveType::kBF16;
  matmul.result_type = PrimitiveType::kF32;
  matmul.lhs.buffer = 0;
  matmul.lhs.positions.strides = {0, depth, 1};
  matmul.rhs.buffer = 1;
  matmul.rhs.positions.strides = {0, 1, depth};
  matmul.result = 2;
  return Multiply(matmul, std::array{product.a.address, product.b.address, product.c.address},
                  stream);
}

}  // namespace xla_dev::cuda
