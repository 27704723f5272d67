#include "xla_dev/backends/host/host_platform.h"

#include "xla_dev/backends/host/host_executor.h"

namespace xla_dev {
namespace {

class HostPlatform final : public Platform {
 public:
  explicit HostPlatform(const HostPlatformOptions& options)
      : Platform("host", options.device_count), device_memory_(options.device_memory) {}

 private:
  absl::StatusOr<std::unique_ptr<StreamExecutor>> OpenDevice(int ordinal) override {
    return CreateHostExecutor(*this, ordinal, device_memory_);
  }

  const std::optional<int64_t> device_memory_;
};

}  // namespace

std::unique_ptr<Platform> CreateHostPlatform(const HostPlatformOptions& options) {
  return std::make_unique<HostPlatform>(options);
}

}  // namespace xla_dev
