#include "xla_dev/backends/host/host_platform.h"

#include <system_error>

#include "xla_dev/backends/host/host_executor.h"
#include "xla_dev/base/host_resources.h"
#include "xla_dev/base/status.h"

namespace xla_dev {
namespace {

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

std::unique_ptr<Platform> CreateHostPlatform(const HostPlatformOptions& options) {
  return std::make_unique<HostPlatform>(options);
}

}  // namespace xla_dev
