#include <array>
#include <bit>

#include <cublasLt.h>

#include "xla_dev/backends/cuda/cublas.h"
#include "xla_dev/backends/cuda/cuda_executor.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::cuda {
namespace {

// The functions of cuBLASLt, which alone multiplies fp8.
#define XLA_DEV_LT_FUNCTIONS(EACH)      \
  EACH(cublasLtCreate);                 \
  EACH(cublasLtDestroy);                \
  EACH(cublasLtMatmul);                 \
  EACH(cublasLtMatmulDescCreate);       \
  EACH(cublasLtMatmulDescDestroy);      \
  EACH(cublasLtMatmulDescSetAttribute); \
  EACH(cublasLtMatrixLayoutCreate);     \
  EACH(cublasLtMatrixLayoutDestroy)

class Fp8Library {
 public:
  // Null where it is missing or does not start.
  static std::unique_ptr<Fp8Library> Load(StreamExecutor& executor, Context& context) {
    const auto library = SharedLibrary::OpenFromToolkit("libcublasLt.so", context.driver().version);
    if (!library.ok() || context.Bind() != CUDA_SUCCESS) return nullptr;
    auto loaded = std::make_unique<Fp8Library>(executor);
#define XLA_DEV_LT_FIND(name)                     \
  loaded->name##_ = XLA_DEV_FIND(*library, name); \
  if (loaded->name##_ == nullptr) return nullptr
    XLA_DEV_LT_FUNCTIONS(XLA_DEV_LT_FIND);
#undef XLA_DEV_LT_FIND
    loaded->workspace_ =
        executor.Allocate(32 * kMiB).value_or(DeviceMemory());  // As NVIDIA advises for Hopper.
    return loaded->cublasLtCreate_(&loaded->handle_) == CUBLAS_STATUS_SUCCESS ? std::move(loaded)
                                                                              : nullptr;
  }

  explicit Fp8Library(StreamExecutor& executor) : executor_(executor) {}
  Fp8Library(const Fp8Library&) = delete;
  Fp8Library& operator=(const Fp8Library&) = delete;
  ~Fp8Library() {
    if (handle_ != nullptr) cublasLtDestroy_(handle_);
    executor_.Deallocate(workspace_);
  }

  absl::Status Multiply(const TensorCores::Product& product, CUstream stream) const {
    cublasLtMatmulDesc_t operation = nullptr;
    cublasLtMatrixLayout_t operands = nullptr;
    cublasLtMatrixLayout_t result = nullptr;
    const cublasOperation_t transposed = CUBLAS_OP_T;
    const auto side = static_cast<int64_t>(product.side);
    const auto depth = static_cast<int64_t>(product.depth);
    const float one = 1;
    const float zero = 0;
    const auto address = [](DeviceMemory memory) { return std::bit_cast<void*>(memory.address); };
    cublasStatus_t status = cublasLtMatmulDescCreate_(&operation, CUBLAS_COMPUTE_32F, CUDA_R_32F);
    const auto is_well = [&] { return status == CUBLAS_STATUS_SUCCESS; };
    if (is_well())
      status = cublasLtMatmulDescSetAttribute_(operation, CUBLASLT_MATMUL_DESC_TRANSA, &transposed,
                                               sizeof transposed);
    if (is_well())
      status = cublasLtMatrixLayoutCreate_(&operands, CUDA_R_8F_E4M3, depth, side, depth);
    if (is_well()) status = cublasLtMatrixLayoutCreate_(&result, CUDA_R_32F, side, side, side);
    // cuBLAS is column-major, so it gets the operands the other way round.
    if (is_well()) {
      status = cublasLtMatmul_(handle_, operation, &one, address(product.b), operands,
                               address(product.a), operands, &zero, address(product.c), result,
                               address(product.c), result, nullptr, address(workspace_),
                               workspace_.size, stream);
    }
    if (result != nullptr) cublasLtMatrixLayoutDestroy_(result);
    if (operands != nullptr) cublasLtMatrixLayoutDestroy_(operands);
    if (operation != nullptr) cublasLtMatmulDescDestroy_(operation);
    if (is_well()) return absl::OkStatus();
    return (status == CUBLAS_STATUS_NOT_SUPPORTED ? Unimplemented : Internal)(
        "an fp8 product in cuBLASLt failed with status {}", static_cast<int>(status));
  }

 private:
#define XLA_DEV_LT_MEMBER(name) decltype(&(name)) name##_ = nullptr
  XLA_DEV_LT_FUNCTIONS(XLA_DEV_LT_MEMBER);
#undef XLA_DEV_LT_MEMBER
  StreamExecutor& executor_;
  cublasLtHandle_t handle_ = nullptr;
  DeviceMemory workspace_;
};

class CudaTensorCores final : public TensorCores {
 public:
  CudaTensorCores(int capability, const Kernel& kernel, std::unique_ptr<Cublas> cublas,
                  std::unique_ptr<Fp8Library> fp8)
      : capability_(capability),
        kernel_(kernel),
        cublas_(std::move(cublas)),
        fp8_(std::move(fp8)) {}

  std::vector<TensorType> types() const override {
    using enum TensorType;
    if (capability_ < 70) return {};
    // Before Ampere only f16 runs on them, and cuBLAS may choose other cores for that.
    if (!cublas_) return {kF16};
    std::vector<TensorType> types = {kBf16};
    if (cublas_->UsesTf32({.allows_tf32 = true})) types.push_back(kTf32);
    if (fp8_) types.push_back(kFp8);
    return types;
  }

  bool is_fast() const override { return cublas_ != nullptr; }

  absl::Status Multiply(Stream& stream, const Product& product) override {
    if (product.type == TensorType::kF16) {
      constexpr uint32_t kThreads = 128;  // A warp takes a tile of 16 by 16.
      const auto blocks = static_cast<uint32_t>((product.side / 16 * (product.side / 16) + 3) / 4);
      return stream.Launch(kernel_, {blocks, kThreads},
                           std::array{product.a.address, product.b.address, product.c.address,
                                      product.side, product.depth});
    }
    return stream.EnqueueNative([&](void* handle) {
      auto* const native = static_cast<CUstream>(handle);
      return product.type == TensorType::kFp8 ? fp8_->Multiply(product, native)
                                              : cublas_->Multiply(product, native);
    });
  }

 private:
  const int capability_;
  const Kernel& kernel_;
  const std::unique_ptr<Cublas> cublas_;
  const std::unique_ptr<Fp8Library> fp8_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<TensorCores>> CreateCudaTensorCores(StreamExecutor& executor,
                                                                   Context& context,
                                                                   const Kernel& kernel) {
  const auto capability =
      static_cast<int>(10 * ToNumber(executor.description().compute_capability) + 0.01);
  std::unique_ptr<Cublas> cublas;
  if (capability >= 80) {
    XLA_DEV_ASSIGN_OR_RETURN(cublas, Cublas::Load(context, capability));
  }
  std::unique_ptr<Fp8Library> fp8 =
      cublas && capability >= 89 ? Fp8Library::Load(executor, context) : nullptr;
  return std::make_unique<CudaTensorCores>(capability, kernel, std::move(cublas), std::move(fp8));
}

}  // namespace xla_dev::cuda
