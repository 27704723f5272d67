#include <algorithm>
#include <bit>

#include "scenarios/bench/catalog.h"
#include "scenarios/bench/shared/copy_workload.h"
#include "scenarios/bench/shared/queries.h"
#include "xla_dev/base/units.h"

namespace xla_dev::bench {
namespace {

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

}  // namespace xla_dev::bench
