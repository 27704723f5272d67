// Modules and launches.

#include <algorithm>
#include <bit>
#include <cstring>
#include <map>

#include "tests/fake_cuda/driver.h"
#include "tests/fake_cuda/images.h"

using namespace fake_cuda;

struct CUfunc_st {
  CpuKernel kernel;
  CUmodule module;
};

struct CUmod_st {
  CUcontext context;
  std::map<std::string, CUfunc_st> functions;
  // Queued launches hold this too.
  std::shared_ptr<int> in_use = std::make_shared<int>();
};

namespace {

CUresult FindKernels(const char* image, std::span<const CpuKernel>& kernels) {
  constexpr uint32_t kFatBinaryMagic = 0xba55ed50;
  if (std::memcmp(image, &kFatBinaryMagic, sizeof kFatBinaryMagic) == 0) {
    kernels = FixedKernels();
    return CUDA_SUCCESS;
  }
  const std::string_view text = image;
  if (!text.starts_with(kGeneratedImage)) return CUDA_ERROR_INVALID_IMAGE;
  const int architecture = std::atoi(image + text.find('_') + 1);
  const bool is_cubin = text.substr(kGeneratedImage.size()).starts_with("sm_");
  if (architecture > kCapability || (is_cubin && architecture / 10 != kCapability / 10)) {
    return CUDA_ERROR_NO_BINARY_FOR_GPU;
  }
  kernels = GeneratedKernels(text.substr(text.find('\n') + 1));
  return CUDA_SUCCESS;
}

// The one kernel that finds addresses in memory gets a table with the host's instead.
bool TranslateSpans(std::vector<uint64_t>& arguments, std::vector<uint64_t>& table) {
  const auto* const words = std::bit_cast<const uint64_t*>(arguments[0]);
  table.assign(words, words + 3 * arguments[1]);
  arguments[0] = reinterpret_cast<uint64_t>(table.data());
  const Lock lock(Driver::Get().mutex);
  for (size_t i = 0; i < table.size(); ++i) {
    if (i % 3 == 2) continue;
    table[i] = reinterpret_cast<uint64_t>(
        Driver::Get().device_memory.Find(table[i], table[i / 3 * 3 + 2]).data);
    if (table[i] == 0) return false;
  }
  return true;
}

uint32_t& MiddleWord(const Allocation& allocation) {
  return reinterpret_cast<uint32_t*>(allocation.data())[allocation.size() / 8];
}

std::vector<uint32_t> MiddleWords(const std::vector<const Allocation*>& allocations) {
  std::vector<uint32_t> words;
  for (const Allocation* allocation : allocations) words.push_back(MiddleWord(*allocation));
  return words;
}

// A driver is not told which arguments are outputs, but those are the ones that have changed.
void SpoilLargeOutputs(const std::vector<const Allocation*>& allocations,
                       const std::vector<uint32_t>& before) {
  for (size_t i = 0; i < allocations.size(); ++i) {
    uint32_t& word = MiddleWord(*allocations[i]);
    if (allocations[i]->size() >= kLargeCopy && word != before[i]) word ^= 0x400;
  }
}

}  // namespace

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  std::span<const CpuKernel> kernels;
  const CUresult found = FindKernels(static_cast<const char*>(image), kernels);
  const Call call(Call::kHealthyContext);
  if (!call) return call.refusal();
  if (found != CUDA_SUCCESS) return found;
  if (call.Has("old_driver")) return CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
  call.context().handles += 1;
  *module = new CUmod_st{&call.context()};
  for (const CpuKernel& kernel : kernels) (*module)->functions[kernel.name] = {kernel, *module};
  return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule module) {
  const Call call(Call::kContext);
  if (!call) return call.refusal();
  if (module->context != &call.context()) Breach("a module was unloaded from another context");
  if (module->in_use.use_count() > 1 && call.sticky_error() == CUDA_SUCCESS) {
    Breach("a module was unloaded while its kernels are queued");
  }
  call.context().handles -= 1;
  delete module;
  return call.sticky_error();
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  const Call call(Call::kHealthyContext);
  if (!call) return call.refusal();
  if (!module->functions.contains(name)) return CUDA_ERROR_NOT_FOUND;
  *function = &module->functions[name];
  return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void** parameters, void** extra) {
  const Call call(Call::kHealthyContext);
  if (!call) return call.refusal();
  if (grid_y * grid_z * block_y * block_z != 1 || shared_bytes != 0) {
    Breach("only one-dimensional launches without dynamic shared memory are faked");
  }
  if (grid_x == 0 || grid_x > INT32_MAX || block_x == 0 || block_x > kMaxThreadsPerBlock ||
      extra != nullptr) {
    return CUDA_ERROR_INVALID_VALUE;
  }

  if (function->module->context != &call.context()) return CUDA_ERROR_INVALID_HANDLE;

  const CpuKernel kernel = function->kernel;
  Operation launch{.nanoseconds = 2000};
  // A fault is found when the kernel runs, so the launch itself succeeds.
  CUresult fault = call.Has("sticky") ? CUDA_ERROR_ILLEGAL_ADDRESS : CUDA_SUCCESS;
  std::vector<uint64_t> arguments(kernel.parameter_count);
  std::vector<const Allocation*> touched;
  for (size_t i = 0; i < arguments.size(); ++i) {
    std::memcpy(&arguments[i], parameters[i], sizeof(uint64_t));
    if (!kernel.is_pointer[i]) continue;
    const Place place = call->device_memory.Find(arguments[i], 0);
    if (!place.allocation || place.allocation->device() != call.context().device) {
      fault = CUDA_ERROR_ILLEGAL_ADDRESS;
      continue;
    }
    call.Touch(arguments[i], place.allocation->size());
    arguments[i] = reinterpret_cast<uint64_t>(place.data);
    launch.nanoseconds += static_cast<double>(place.allocation->size()) / kMemoryBytesPerNanosecond;
    launch.uses.push_back(place.allocation);
    touched.push_back(place.allocation.get());
  }
  if (call.Has("fading") && std::strcmp(kernel.name, "MatrixProduct") == 0)
    launch.nanoseconds *= ++call.context().products;
  if (std::string_view(kernel.name).ends_with("Product")) call.NoteProduct(/*by_cublas=*/false);
  const bool miscalculates = call.Has("wrong_math");
  const float tensor_error =
      std::strcmp(kernel.name, "TensorProduct") == 0 ? call.TensorError() : 0;
  launch.work = [=, in_use = function->module->in_use] {
    if (fault != CUDA_SUCCESS) return fault;
    const std::vector<uint32_t> before =
        miscalculates ? MiddleWords(touched) : std::vector<uint32_t>();
    std::vector<uint64_t> passed = arguments;
    std::vector<uint64_t> table;
    if (std::strcmp(kernel.name, "CopySpans") == 0 && !TranslateSpans(passed, table))
      return CUDA_ERROR_ILLEGAL_ADDRESS;
    // Threads that stride through a large array one after another miss the cache at every step.
    // Smaller arrays test that striding.
    constexpr uint64_t kMostStridedBlocks = 1 << 19;
    const bool alone =
        std::strstr(kernel.name, "Pattern") != nullptr && passed[1] > kMostStridedBlocks;
    const CpuKernel::Outcome outcome =
        kernel.run(alone ? 1 : grid_x, alone ? 1 : block_x, passed.data());
    if (tensor_error != 0) *std::bit_cast<float*>(passed[2]) += tensor_error;
    if (miscalculates) SpoilLargeOutputs(touched, before);
    if (outcome == CpuKernel::Outcome::kDiverged) {
      Breach("some threads of a block missed a barrier");
    }
    for (const Allocation* allocation : touched) allocation->CheckGuards();
    return outcome == CpuKernel::Outcome::kDone ? CUDA_SUCCESS : CUDA_ERROR_LAUNCH_FAILED;
  };
  call.Enqueue(stream, std::move(launch));
  return CUDA_SUCCESS;
}
