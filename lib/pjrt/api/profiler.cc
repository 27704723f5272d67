#include <absl/cleanup/cleanup.h>

#include "pjrt/api/api_client.h"
#include "pjrt/api/profiler_api.h"
#include "pjrt/formats/formats.h"

namespace xla_dev::pjrt {

absl::StatusOr<Timeline> ApiClient::Profile(absl::FunctionRef<absl::Status()> work,
                                            size_t most_spans) {
  const auto* const extension =
      reinterpret_cast<const ProfilerExtension*>(api_.FindExtension(PJRT_Extension_Type_Profiler));
  if (extension == nullptr) {
    const Nanos start = Now();
    XLA_DEV_RETURN_IF_ERROR(work());
    return Timeline{.spans = {{.stream = 1,
                               .kind = "kernel",
                               .kernel = "all operations (the plug-in has no profiler)",
                               .end = Now() - start}}};
  }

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
  return ReadProfile({args.collected, std::max<size_t>(args.collected_size, 1) - 1}, most_spans);
}

}  // namespace xla_dev::pjrt
