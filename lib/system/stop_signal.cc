#include "system/stop_signal.h"

#include <sys/time.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <exception>
#include <mutex>
#include <new>
#include <system_error>
#include <utility>

namespace xla_dev {
namespace {

constexpr std::array kStopSignals = {SIGINT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2, SIGXCPU};

std::atomic<int> received = 0;
std::array<std::atomic<pid_t>, 1024> groups;  // 0 is a free place.

void Remember(int number) {
  int none = 0;
  received.compare_exchange_strong(none, number);
}

void ReplaceGroup(pid_t old_group, pid_t new_group) {
  for (std::atomic<pid_t>& place : groups) {
    if (pid_t expected = old_group; place.compare_exchange_strong(expected, new_group)) return;
  }
}

void SignalGroups(int number) {
  for (const std::atomic<pid_t>& place : groups) {
    if (const pid_t group = place; group != 0) kill(-group, number);
  }
}

void SuspendWithGroups(int number) {
  const int saved_errno = errno;
  SignalGroups(SIGSTOP);
  std::signal(number, SIG_DFL);
  sigset_t own;
  sigemptyset(&own);
  sigaddset(&own, number);
  pthread_sigmask(SIG_UNBLOCK, &own, nullptr);
  std::raise(number);  // Returns when the process is continued.
  std::signal(number, SuspendWithGroups);
  SignalGroups(SIGCONT);
  errno = saved_errno;
}

// A signal that nohup or another launcher ignores stays ignored.
void HandleUnlessIgnored(int number, void (*handler)(int)) {
  if (std::signal(number, handler) == SIG_IGN) std::signal(number, SIG_IGN);
}

std::function<void(const std::string&)>& Reporter() {
  static std::function<void(const std::string&)> reporter;
  return reporter;
}

std::string DescribeException(const std::exception_ptr& exception) {
  try {
    std::rethrow_exception(exception);
  } catch (const std::bad_alloc&) {
    return "there is no memory left; see ulimit -v and the container's limit";
  } catch (const std::system_error& error) {
    if (error.code() != std::errc::resource_unavailable_try_again) return error.what();
    return "cannot start a thread; see ulimit -u, ulimit -v and the container's limit on processes";
  } catch (const std::exception& error) {
    return error.what();
  }
}

}  // namespace

void CatchStopSignals() {
  for (const int number : kStopSignals) HandleUnlessIgnored(number, Remember);
  // A shell starts its background jobs with SIGINT ignored, and scripts still send it.
  for (const int number : {SIGINT, SIGTERM}) std::signal(number, Remember);
  HandleUnlessIgnored(SIGTSTP, SuspendWithGroups);
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  std::signal(SIGCHLD, SIG_DFL);  // If ignored, children's exit statuses would be lost.
}

void ReleaseStopSignals() {
  for (const int number : kStopSignals) HandleUnlessIgnored(number, SIG_DFL);
  if (received != 0) std::raise(received);
}

int StopSignal() { return received; }

void SetDeadline(Nanos time) {
  std::signal(SIGALRM, Remember);
  const itimerval timer{.it_value = {time / kSecond, time % kSecond / kMicrosecond}};
  setitimer(ITIMER_REAL, &timer, nullptr);
}

bool DeadlineHasCome() { return received == SIGALRM; }

void AddGroupToSuspend(pid_t group) { ReplaceGroup(0, group); }
void RemoveGroupToSuspend(pid_t group) { ReplaceGroup(group, 0); }

void OnUncaughtException(std::function<void(const std::string&)> report) {
  Reporter() = std::move(report);
  std::set_terminate([] {
    static std::recursive_mutex first_only;
    const std::scoped_lock lock(first_only);
    if (const std::exception_ptr exception = std::current_exception())
      Reporter()(DescribeException(exception));
    std::abort();
  });
}

}  // namespace xla_dev
