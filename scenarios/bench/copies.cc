#include <algorithm>
#include <bit>

#include "scenarios/bench/catalog.h"
#include "scenarios/bench/shared/queries.h"
#include "scenarios/workloads/verified_copy.h"
#include "xla_dev/base/units.h"

// The scenarios `memory`, `duplex` and `peer`, whose cases are the copies that `check` judges.
namespace xla_dev::bench {
namespace {

class CopyWorkload final : public Workload {
 public:
  CopyWorkload(VerifiedCopies copies, Params derived)
      : copies_(std::move(copies)), derived_(std::move(derived)) {}

  Traits traits() const override {
    return {.bytes_per_operation = copies_.front()->bytes() * std::ssize(copies_),
            .derived = derived_};
  }

  absl::Status TakeTurn(Turn& turn) override {
    for (const auto& copy : copies_) XLA_DEV_RETURN_IF_ERROR(copy->Prepare());
    // A GPU's launch and wait take as long as a copy of megabytes, so several copies share them.
    constexpr int64_t kQueued = 16;
    const bool on_host = copies_.front()->stream().executor().description().runs_on_host;
    XLA_DEV_RETURN_IF_ERROR(turn.MeasureQueued(
        on_host ? 1 : kQueued,
        [&] {
          for (const auto& copy : copies_) XLA_DEV_RETURN_IF_ERROR(copy->Enqueue());
          return absl::OkStatus();
        },
        [&] {
          for (const auto& copy : copies_)
            XLA_DEV_RETURN_IF_ERROR(copy->stream().BlockHostUntilDone());
          return absl::OkStatus();
        }));
    for (const auto& copy : copies_) XLA_DEV_RETURN_IF_ERROR(copy->Verify());
    if (!turn.opens_repetition()) return absl::OkStatus();

    std::vector<VerifiedCopy*> copies;
    for (const auto& copy : copies_) copies.push_back(copy.get());
    XLA_DEV_RETURN_IF_ERROR(
        copies.front()->Enqueue());  // Verifying has left other data in the caches.
    XLA_DEV_RETURN_IF_ERROR(copies.front()->stream().BlockHostUntilDone());
    XLA_DEV_RETURN_IF_ERROR(turn.Sweep());
    XLA_DEV_ASSIGN_OR_RETURN(const std::vector<Nanos> times, TimeCopies(copies, 1));
    turn.Note("event_ns", static_cast<double>(std::ranges::max(times)));
    return absl::OkStatus();
  }

 private:
  const VerifiedCopies copies_;
  const Params derived_;
};

// One operation is a copy on each of the routes, all at once.
absl::StatusOr<std::unique_ptr<Workload>> MakeCopyWorkload(
    RuntimeTestbed& group, const std::vector<VerifiedCopy::Route>& routes, int64_t bytes,
    StreamExecutor* peer = nullptr, Params derived = {}) {
  VerifiedCopies copies;
  for (const VerifiedCopy::Route route : routes) {
    XLA_DEV_ASSIGN_OR_RETURN(copies.emplace_back(),
                             VerifiedCopy::Create(group.executor(), route, bytes, peer));
  }
  return std::make_unique<CopyWorkload>(std::move(copies), std::move(derived));
}

// `params` include "bytes".
Case PlanCopyCase(Params params) {
  const bool whole = params.integer("bytes") % VerifiedCopy::kGrain == 0;
  return {.params = std::move(params),
          .skip_reason =
              whole ? ""
                    : fmt::format("its size must be a multiple of {} bytes", VerifiedCopy::kGrain)};
}

// A group without cases that needs `buffers` buffers of `bytes` on the device.
Group PlanCopyGroup(const PlanRequest& request, int64_t bytes, int64_t buffers) {
  // Unless the user named this scenario, the size may have been meant for another.
  return {.device_bytes = buffers * bytes,
          .user_chose_size = request.named && request.choices.IsSet("bytes")};
}

// `bytes`, or more if a GPU's L2 could hold a good part of that many.
double PastTheCache(const DeviceDescription& device, int64_t bytes) {
  return static_cast<double>(
      std::max<uint64_t>(bytes, std::bit_ceil<uint64_t>(4 * device.cache_bytes)));
}

Axis CopyBytesAxis() { return BytesAxis("the size of one copy or block"); }

// One operation takes a block and gives it back.
class Allocate final : public Workload {
 public:
  Allocate(RuntimeTestbed& group, bool cached, size_t bytes, std::unique_ptr<ScratchStream> scratch)
      : group_(group), cached_(cached), bytes_(bytes), scratch_(std::move(scratch)) {}

  absl::Status TakeTurn(Turn& turn) override {
    XLA_DEV_RETURN_IF_ERROR(turn.MeasureEach([&] {
      XLA_DEV_ASSIGN_OR_RETURN(const DeviceMemory block, Take());
      return Give(block);
    }));
    // Verifies the allocator with one more block, whose end must hold a pattern.
    XLA_DEV_ASSIGN_OR_RETURN(const DeviceMemory block, Take());
    const size_t tail = std::min<size_t>(bytes_, 4 * kKiB);
    const DeviceMemory end = block.Slice(bytes_ - tail, tail);
    absl::Status status = LaunchWritePattern(scratch_->stream(), end, turn.pattern());
    status.Update(scratch_->ExpectPattern(end, turn.pattern()));
    status.Update(scratch_->stream().BlockHostUntilDone());
    status.Update(Give(block));
    return status;
  }

 private:
  absl::StatusOr<DeviceMemory> Take() {
    return cached_ ? group_.allocator().Allocate(bytes_) : group_.executor().Allocate(bytes_);
  }

  absl::Status Give(DeviceMemory block) {
    if (cached_) return group_.allocator().Deallocate(block);
    group_.executor().Deallocate(block);
    return absl::OkStatus();
  }

  RuntimeTestbed& group_;
  const bool cached_;
  const size_t bytes_;
  const std::unique_ptr<ScratchStream> scratch_;
};

absl::StatusOr<std::vector<Group>> PlanMemory(const PlanRequest& request) {
  // The large size exceeds the caches, if the device has the room.
  const int64_t large =
      request.device.runs_on_host
          ? 128 * kMiB
          : std::clamp<int64_t>(std::bit_floor<uint64_t>(request.device.total_memory / 8), kMiB,
                                kGiB);
  std::vector<Group> groups;
  for (const Param& operation : request.choices.Words("operation", {"copy", "allocate"})) {
    const bool copies = operation.word == "copy";
    const std::vector<double> sizes =
        copies ? std::vector{PastTheCache(request.device, request.quick ? 4 * kMiB : large)}
        : request.quick ? std::vector<double>{4 * kMiB}
                        : std::vector<double>{4 * kKiB, 64 * kMiB};
    for (const Param& size : request.choices.Numbers("bytes", sizes)) {
      Group& group = groups.emplace_back(PlanCopyGroup(request, size.integer(), 2));
      if (copies) group.cases.push_back(PlanCopyCase({{operation, size}}));
      for (const Param& allocator :
           copies ? std::vector<Param>() : request.choices.Words("allocator", {"raw", "cached"})) {
        group.cases.emplace_back(PlanCopyCase({{operation, allocator, size}})).is_baseline =
            allocator.word == "raw";
      }
    }
  }
  return groups;
}

absl::StatusOr<std::unique_ptr<Workload>> SetUpMemory(RuntimeTestbed& group, const Params& params) {
  if (params.word("operation") == "copy")
    return MakeCopyWorkload(group, {VerifiedCopy::Route::kOnDevice}, params.integer("bytes"));
  XLA_DEV_ASSIGN_OR_RETURN(std::unique_ptr<ScratchStream> scratch,
                           ScratchStream::Create(group.executor()));
  return std::make_unique<Allocate>(group, params.word("allocator") == "cached",
                                    params.integer("bytes"), std::move(scratch));
}

std::vector<Finding> ConcludeMemory(const Measured& cases, const DeviceDescription& device) {
  std::vector<Finding> findings;
  if (const Measured copies = SortedBy(Where(cases, {{"operation", "copy"}}), "bytes");
      !copies.empty()) {
    const double rate = BytesPerSecond(*copies.back());
    const auto peak = static_cast<double>(device.peak_memory_bandwidth);
    const int64_t bytes = copies.back()->params.integer("bytes");
    const bool from_memory = bytes >= 4 * device.cache_bytes;
    findings.push_back(
        {.text = fmt::format(
             "A copy of {} on the device moves {}{}.", FormatBytes(bytes), FormatByteRate(rate),
             !from_memory ? ". That size may stay in the cache"
             : peak > 0   ? fmt::format(": with reads and writes, {} of the memory's peak",
                                        FormatPercent(2 * rate / peak))
                          : ""),
         .values = {{"bytes_per_second", rate}},
         .is_answer = true});
  }
  const Measured compared = Compared(Where(cases, {{"allocator", "cached"}}));
  for (const CaseResult* cached : compared) {
    Finding finding =
        Contrast(fmt::format("Allocating {} anew", FormatBytes(cached->params.integer("bytes"))),
                 BaselineOf(cases, *cached), "from the cache", *cached);
    if (cached == compared.back()) {
      finding = AsAnswer(finding, IsClearlyAbove(*cached->speed)
                                      ? "Take device memory from the runtime's allocator."
                                      : "The allocator's cache saves little here.");
    }
    findings.push_back(std::move(finding));
  }
  if (findings.empty()) findings.push_back(NothingCompared("the allocators raw and cached"));
  return findings;
}

absl::StatusOr<std::vector<Group>> PlanDuplex(const PlanRequest& request) {
  std::vector<Group> groups;
  for (const Param& size : request.choices.Numbers(
           "bytes", {PastTheCache(request.device, request.quick ? 4 * kMiB : 32 * kMiB)})) {
    Group& group = groups.emplace_back(PlanCopyGroup(request, size.integer(), 4));
    group.host_bytes = group.device_bytes;
    for (const Param& flow : request.choices.Words("flow", {"up", "down", "both"})) {
      group.cases.emplace_back(PlanCopyCase({{flow, size}})).is_baseline = flow.word == "up";
    }
  }
  return groups;
}

absl::StatusOr<std::unique_ptr<Workload>> SetUpDuplex(RuntimeTestbed& group, const Params& params) {
  std::vector<VerifiedCopy::Route> routes;
  if (params.word("flow") != "down") routes.push_back(VerifiedCopy::Route::kUpload);
  if (params.word("flow") != "up") routes.push_back(VerifiedCopy::Route::kDownload);
  return MakeCopyWorkload(group, routes, params.integer("bytes"));
}

std::vector<Finding> ConcludeDuplex(const Measured& cases, const DeviceDescription& /*device*/) {
  const Measured both = SortedBy(Compared(Where(cases, {{"flow", "both"}})), "bytes");
  if (both.empty()) return {NothingCompared("the flows up and both")};
  const CaseResult& largest = *both.back();
  const Ratio& gain = *largest.speed;
  const std::string text = fmt::format(
      "At {}, both directions together move {}{} {} an upload alone.",
      FormatBytes(largest.params.integer("bytes")), FormatByteRate(BytesPerSecond(largest)),
      IsClear(gain) ? ", which is" : ": no clear difference, at", FormatTimes(gain));
  return {AsAnswer({text, gain}, IsClearlyAbove(gain) ? "Give uploads and downloads a stream each."
                                                      : "One stream will do for both.")};
}

absl::StatusOr<std::vector<Group>> PlanPeer(const PlanRequest& request) {
  std::vector<double> peers(request.peers.begin(), request.peers.end());
  const bool alone = peers.empty() && !request.choices.IsSet("to");
  if (alone && request.named)
    return std::vector<Group>{{.cases = {{.skip_reason = "it needs a second device"}}}};

  std::vector<Group> groups;
  for (const Param& to : request.choices.Numbers("to", peers)) {
    if (to.integer() == request.device.ordinal) continue;
    for (const Param& size : request.choices.Numbers(
             "bytes", {PastTheCache(request.device, request.quick ? 4 * kMiB : 64 * kMiB)})) {
      groups.emplace_back(PlanCopyGroup(request, size.integer(), 1))
          .cases.push_back(PlanCopyCase({{to, size}}));
    }
  }
  if (groups.empty() && !alone)
    groups.push_back({.cases = {{.skip_reason = "a device is not its own peer"}}});
  return groups;
}

absl::StatusOr<std::unique_ptr<Workload>> SetUpPeer(RuntimeTestbed& group, const Params& params) {
  XLA_DEV_ASSIGN_OR_RETURN(StreamExecutor* const peer, group.backend().platform().ExecutorForDevice(
                                                           static_cast<int>(params.integer("to"))));
  XLA_DEV_ASSIGN_OR_RETURN(const bool direct, group.executor().EnablePeerAccess(*peer));
  return MakeCopyWorkload(group, {VerifiedCopy::Route::kToPeer}, params.integer("bytes"), peer,
                          {{Word("route", direct ? "direct" : "host")}});
}

std::vector<Finding> ConcludePeer(const Measured& cases, const DeviceDescription& /*device*/) {
  std::vector<Finding> findings;
  for (const CaseResult* copy : cases) {
    findings.push_back(
        {.text = fmt::format("A copy of {} to device {} moves {}, {}.",
                             FormatBytes(copy->params.integer("bytes")), copy->params.integer("to"),
                             FormatByteRate(BytesPerSecond(*copy)),
                             copy->params.word("route") == "direct"
                                 ? "directly"
                                 : "through the host, since the two have no peer access"),
         .values = {{"to", copy->params.integer("to")},
                    {"bytes_per_second", BytesPerSecond(*copy)}},
         .is_answer = true});
  }
  return findings;
}

}  // namespace

Scenario MemoryScenario() {
  return {
      .name = "memory",
      .question = "How fast is the device's memory, and what does the allocator's cache save?",
      .axes = {{.name = "operation",
                .help = "a copy on the device, or taking and freeing a block",
                .words = {"copy", "allocate"}},
               {.name = "allocator",
                .help = "the runtime's, or the driver's",
                .words = {"cached", "raw"}},
               CopyBytesAxis(),
               CachesAxis()},
      .table = {.params = {"caches", "operation", "bytes", "allocator"},
                .speed_header = "rate against raw"},
      .plan = PlanMemory,
      .set_up = SetUpMemory,
      .conclude = ConcludeMemory,
  };
}

Scenario DuplexScenario() {
  return {
      .name = "duplex",
      .question = "Do an upload and a download run side by side?",
      .axes = {{.name = "flow",
                .help = "an upload, a download, or one of each at once",
                .words = {"up", "down", "both"}},
               CopyBytesAxis(),
               CachesAxis()},
      .table = {.params = {"caches", "bytes", "flow"}, .speed_header = "throughput against up"},
      .plan = PlanDuplex,
      .set_up = SetUpDuplex,
      .conclude = ConcludeDuplex,
  };
}

Scenario PeerScenario() {
  return {
      .name = "peer",
      .question = "How fast does data reach another device?",
      .axes = {{.name = "to",
                .help = "the device that gets it",
                .quantity = Quantity::kCount,
                .max = 1023},
               CopyBytesAxis()},
      .table = {.params = {"to", "bytes"}},
      .plan = PlanPeer,
      .set_up = SetUpPeer,
      .conclude = ConcludePeer,
  };
}

}  // namespace xla_dev::bench
