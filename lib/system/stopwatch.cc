#include "system/stopwatch.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "xla_dev/base/status.h"
#include "xla_dev/base/units.h"

namespace xla_dev {

absl::StatusOr<Stopwatch> Stopwatch::Create() {
  void* const memory =
      mmap(nullptr, sizeof(Shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return ResourceExhausted("cannot map memory: {}", ErrnoText(errno));
  return Stopwatch(
      {static_cast<Shared*>(memory), [](Shared* shared) { munmap(shared, sizeof(Shared)); }});
}

void Stopwatch::RunAndExit(const char* executable, char* const* arguments,
                           char* const* environment) const {
  Shared& shared = *shared_;
  shared.start = Now();  // Makes the clock's code and this page resident before the timing.
  // This uses vfork, because after fork, exec would free a copy of the memory on the program's
  // time.
  // NOLINTBEGIN(clang-analyzer-*fork)
  const pid_t program = vfork();
  if (program == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    shared.start = Now();
    execvpe(executable, arguments, environment);
    shared.exec_error = errno;
    _exit(EXIT_FAILURE);
  }
  // NOLINTEND(clang-analyzer-*fork)
  if (program < 0) {
    shared.exec_error = errno;
  } else if (TEMP_FAILURE_RETRY(wait4(program, &shared.wait_status, 0, &shared.usage)) < 0) {
    _exit(EXIT_FAILURE);
  }
  shared.end = Now();
  _exit(EXIT_SUCCESS);
}

ProcessUsage Stopwatch::usage() const {
  const auto nanos = [](timeval time) {
    return time.tv_sec * kSecond + time.tv_usec * kMicrosecond;
  };
  const rusage& used = shared_->usage;
  return {shared_->end - shared_->start, nanos(used.ru_utime) + nanos(used.ru_stime),
          used.ru_maxrss * kKiB};
}

}  // namespace xla_dev
