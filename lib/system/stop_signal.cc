#include "system/stop_signal.h"

#include <csignal>
#include <initializer_list>

namespace xla_dev {
namespace {

volatile std::sig_atomic_t received = 0;

void Remember(int number) {
  if (received == 0) received = number;
}

}  // namespace

void CatchStopSignals() {
  for (const int number : {SIGINT, SIGTERM}) std::signal(number, Remember);
  // nohup's choice stands.
  if (std::signal(SIGHUP, Remember) == SIG_IGN) std::signal(SIGHUP, SIG_IGN);
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  std::signal(SIGCHLD, SIG_DFL);  // Ignored, it would hide how a worker ended.
}

void ReleaseStopSignals() {
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    if (std::signal(number, SIG_DFL) == SIG_IGN) std::signal(number, SIG_IGN);
  }
  if (received != 0) std::raise(received);
}

int StopSignal() { return received; }

}  // namespace xla_dev
