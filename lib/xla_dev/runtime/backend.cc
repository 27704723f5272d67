#include "xla_dev/runtime/backend.h"

#include <algorithm>
#include <string>
#include <system_error>
#include <vector>

#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"
#include "xla_dev/stream_executor/thread_role.h"

namespace xla_dev {
namespace {

int OrDefault(int value, int fallback) {
  return value == BackendOptions::kDefault ? fallback : value;
}

}  // namespace

DeferredReleases::~DeferredReleases() {
  for (const Entry& entry : entries_) {
    for (const Event& use : entry.uses) use.Await().IgnoreError();
  }
}

void DeferredReleases::ReleaseAfter(CachingAllocator::Uses uses, std::shared_ptr<const void> held) {
  {
    const MutexLock lock(mutex_);
    entries_.push_front({std::move(uses), std::move(held)});
  }
  ReleaseFinished();
}

void DeferredReleases::ReleaseFinished() {
  if (CurrentThreadRole() != ThreadRole::kOrdinary) return;
  std::vector<Entry> finished;  // Destroyed outside the lock.
  const MutexLock lock(mutex_);
  // Each look may ask the driver. Those still busy go to the back, so that they hide no others.
  constexpr size_t kMostBusyLooks = 8;
  for (size_t looks = std::min(entries_.size(), kMostBusyLooks); looks > 0 && !entries_.empty();) {
    Entry entry = std::move(entries_.front());
    entries_.pop_front();
    if (std::ranges::all_of(entry.uses, &Event::IsFinished)) {
      finished.push_back(std::move(entry));
    } else {
      entries_.push_back(std::move(entry));
      --looks;
    }
  }
}

Backend::Backend(Platform& platform, const BackendOptions& options)
    : platform_(platform),
      replica_count_(OrDefault(options.replica_count, 1)),
      transfer_manager_(options.transfer_manager ? options.transfer_manager
                                                 : std::make_shared<TransferManager>()) {}

absl::StatusOr<std::unique_ptr<Backend>> Backend::Create(Platform& platform,
                                                         const BackendOptions& options) {
  std::unique_ptr<Backend> backend(new Backend(platform, options));
  XLA_DEV_RETURN_IF_ERROR(backend->OpenDevices(options));
  if (backend->replica_count_ < 1 || backend->replica_count_ > std::ssize(backend->devices_)) {
    return InvalidArgument("the replica count is {}, but must be from 1 to {}",
                           backend->replica_count_, backend->devices_.size());
  }
  XLA_DEV_RETURN_IF_ERROR(backend->StartThreadPools(options));
  XLA_DEV_RETURN_IF_ERROR(backend->devices_.begin()->second->pool.Prime(kPrimedStreams));
  return backend;
}

Backend::~Backend() {
  inter_op_pool_.reset();
  // Completions hold tensors, which must go before their allocator does.
  for (const auto& [ordinal, device] : devices_) {
    device->allocator.executor().Quiesce().IgnoreError();
  }
}

absl::Status Backend::OpenDevices(const BackendOptions& options) {
  if (platform_.device_count() == 0) return NotFound("{} has no visible device", platform_.name());
  for (const int ordinal : options.allowed_devices.value_or(std::set<int>())) {
    XLA_DEV_RETURN_IF_ERROR(CheckOrdinal(platform_, ordinal));
  }
  std::vector<std::string> causes;
  for (int ordinal = 0; ordinal < platform_.device_count(); ++ordinal) {
    const absl::StatusOr<StreamExecutor*> executor =
        !options.allowed_devices || options.allowed_devices->contains(ordinal)
            ? platform_.ExecutorForDevice(ordinal)
            : InvalidArgument("it is not among the allowed devices");
    if (executor.ok()) {
      devices_[ordinal] = std::make_unique<Device>(**executor, options.memory_limit);
    } else {
      unusable_[ordinal] = executor.status();
      causes.push_back(fmt::format("device {}: {}", ordinal, Message(executor.status())));
    }
  }
  if (!devices_.empty()) return absl::OkStatus();
  return Internal("{} has no usable device ({})", platform_.name(), Join(causes, "; "));
}

absl::Status Backend::StartThreadPools(const BackendOptions& options) {
  const DeviceDescription& device = devices_.begin()->second->allocator.executor().description();
  const int inter_op = OrDefault(options.inter_op_threads, device.multiprocessors);
  const int intra_op = OrDefault(options.intra_op_threads, device.multiprocessors);
  if (inter_op < 1 || intra_op < 1) return InvalidArgument("a thread pool needs a thread at least");
  if (!device.runs_on_host) return absl::OkStatus();
  inter_op_threads_ = inter_op;
  try {
    intra_op_pool_ = std::make_unique<ThreadPool>(intra_op);
  } catch (const std::system_error& error) {
    return ResourceExhausted("cannot start a thread pool: {}", error.what());
  }
  return absl::OkStatus();
}

ThreadPool* Backend::inter_op_thread_pool() const {
  if (inter_op_threads_ == 0) return nullptr;
  std::call_once(inter_op_started_,
                 [&] { inter_op_pool_ = std::make_unique<ThreadPool>(inter_op_threads_); });
  return inter_op_pool_.get();
}

absl::StatusOr<Backend::Device*> Backend::Find(int ordinal) const {
  if (const auto found = devices_.find(ordinal); found != devices_.end()) {
    return found->second.get();
  }
  XLA_DEV_RETURN_IF_ERROR(CheckOrdinal(platform_, ordinal));
  return InvalidArgument("device {}:{} is not supported: {}", platform_.name(), ordinal,
                         Message(unusable_.at(ordinal)));
}

std::vector<int> Backend::ordinals() const {
  std::vector<int> ordinals;
  ordinals.reserve(devices_.size());
  for (const auto& [ordinal, device] : devices_) ordinals.push_back(ordinal);
  return ordinals;
}

absl::StatusOr<StreamExecutor*> Backend::stream_executor(int ordinal) const {
  XLA_DEV_ASSIGN_OR_RETURN(const Device* device, Find(ordinal));
  return &device->allocator.executor();
}

absl::StatusOr<CachingAllocator*> Backend::allocator(int ordinal) const {
  XLA_DEV_ASSIGN_OR_RETURN(Device* const device, Find(ordinal));
  return &device->allocator;
}

absl::StatusOr<StreamPool::Lease> Backend::BorrowStream(int ordinal) const {
  XLA_DEV_ASSIGN_OR_RETURN(Device* const device, Find(ordinal));
  return device->pool.Borrow();
}

absl::StatusOr<Compiler*> Backend::compiler(int ordinal) const {
  XLA_DEV_ASSIGN_OR_RETURN(const Device* device, Find(ordinal));
  if (device->compiles == nullptr) return Unimplemented("{} has no compiler", platform_.name());
  return &device->compiles->compiler();
}

StreamBorrower Backend::stream_borrower() const {
  return [this](int ordinal) { return BorrowStream(ordinal); };
}

absl::StatusOr<std::vector<int>> Backend::Replicas(int ordinal) const {
  XLA_DEV_RETURN_IF_ERROR(Find(ordinal).status());
  std::vector<int> replicas = ordinals();
  std::erase_if(replicas, [&](int other) { return other < ordinal; });
  if (std::ssize(replicas) < replica_count_) {
    return InvalidArgument("{} replicas need as many usable devices from {} on, but there are {}",
                           replica_count_, ordinal, replicas.size());
  }
  replicas.resize(replica_count_);
  return replicas;
}

absl::StatusOr<bool> Backend::DevicesEquivalent(int a, int b) const {
  XLA_DEV_ASSIGN_OR_RETURN(const StreamExecutor* first, stream_executor(a));
  XLA_DEV_ASSIGN_OR_RETURN(const StreamExecutor* second, stream_executor(b));
  const DeviceDescription& x = first->description();
  const DeviceDescription& y = second->description();
  return x.name == y.name && x.compute_capability == y.compute_capability &&
         x.multiprocessors == y.multiprocessors;
}

}  // namespace xla_dev
