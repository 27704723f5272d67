#include "xla_dev/backends/host/host_platform.h"

#include <sys/utsname.h>

#include <cstring>
#include <system_error>

#include "xla_dev/backends/host/tile_program.h"
#include "xla_dev/base/host_resources.h"
#include "xla_dev/base/status.h"

namespace xla_dev {
namespace {

class Memcpy final : public RawCopier {
 public:
  absl::Status ToDevice(ConstBytes source, DeviceMemory target) override {
    std::memcpy(HostPointer<void>(target.address), source.data(), source.size());
    return absl::OkStatus();
  }
  absl::Status ToHost(DeviceMemory source, Bytes target) override {
    std::memcpy(target.data(), HostPointer<void>(source.address), target.size());
    return absl::OkStatus();
  }
};

class HostExecutor final : public StreamExecutor, public HasCompiler {
 public:
  HostExecutor(Platform& platform, DeviceDescription description,
               std::shared_ptr<host::Scheduler> scheduler)
      : StreamExecutor(platform, std::move(description)),
        scheduler_(std::move(scheduler)),
        kernels_(LoadHostKernels(*this)) {}

  // Streams that were retired still need the scheduler.
  ~HostExecutor() override { completions().Quiesce(); }

  absl::StatusOr<const Kernel*> GetKernel(FixedKernel kernel) override {
    const auto found = kernels_.find(kernel);
    if (found == kernels_.end()) return Unimplemented("the host has no such kernel");
    return &found->second;
  }

  absl::StatusOr<std::unique_ptr<RawCopier>> CreateRawCopier() override {
    return std::make_unique<Memcpy>();
  }

  absl::StatusOr<bool> EnablePeerAccess(StreamExecutor& /*peer*/) override { return true; }

  Compiler& compiler() override { return *compiler_; }

 private:
  absl::StatusOr<Stream::Ptr> DoCreateStream() override {
    return CreateHostStream(*this, *scheduler_);
  }

  absl::StatusOr<uint64_t> DoAllocate(size_t size) override {
    // Counted here because Linux promises memory that it does not have, and kills whoever uses it.
    const MutexLock lock(mutex_);
    const size_t left = description().free_memory - allocated_;
    void* const address = size <= left ? AllocatePageable(size) : nullptr;
    if (address == nullptr) {
      return ResourceExhausted("cannot allocate {} bytes on host:{}; {} are left", size, ordinal(),
                               left);
    }
    allocated_ += size;
    return reinterpret_cast<uint64_t>(address);
  }

  void DoDeallocate(DeviceMemory memory) override {
    FreePageable(HostPointer<void>(memory.address));
    const MutexLock lock(mutex_);
    allocated_ -= memory.size;
  }

  absl::StatusOr<void*> DoAllocatePinned(size_t size) override {
    void* const address = AllocatePageable(size);
    if (address == nullptr) {
      return ResourceExhausted("cannot allocate {} bytes of host memory", size);
    }
    return address;
  }

  void DoDeallocatePinned(void* address) override { FreePageable(address); }

  const std::shared_ptr<host::Scheduler> scheduler_;
  const std::map<FixedKernel, Kernel> kernels_;
  const std::unique_ptr<Compiler> compiler_ = host::CreateHostCompiler(*this);
  Mutex mutex_;
  size_t allocated_ ABSL_GUARDED_BY(mutex_) = 0;
};

std::string OperatingSystem() {
  utsname system{};
  uname(&system);
  return fmt::format("{} {}", system.sysname, system.release);
}

class HostPlatform final : public Platform {
 public:
  explicit HostPlatform(const HostPlatformOptions& options)
      : Platform("host", options.device_count), device_memory_(options.device_memory) {}

 private:
  absl::StatusOr<std::unique_ptr<StreamExecutor>> OpenDevice(int ordinal) override {
    try {
      if (!scheduler_) scheduler_ = std::make_shared<host::Scheduler>(ReadHostResources().cores());
      return CreateHostExecutor(*this, ordinal, device_memory_, scheduler_);
    } catch (const std::system_error& error) {
      return ResourceExhausted("cannot start a thread: {}", error.what());
    }
  }

  const std::optional<int64_t> device_memory_;
  std::shared_ptr<host::Scheduler> scheduler_;  // The devices share the cores.
};

}  // namespace

std::unique_ptr<StreamExecutor> CreateHostExecutor(Platform& platform, int ordinal,
                                                   std::optional<int64_t> memory,
                                                   std::shared_ptr<host::Scheduler> scheduler) {
  const HostResources host = ReadHostResources();
  DeviceDescription description{
      .ordinal = ordinal,
      .name = host.cpu_model,
      .driver = OperatingSystem(),
      .multiprocessors = host.cores(),
      .max_threads_per_block = 1024,
      .total_memory = memory.value_or(host.total_memory),
      .free_memory = memory.value_or(host.available_memory),
      .runs_on_host = true,
      .trap_refusal = "the host has no device context that a fault could kill",
  };
  return std::make_unique<HostExecutor>(platform, std::move(description), std::move(scheduler));
}

std::unique_ptr<Platform> CreateHostPlatform(const HostPlatformOptions& options) {
  return std::make_unique<HostPlatform>(options);
}

}  // namespace xla_dev
