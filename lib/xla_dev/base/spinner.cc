#include "xla_dev/base/spinner.h"

namespace xla_dev {
namespace {

alignas(64) std::atomic<int> busy_cores = 0;
std::atomic<int> known_cores = 1;
alignas(64) std::atomic<int> spinning_waiters = 0;
std::atomic<Nanos> too_many_until = 0;

}  // namespace

void Spinner::CountBusyCores(int change) { busy_cores.fetch_add(change, kRelaxed); }

void Spinner::NoteCores(int cores) { known_cores.store(cores, kRelaxed); }

int Spinner::Cores() { return known_cores.load(kRelaxed); }

bool Spinner::HasSpareCore() { return std::max(busy_cores.load(kRelaxed), 1) < Cores(); }

Spinner::Waiter::Waiter() { spinning_waiters.fetch_add(1, kRelaxed); }

Spinner::Waiter::~Waiter() { spinning_waiters.fetch_sub(1, kRelaxed); }

bool Spinner::Waiter::AreTooMany(Nanos now) {
  // Those that went to sleep will be back, and Linux may leave one on the worker's core.
  constexpr Nanos kLately = 10 * kMillisecond;
  if (busy_cores.load(kRelaxed) + spinning_waiters.load(kRelaxed) > Cores()) {
    too_many_until.store(now + kLately, kRelaxed);
  }
  return now < too_many_until.load(kRelaxed);
}

}  // namespace xla_dev
