#include "xla_dev/jit/closure_store.h"

#include <atomic>

#include "xla_dev/base/status.h"

namespace xla_dev {

ClosureKey ClosureStore::Put(Closure closure) {
  static std::atomic<ClosureKey> last = 0;
  const ClosureKey key = ++last;
  const MutexLock lock(mutex_);
  closures_[key] = std::move(closure);
  return key;
}

absl::StatusOr<Closure> ClosureStore::Take(ClosureKey key) {
  const MutexLock lock(mutex_);
  auto taken = closures_.extract(key);
  if (taken.empty()) {
    return NotFound("nothing is waiting to run under key {}; a key serves once", key);
  }
  return std::move(taken.mapped());
}

}  // namespace xla_dev
