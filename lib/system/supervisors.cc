#include "system/supervisors.h"

#include <elf.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstddef>
#include <utility>

#include <climits>

#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

// A supervisor runs after fork in a process with threads, so its code must not allocate memory.
namespace xla_dev {
namespace {

#ifdef SYS_open
constexpr uint32_t kOpenCall = SYS_open;
#else
constexpr uint32_t kOpenCall = SYS_openat;  // Arm has only openat, which the filter tries first.
#endif
constexpr uint32_t kOpenAt2Call = 437;  // The same on all architectures. Older headers lack it.

// Makes the kernel stop this process and its descendants when they open a file only to read it.
bool StopAtEachOpen() {
  constexpr uint16_t kLoad = BPF_LD | BPF_W | BPF_ABS;
  constexpr uint16_t kIfEqual = BPF_JMP | BPF_JEQ | BPF_K;
  constexpr uint32_t kArguments = offsetof(seccomp_data, args);
  // A jump's two numbers are how many lines it skips if it is true, and if it is false.
  auto lines = std::to_array<sock_filter>({
      {kLoad, 0, 0, offsetof(seccomp_data, nr)},
      {kIfEqual, 7, 0, kOpenAt2Call},  // Its flags are in memory, which a filter cannot read.
      {kIfEqual, 0, 2, SYS_openat},
      {kLoad, 0, 0, kArguments + 2 * sizeof(uint64_t)},
      {BPF_JMP | BPF_JA, 0, 0, 2},
      {kIfEqual, 0, 4, kOpenCall},
      {kLoad, 0, 0, kArguments + sizeof(uint64_t)},
      {BPF_ALU | BPF_AND | BPF_K, 0, 0, O_ACCMODE | O_DIRECTORY | O_PATH},
      {kIfEqual, 0, 1, O_RDONLY},
      {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_TRACE},
      {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ALLOW},
  });
  const sock_fprog filter{lines.size(), lines.data()};
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0;
}

int64_t ResultOfSystemCall(pid_t thread) {
  user_regs_struct registers{};
  iovec place{&registers, sizeof(registers)};
  if (ptrace(PTRACE_GETREGSET, thread, NT_PRSTATUS, &place) != 0) return -1;
#ifdef __x86_64__
  return static_cast<int64_t>(registers.rax);
#else
  return static_cast<int64_t>(registers.regs[0]);
#endif
}

// A build opens the same headers many thousands of times, so this leaves out most repeats.
class PathLog {
 public:
  explicit PathLog(int fd) : fd_(fd) {}

  // `fd` is one of the thread's descriptors, or -1 for its program.
  void Add(pid_t thread, int64_t fd) {
    std::array<char, 64> link{};
    if (fd < 0) {
      fmt::format_to_n(link.data(), link.size() - 1, "/proc/{}/exe", thread);
    } else {
      fmt::format_to_n(link.data(), link.size() - 1, "/proc/{}/fd/{}", thread, fd);
    }
    std::array<char, PATH_MAX + 1> path{};
    const ssize_t length = readlink(link.data(), path.data(), PATH_MAX);
    const size_t hash = std::hash<std::string_view>()(path.data());
    if (length <= 0 || std::exchange(seen_[hash % seen_.size()], hash) == hash) return;
    // A log with a gap would prove nothing, so a failed write ends the tracer.
    if (write(fd_, path.data(), length + 1) != length + 1) _exit(EXIT_FAILURE);
  }

 private:
  int fd_;
  std::array<size_t, 1 << 15> seen_{};
};

void LogAndResume(PathLog& log, pid_t thread, int status) {
  constexpr int kSystemCallEnded = SIGTRAP | 0x80;
  const int event = status >> 16;
  const int number = WSTOPSIG(status);
  if (event == PTRACE_EVENT_EXEC) log.Add(thread, -1);
  if (number == kSystemCallEnded) {
    if (const int64_t fd = ResultOfSystemCall(thread); fd >= 0) log.Add(thread, fd);
  }
  // Each new thread begins with a SIGSTOP that is meant for its tracer.
  const bool is_ours = event != 0 || number == kSystemCallEnded || number == SIGSTOP;
  ptrace(event == PTRACE_EVENT_SECCOMP ? PTRACE_SYSCALL : PTRACE_CONT, thread, nullptr,
         static_cast<intptr_t>(is_ours ? 0 : number));
}

}  // namespace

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

absl::StatusOr<FileTracer> FileTracer::Create() {
  XLA_DEV_ASSIGN_OR_RETURN(MemoryFile log, MemoryFile::Create());
  return FileTracer(std::move(log));
}

void FileTracer::RunAndExit(const char* executable, char* const* arguments,
                            char* const* environment) const {
  const pid_t program = fork();
  if (program == 0) {
    if (ptrace(PTRACE_TRACEME, 0, nullptr, nullptr) == 0 && raise(SIGSTOP) == 0 && StopAtEachOpen())
      execvpe(executable, arguments, environment);
    _exit(EXIT_FAILURE);
  }
  constexpr intptr_t kOptions = PTRACE_O_TRACESECCOMP | PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXEC |
                                PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE |
                                PTRACE_O_EXITKILL;
  PathLog log(log_.fd());
  for (bool is_first_stop = true;; is_first_stop = false) {
    int status = 0;
    const auto thread = static_cast<pid_t>(TEMP_FAILURE_RETRY(waitpid(-1, &status, __WALL)));
    if (thread < 0) _exit(EXIT_FAILURE);
    if (WIFSTOPPED(status)) {
      if (is_first_stop) ptrace(PTRACE_SETOPTIONS, program, nullptr, kOptions);
      LogAndResume(log, thread, status);
    } else if (thread == program) {
      _exit(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
    }
  }
}

std::set<std::string> FileTracer::Files() const {
  std::set<std::string> files;
  for (std::string& path : Split(log_.ReadEnd(), '\0')) {
    if (path.starts_with('/')) files.insert(std::move(path));
  }
  return files;
}

}  // namespace xla_dev
