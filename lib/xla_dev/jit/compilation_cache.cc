#include "xla_dev/jit/compilation_cache.h"

#include <atomic>
#include <optional>

#include <absl/hash/hash.h>

#include "xla_dev/base/status.h"
#include "xla_dev/jit/inputs.h"

namespace xla_dev {
namespace {

using Outcome = absl::StatusOr<std::shared_ptr<const CompiledFunction>>;

// Errors that say nothing about the function.
bool MayPass(const absl::Status& error) {
  return absl::IsResourceExhausted(error) || absl::IsUnavailable(error) || absl::IsAborted(error) ||
         absl::IsDeadlineExceeded(error) || absl::IsCancelled(error) ||
         absl::IsFailedPrecondition(error);
}

auto Identity(const Function& function) {
  return std::tie(function.name, function.attributes, function.source);
}

}  // namespace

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

// The cache's mutex guards the counts of both.
struct CompilationCache::Registered {
  const Function function;
  int64_t calls = 0;
  int64_t compilations = 0;
  bool megamorphic = false;

  bool WorthCompilingLazily(int64_t requests_for_signature) {
    constexpr int64_t kFreeCompilations = 10;
    constexpr int64_t kCallsPerCompilation = 50;
    megamorphic |= compilations > kFreeCompilations && calls < kCallsPerCompilation * compilations;
    return !megamorphic && (calls == 1 || requests_for_signature >= 2);
  }
};

struct CompilationCache::Entry {
  std::string key;
  std::shared_ptr<Registered> function;  // Keeps its address, which is in the key, from reuse.
  int64_t requests = 0;
  std::optional<Outcome> outcome;
  Mutex compiling;
};

std::shared_ptr<CompilationCache::Registered> CompilationCache::Register(Function function) {
  const size_t hash = absl::HashOf(Identity(function));
  const MutexLock lock(mutex_);
  for (auto [known, end] = functions_.equal_range(hash); known != end; ++known) {
    std::shared_ptr<Registered> alive = known->second.lock();
    if (alive && Identity(alive->function) == Identity(function)) return alive;
  }
  if (functions_.size() > 2 * functions_after_sweep_) {
    std::erase_if(functions_, [](const auto& known) { return known.second.expired(); });
    functions_after_sweep_ = functions_.size();
  }
  auto registered = std::make_shared<Registered>(Registered{std::move(function)});
  functions_.emplace(hash, registered);
  return registered;
}

Outcome CompilationCache::Compile(const std::shared_ptr<Registered>& function,
                                  const DeviceContext& context, std::span<const Argument> arguments,
                                  CompileMode mode) {
  if (&context.shared().backend != &backend_) {
    return InvalidArgument("the device is of another backend than the cache");
  }
  XLA_DEV_ASSIGN_OR_RETURN(Compiler* const compiler,
                           backend_.compiler(context.shared().metadata.ordinal));
  Signature key(context, arguments);
  key.Append(reinterpret_cast<uintptr_t>(function.get()));
  key.Append(compiler->version());

  std::shared_ptr<Entry> uncompiled;
  {
    Entries evicted;  // Destroyed outside the lock.
    const MutexLock lock(mutex_);
    const std::shared_ptr<Entry>& entry = Touch(key.bytes(), function, evicted);
    function->calls += 1;
    const bool worth_it = function->WorthCompilingLazily(++entry->requests);
    if (entry->outcome) {
      stats_.hits += 1;
      return *entry->outcome;
    }
    if (mode == CompileMode::kLazy && !worth_it) return nullptr;
    uncompiled = entry;
  }
  return CompileOnce(*uncompiled, context, arguments);
}

Outcome CompilationCache::CompileOnce(Entry& entry, const DeviceContext& context,
                                      std::span<const Argument> arguments) {
  const MutexLock turn(entry.compiling);
  if (const MutexLock lock(mutex_); entry.outcome) {
    stats_.hits += 1;
    return *entry.outcome;
  }
  Outcome outcome = CompiledFunction::Compile(context, entry.function->function, arguments);
  const MutexLock lock(mutex_);
  stats_.compilations += 1;
  entry.function->compilations += 1;
  if (!MayPass(outcome.status())) entry.outcome = outcome;
  return outcome;
}

const std::shared_ptr<CompilationCache::Entry>& CompilationCache::Touch(
    std::string_view key, const std::shared_ptr<Registered>& function, Entries& evicted) {
  if (const auto found = by_key_.find(key); found != by_key_.end()) {
    entries_.splice(entries_.begin(), entries_, found->second);
    return entries_.front();
  }
  for (auto after = entries_.end(); entries_.size() >= capacity_ && after != entries_.begin();) {
    const auto oldest = std::prev(after);
    // One that is being compiled stays, or the next request would compile it again.
    if (oldest->use_count() > 1) {
      after = oldest;
      continue;
    }
    by_key_.erase((*oldest)->key);
    evicted.splice(evicted.end(), entries_, oldest);
    stats_.evictions += 1;
  }
  Entry& entry = *entries_.emplace_front(std::make_shared<Entry>());
  entry.key = key;
  entry.function = function;
  by_key_.emplace(entry.key, entries_.begin());
  return entries_.front();
}

CompilationCache::Stats CompilationCache::stats() const {
  const MutexLock lock(mutex_);
  Stats stats = stats_;
  stats.entries = entries_.size();
  return stats;
}

}  // namespace xla_dev
