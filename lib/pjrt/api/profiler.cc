#include <absl/cleanup/cleanup.h>

#include "pjrt/api/api_client.h"
#include "pjrt/api/profiler_api.h"
#include "pjrt/profile/capture.h"

namespace xla_dev::pjrt {

absl::StatusOr<std::string> ApiClient::Collect(absl::FunctionRef<absl::Status()> work) {
  const auto* const extension =
      reinterpret_cast<const ProfilerExtension*>(api_.FindExtension(PJRT_Extension_Type_Profiler));
  const ProfilerApi& profiler = *extension->api;
  const auto status_of = [&](ProfilerApi::Error* error) {
    if (error == nullptr) return absl::OkStatus();
    ProfilerApi::ErrorArgs read{.error = error};
    profiler.error_message(&read);
    absl::Status status = Internal("the plug-in's profiler failed: {}",
                                   std::string_view(read.message, read.message_size));
    profiler.destroy_error(&read);
    return status;
  };
  const std::string options = WriteProfileOptions();
  ProfilerApi::CreateArgs created{.options = options.data(), .options_size = options.size()};
  XLA_DEV_RETURN_IF_ERROR(status_of(profiler.create(&created)));
  ProfilerApi::Args args{.profiler = created.profiler};
  const absl::Cleanup destroy = [&] { status_of(profiler.destroy(&args)).IgnoreError(); };

  XLA_DEV_RETURN_IF_ERROR(status_of(profiler.start(&args)));
  absl::Status status = work();
  status.Update(status_of(profiler.stop(&args)));
  XLA_DEV_RETURN_IF_ERROR(status);
  XLA_DEV_RETURN_IF_ERROR(status_of(profiler.collect(&args)));
  return std::string(args.collected, std::max<size_t>(args.collected_size, 1) - 1);
}

}  // namespace xla_dev::pjrt
