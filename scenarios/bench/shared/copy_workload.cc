#include "scenarios/bench/shared/copy_workload.h"

#include <algorithm>
#include <bit>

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

}  // namespace

absl::StatusOr<std::unique_ptr<Workload>> MakeCopyWorkload(
    RuntimeTestbed& group, const std::vector<VerifiedCopy::Route>& routes, int64_t bytes,
    StreamExecutor* peer, Params derived) {
  VerifiedCopies copies;
  for (const VerifiedCopy::Route route : routes) {
    XLA_DEV_ASSIGN_OR_RETURN(copies.emplace_back(),
                             VerifiedCopy::Create(group.executor(), route, bytes, peer));
  }
  return std::make_unique<CopyWorkload>(std::move(copies), std::move(derived));
}

Case PlanCopyCase(Params params) {
  const bool whole = params.integer("bytes") % VerifiedCopy::kGrain == 0;
  return {.params = std::move(params),
          .skip_reason =
              whole ? ""
                    : fmt::format("its size must be a multiple of {} bytes", VerifiedCopy::kGrain)};
}

Group PlanCopyGroup(const PlanRequest& request, int64_t bytes, int64_t buffers) {
  // Unless the user named this scenario, the size may have been meant for another.
  return {.device_bytes = buffers * bytes,
          .user_chose_size = request.named && request.choices.IsSet("bytes")};
}

double PastTheCache(const DeviceDescription& device, int64_t bytes) {
  return static_cast<double>(
      std::max<uint64_t>(bytes, std::bit_ceil<uint64_t>(4 * device.cache_bytes)));
}

Axis CopyBytesAxis() {
  return {.name = "bytes",
          .help = "the size of one copy or block",
          .quantity = Quantity::kBytes,
          .min = 1};
}

double BytesPerSecond(const CaseResult& result) {
  return 1e9 * static_cast<double>(result.bytes_per_operation) / result.Time();
}

}  // namespace xla_dev::bench
