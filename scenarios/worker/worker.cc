#include "scenarios/worker/worker.h"

#include <malloc.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <utility>

#include "jax/jax.h"
#include "system/stop_signal.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"
#include "xla_dev/platforms/platforms.h"

namespace xla_dev {
namespace {

absl::StatusOr<std::unique_ptr<pjrt::Xla>> OpenPlugin(const XlaOptions& options) {
  // The CPU plug-in takes each result from malloc, and whether that costs fresh pages at each step
  // is otherwise a matter of chance. The first limit is glibc's greatest, which a process with JAX
  // soon reaches by itself. The others keep freed memory.
  mallopt(M_MMAP_THRESHOLD, 32 * kMiB);
  mallopt(M_TRIM_THRESHOLD, INT32_MAX);
  mallopt(M_TOP_PAD, 64 * kMiB);
  const pjrt::Plugin& plugin = options.engine.plugin;
  absl::StatusOr<std::unique_ptr<pjrt::Client>> opened;
  try {
    opened = pjrt::Client::Open({plugin, options.first_device, options.devices});
  } catch (const std::bad_variant_access&) {
    opened = Unavailable("an option has the wrong type, such as a number in quotes");
  }
  const std::string with_options =
      plugin.options.empty() ? "" : ", with the create_options of " + Printable(plugin.file);
  XLA_DEV_RETURN_IF_ERROR(
      Annotate(opened.status(), "the plug-in " + Printable(plugin.path) + with_options));
  return *std::move(opened);
}

// The allocator stays as the user has set it, since it can decide much of a step's time in JAX.
absl::StatusOr<std::unique_ptr<pjrt::Xla>> OpenJax(const XlaOptions& options) {
  const Engine& engine = options.engine;
  const std::string whose = "the JAX of " + Printable(engine.python);
  auto opened =
      jax::Jax::Open(engine.platform == "host" ? "cpu" : "", options.first_device, options.devices);
  XLA_DEV_RETURN_IF_ERROR(Annotate(opened.status(), whose));
  const std::string& platform = (*opened)->description().platform;
  if (engine.platform != "cuda" || platform == "cuda") return *std::move(opened);
  return Unavailable(
      "{} does not see the GPU, and would run on the {}. Install 'jax[cuda13]' there and leave "
      "JAX_PLATFORMS unset, or pass --platform host to use the CPU",
      whose, platform);
}

}  // namespace

Watchdog::Watchdog(UniqueFd memory, Page* page)
    : memory_(std::move(memory)), page_(page, [](Page* mapped) { munmap(mapped, sizeof(Page)); }) {}

absl::StatusOr<Watchdog> Watchdog::Create() {
  UniqueFd memory(memfd_create("xla-dev-watchdog", MFD_CLOEXEC));
  if (!memory.valid() || ftruncate(memory.get(), sizeof(Page)) != 0) {
    return Internal("cannot create shared memory: {}", ErrnoText(errno));
  }
  return Attach(std::move(memory));
}

absl::StatusOr<Watchdog> Watchdog::Attach(UniqueFd memory) {
  void* const page =
      mmap(nullptr, sizeof(Page), PROT_READ | PROT_WRITE, MAP_SHARED, memory.get(), 0);
  if (page == MAP_FAILED) return Internal("cannot map shared memory: {}", ErrnoText(errno));
  return Watchdog(std::move(memory), static_cast<Page*>(page));
}

bool Watchdog::Expired() {
  const Nanos now = Now();
  const Nanos stopped = StoppedTime();
  page_->deadline += stopped - std::exchange(stopped_, stopped);
  return now > page_->deadline;
}

absl::Status TimedOut(Nanos timeout) {
  return DeadlineExceeded("timed out after {}; if it is slow rather than hung, raise --timeout",
                          FormatDuration(static_cast<double>(timeout)));
}

absl::Status Worker::Run(Service service, std::string platform_name) {
  prctl(PR_SET_NAME, "xla-dev-worker");
  absl::StatusOr<Watchdog> watchdog = Watchdog::Attach(UniqueFd(Subprocess::kFirstPassedFd + 1));
  if (!watchdog.ok()) return InvalidArgument("{} is for xla-dev's own use", kWorkerCommand);
  Worker worker(std::move(platform_name), *std::move(watchdog));
  OnUncaughtException(
      [&](const std::string& cause) { worker.Fail(ResourceExhausted("{}", cause)); });
  return service(worker);
}

std::optional<std::string> Worker::Receive() {
  std::optional<std::string> line = channel_.Receive();
  if (line && !platform_ && platform_name_ != kNoPlatform) {
    absl::StatusOr<std::unique_ptr<Platform>> platform =
        platform_name_ == kOnSensors ? OpenAcceleratorSensors() : OpenPlatform(platform_name_);
    if (!platform.ok()) Fail(platform.status());
    platform_ = *std::move(platform);
  }
  return line;
}

absl::StatusOr<pjrt::Xla*> Worker::OpenXla(const XlaOptions& options) {
  if (xla_ && options == xla_options_) return xla_.get();
  xla_.reset();
  // XLA logs freely. The parent keeps the log, for the line that says why a worker died.
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO})
    dup2(Subprocess::kFirstPassedFd + 2, stream);
  XLA_DEV_ASSIGN_OR_RETURN(
      xla_, options.engine.kind == EngineKind::kJax ? OpenJax(options) : OpenPlugin(options));
  xla_options_ = options;
  return xla_.get();
}

void Worker::Fail(const absl::Status& error) {
  // To the parent, DeadlineExceeded means a worker that hung, and this one has answered.
  const absl::StatusCode code =
      absl::IsDeadlineExceeded(error) ? absl::StatusCode::kAborted : error.code();
  channel_
      .Send(WorkerFailure::kMark +
            Encode(WorkerFailure{code,
                                 absl::IsDeadlineExceeded(error) ? Cause::kTimeout : CauseOf(error),
                                 Message(error)}))
      .IgnoreError();
  std::_Exit(EXIT_FAILURE);
}

}  // namespace xla_dev
