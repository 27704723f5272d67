#include "scenarios/worker/watchdog.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

#include "xla_dev/base/status.h"
#include "xla_dev/base/units.h"

namespace xla_dev {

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

}  // namespace xla_dev
