#include "xla_dev/backends/cuda/cublas.h"

#include <algorithm>
#include <optional>

#include "xla_dev/backends/cuda/shared_library.h"
#include "xla_dev/base/status.h"

namespace xla_dev::cuda {
namespace {

constexpr int kAllocationFailed = 3;
constexpr int kComputeF32 = 68;
constexpr int kComputeF64 = 70;
constexpr int kDefaultAlgorithm = -1;

int DataType(PrimitiveType type) {
  switch (type) {
    case PrimitiveType::kF32:
      return 0;
    case PrimitiveType::kF64:
      return 1;
    case PrimitiveType::kF16:
      return 2;
    default:
      return 14;  // bf16.
  }
}

std::string StatusName(int status) {
  switch (status) {
    case kAllocationFailed:
      return "CUBLAS_STATUS_ALLOC_FAILED";
    case 7:
      return "CUBLAS_STATUS_INVALID_VALUE";
    case 13:
      return "CUBLAS_STATUS_EXECUTION_FAILED";
    case 15:
      return "CUBLAS_STATUS_NOT_SUPPORTED";
    default:
      return fmt::format("status {}", status);
  }
}

// To cuBLAS, which is column-major, a row-major matrix is its own transpose.
struct Operand {
  int transposes;
  int lead;
};

std::optional<Operand> Describe(const compiler::Access& access, int64_t rows, int64_t columns) {
  const Dimensions& strides = access.positions.strides;
  if (std::ranges::min(strides) < 0 || std::max(strides[1], strides[2]) > INT32_MAX) {
    return std::nullopt;
  }
  if (strides[2] == 1 && strides[1] >= columns) return Operand{0, static_cast<int>(strides[1])};
  if (strides[1] == 1 && strides[2] >= rows) return Operand{1, static_cast<int>(strides[2])};
  return std::nullopt;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Cublas>> Cublas::Load(Context& context, int capability) {
  const absl::StatusOr<SharedLibrary> library =
      SharedLibrary::OpenFromToolkit("libcublas.so", context.driver().version);
  std::unique_ptr<Cublas> cublas(new Cublas(context, capability));
  if (!library.ok() || !library->Bind("cublasCreate_v2", cublas->create_) ||
      !library->Bind("cublasDestroy_v2", cublas->destroy_) ||
      !library->Bind("cublasSetStream_v2", cublas->set_stream_) ||
      !library->Bind("cublasGemmStridedBatchedEx", cublas->gemm_)) {
    return nullptr;
  }
  RETURN_IF_ERROR(context.Check(context.Bind(), "cuCtxSetCurrent"));
  Handle handle = nullptr;
  const int result = cublas->create_(&handle);
  // A passing shortage must not make every later product slow.
  if (result == kAllocationFailed) {
    return ResourceExhausted("there is no memory left to start cuBLAS");
  }
  if (result != 0) return nullptr;
  cublas->handle_ = handle;
  if (const std::string number = VersionOf(*library); !number.empty())
    cublas->version_ += " " + number;
  return cublas;
}

std::string Cublas::VersionOf(const SharedLibrary& library) {
  const auto property = library.Find<int(int, int*)>("cublasGetProperty");
  int major = 0;
  int minor = 0;
  if (property == nullptr || property(0, &major) != 0 || property(1, &minor) != 0) return "";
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

absl::Status Cublas::Multiply(const compiler::MatMul& matmul, KernelArguments buffers,
                              CUstream stream) {
  const auto address = [&](const compiler::Access& access) {
    return buffers[access.buffer] + access.positions.offset * ByteWidth(matmul.operand_type);
  };
  const Operand lhs = *Describe(matmul.lhs, matmul.m, matmul.k);
  const Operand rhs = *Describe(matmul.rhs, matmul.k, matmul.n);
  const int type = DataType(matmul.operand_type);
  const Bits one = FromDouble(matmul.result_type, 1);
  const Bits zero = 0;
  const auto n = static_cast<int>(matmul.n);

  const MutexLock lock(mutex_);
  RETURN_IF_ERROR(context_.Check(context_.Bind(), "cuCtxSetCurrent"));
  int result = set_stream_(handle_, stream);
  if (result == 0) {
    // The transposed result is the product of the transposed operands, the other way round.
    result = gemm_(
        handle_, rhs.transposes, lhs.transposes, n, static_cast<int>(matmul.m),
        static_cast<int>(matmul.k), &one, address(matmul.rhs), type, rhs.lead,
        matmul.rhs.positions.strides[0], address(matmul.lhs), type, lhs.lead,
        matmul.lhs.positions.strides[0], &zero, buffers[matmul.result],
        DataType(matmul.result_type), n, matmul.m * matmul.n, static_cast<int>(matmul.batch),
        matmul.result_type == PrimitiveType::kF64 ? kComputeF64 : kComputeF32, kDefaultAlgorithm);
  }
  if (result == 0) return absl::OkStatus();
  return (result == kAllocationFailed ? ResourceExhausted : Internal)(
      "a matrix product in cuBLAS failed with {}", StatusName(result));
}

}  // namespace xla_dev::cuda
