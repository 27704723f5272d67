#include "xla_dev/runtime/executable.h"

#include <map>

#include "xla_dev/base/status.h"
#include "xla_dev/stream_executor/thread_role.h"

namespace xla_dev {

absl::StatusOr<Stream*> SideStreams::Borrow() {
  XLA_DEV_ASSIGN_OR_RETURN(StreamPool::Lease lease,
                           options_.BorrowStream(main_.executor().ordinal()));
  XLA_DEV_RETURN_IF_ERROR(lease->WaitFor(main_));
  return borrowed_.emplace_back(std::move(lease)).get();
}

absl::Status SideStreams::Rejoin(absl::FunctionRef<void(const Event&)> record_use) {
  absl::Status status;
  for (const StreamPool::Lease& lease : borrowed_) {
    const Event finished = lease->RecordEvent();
    status.Update(main_.WaitFor(finished));
    if (!status.ok()) record_use(finished);
  }
  borrowed_.clear();
  return status;
}

// What queued runs need on the device.
struct Executable::Loaded {
  explicit Loaded(CachingAllocator& owner) : allocator(owner) {}
  ~Loaded() { allocator.Deallocate(constants).IgnoreError(); }

  CachingAllocator& allocator;
  std::unique_ptr<DeviceCode> code;
  DeviceMemory constants;
};

struct Executable::Regions {
  std::span<const DeviceMemory> arguments;
  std::span<const DeviceMemory> results;
  DeviceMemory scratch;
};

absl::StatusOr<std::unique_ptr<Executable>> Executable::Compile(Backend& backend, int ordinal,
                                                                const HloModule& module,
                                                                const CompileOptions& options) {
  XLA_DEV_RETURN_IF_ERROR(CheckMayBlock());
  XLA_DEV_ASSIGN_OR_RETURN(CachingAllocator* const allocator, backend.allocator(ordinal));
  XLA_DEV_ASSIGN_OR_RETURN(Compiler* const compiler, backend.compiler(ordinal));
  XLA_DEV_ASSIGN_OR_RETURN(compiler::Schedule schedule, MakeSchedule(module, options));
  backend.deferred_releases().ReleaseFinished();

  auto loaded = std::make_shared<Loaded>(*allocator);
  XLA_DEV_ASSIGN_OR_RETURN(loaded->code, compiler->Load(schedule));
  if (const std::vector<std::byte> constants = std::move(schedule.constants); !constants.empty()) {
    XLA_DEV_ASSIGN_OR_RETURN(loaded->constants, allocator->Allocate(constants.size()));
    // Not from the pool, where a stream may still hold an earlier borrower's work.
    XLA_DEV_ASSIGN_OR_RETURN(const Stream::Ptr stream, allocator->executor().CreateStream());
    XLA_DEV_RETURN_IF_ERROR(stream->CopyToDevice(constants, loaded->constants));
    XLA_DEV_RETURN_IF_ERROR(stream->BlockHostUntilDone());
  }
  for (compiler::Step& step : schedule.steps) step.work = {};  // The code has all that it needs.
  return std::unique_ptr<Executable>(
      new Executable(backend, std::move(schedule), std::move(loaded)));
}

Executable::Executable(Backend& backend, compiler::Schedule schedule,
                       std::shared_ptr<const Loaded> loaded)
    : backend_(backend), schedule_(std::move(schedule)), loaded_(std::move(loaded)) {}

Executable::~Executable() {
  backend_.deferred_releases().ReleaseAfter(std::move(uses_), std::move(loaded_));
}

Executable::Enqueued Executable::Enqueue(std::span<const DeviceMemory> arguments,
                                         std::span<const DeviceMemory> results,
                                         const RunOptions& options) const {
  Stream& stream = *options.stream;
  if (&stream.executor() != &loaded_->allocator.executor()) {
    return {InvalidArgument("the program was compiled for another device")};
  }
  if (!stream.ok()) return {stream.status()};
  const absl::StatusOr<DeviceMemory> scratch =
      options.allocator->Allocate(schedule_.scratch_bytes, &stream);
  if (!scratch.ok()) return {scratch.status()};

  const Regions regions{arguments, results, *scratch};
  // On the host, each step has all the cores already.
  const bool forks = schedule_.lanes > 1 && options.stream_borrower &&
                     !stream.executor().description().runs_on_host;
  Enqueued run{forks ? LaunchOnLanes(regions, options) : LaunchInOrder(regions, options),
               stream.RecordEvent()};
  run.status.Update(stream.status());
  RecordUse(run.done);
  if (!scratch->is_null()) {
    options.allocator->RecordUse(*scratch, run.done);
    options.allocator->Deallocate(*scratch).IgnoreError();
  }
  return run;
}

absl::Status Executable::LaunchStep(size_t number, Stream& stream, const Regions& regions,
                                    const RunOptions& options) const {
  using enum compiler::Buffer::Kind;
  absl::InlinedVector<uint64_t, 16> addresses;
  for (const compiler::Buffer& buffer : schedule_.steps[number].buffers) {
    addresses.push_back(buffer.kind == kParameter  ? regions.arguments[buffer.place].address
                        : buffer.kind == kResult   ? regions.results[buffer.place].address
                        : buffer.kind == kConstant ? loaded_->constants.address + buffer.place
                                                   : regions.scratch.address + buffer.place);
  }
  return loaded_->code->Launch(number, stream, addresses, options.intra_op_thread_pool);
}

absl::Status Executable::LaunchInOrder(const Regions& regions, const RunOptions& options) const {
  for (size_t step = 0; step < schedule_.steps.size(); ++step) {
    XLA_DEV_RETURN_IF_ERROR(LaunchStep(step, *options.stream, regions, options));
  }
  return absl::OkStatus();
}

absl::Status Executable::LaunchOnLanes(const Regions& regions, const RunOptions& options) const {
  SideStreams side_streams(options, *options.stream);
  absl::Status status = [&]() -> absl::Status {
    std::vector<Stream*> lanes = {options.stream};
    while (lanes.size() < schedule_.lanes) {
      XLA_DEV_ASSIGN_OR_RETURN(lanes.emplace_back(), side_streams.Borrow());
    }
    std::map<size_t, Event> finished;
    for (size_t number = 0; number < schedule_.steps.size(); ++number) {
      const compiler::Step& step = schedule_.steps[number];
      Stream& stream = *lanes[step.lane];
      for (const size_t earlier : step.waits_for) {
        XLA_DEV_RETURN_IF_ERROR(stream.WaitFor(finished[earlier]));
      }
      XLA_DEV_RETURN_IF_ERROR(LaunchStep(number, stream, regions, options));
      if (step.is_awaited) finished[number] = stream.RecordEvent();
    }
    return absl::OkStatus();
  }();
  status.Update(side_streams.Rejoin([&](const Event& end) {
    RecordUse(end);
    for (const auto& some : {regions.arguments, regions.results, {&regions.scratch, 1}}) {
      for (const DeviceMemory region : some) options.allocator->RecordUse(region, end);
    }
  }));
  return status;
}

void Executable::RecordUse(const Event& event) const {
  const MutexLock lock(mutex_);
  AddUse(uses_, event);
}

}  // namespace xla_dev
