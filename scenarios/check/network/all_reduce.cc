#include "scenarios/check/network/all_reduce.h"

#include <algorithm>
#include <cstdlib>

#include "reports/stats/statistics.h"
#include "scenarios/check/device/card_models.h"
#include "scenarios/workloads/verified_collective.h"
#include "xla_dev/base/units.h"

namespace xla_dev::check {

namespace {

// Gives the slowest rank's time.
absl::StatusOr<Nanos> TimeAllReduce(VerifiedCollective& collective, int64_t bytes) {
  XLA_DEV_RETURN_IF_ERROR(collective.Prepare({.bytes = bytes}));
  XLA_DEV_ASSIGN_OR_RETURN(const Nanos own, collective.Run());
  XLA_DEV_ASSIGN_OR_RETURN(const std::vector<int64_t> slowest, collective.Largest({own}));
  XLA_DEV_RETURN_IF_ERROR(collective.Verify());
  if (slowest[0] <= 0) return Internal("the clock did not advance during an all-reduce");
  return slowest[0];
}

}  // namespace

absl::StatusOr<AllReduceProbe::Reply> AllReduceProbe::Run(Prober& prober) const {
  prober.RenewTimeout(2 * kSecond);  // The library's own limit comes first, and says more.
  // The clique is kept, so that its connections stay open for as long as a partner may need them.
  auto& collective = prober.Kept<std::unique_ptr<VerifiedCollective>>();
  const bool within_node = clique.processes == 1;
  if (!within_node) {
    // Between two nodes, NCCL's tree would overstate the network, and a rack's NVLink would bypass
    // it.
    setenv("NCCL_ALGO", "Ring", /*replace=*/0);
    setenv("NCCL_MNNVL_ENABLE", "0", /*replace=*/1);
  }
  std::vector<StreamExecutor*> executors;
  int64_t most = within_node ? 8 * kGiB : 2 * kGiB;
  for (const int ordinal : devices) {
    XLA_DEV_ASSIGN_OR_RETURN(executors.emplace_back(),
                             prober.platform().ExecutorForDevice(ordinal));
    const DeviceDescription& device = executors.back()->description();
    const auto allowed =
        static_cast<int64_t>(memory_share * static_cast<double>(device.free_memory));
    most = std::min(
        {most, device.runs_on_host ? 32 * kMiB : device.total_memory / (within_node ? 10 : 32),
         within_node ? allowed / 2 : device.free_memory / 4});
  }
  XLA_DEV_ASSIGN_OR_RETURN(collective, VerifiedCollective::Create(executors, folder, clique, most));
  // The partner may have less room.
  constexpr int64_t kTop = int64_t{1} << 40;
  XLA_DEV_ASSIGN_OR_RETURN(const std::vector<int64_t> shortfall,
                           collective->Largest({kTop - most}));
  const int ranks = collective->ranks();
  most = VerifiedCollective::WholeBytes(kTop - shortfall[0], ranks);

  int64_t bytes =
      within_node ? most : std::min(most, VerifiedCollective::WholeBytes(256 * kKiB, ranks));
  XLA_DEV_RETURN_IF_ERROR(
      TimeAllReduce(*collective, bytes).status());  // The first one also sets the connections up.
  while (bytes < most) {
    XLA_DEV_ASSIGN_OR_RETURN(const Nanos one, TimeAllReduce(*collective, bytes));
    XLA_DEV_ASSIGN_OR_RETURN(const Nanos other, TimeAllReduce(*collective, bytes));
    if (std::min(one, other) >= 40 * kMillisecond) break;
    bytes = std::min(most, 4 * bytes);
  }
  std::vector<double> times(within_node ? 3 : 5);
  for (double& time : times) {
    XLA_DEV_ASSIGN_OR_RETURN(const Nanos slowest, TimeAllReduce(*collective, bytes));
    time = static_cast<double>(slowest);
  }
  const double moved = collectives::BusFactor(collectives::Collective::kAllReduce, ranks) *
                       static_cast<double>(bytes);
  return Reply{bytes, 1e9 * moved / Median(times)};
}

CheckResult JudgeAllReduce(const absl::StatusOr<AllReduceProbe::Reply>& reply,
                           const std::vector<const DeviceResults*>& sound) {
  constexpr Check check = Check::kAllReduce;
  if (absl::IsNotFound(reply.status()))
    return CheckResult::NotApplicable(check, Message(reply.status()));
  const Advice advice = {"a faulty NVLink or switch, or NCCL does not use them",
                         "see peer and nvlink, and run it again with NCCL_DEBUG=INFO"};
  if (!reply.ok()) {
    const bool is_installation = CauseOf(reply.status()) == Cause::kInstallation;
    return {.id = check,
            .status = CheckStatus::kFail,
            .message = "an all-reduce over the node's devices failed: " + Message(reply.status()),
            .advice = is_installation ? FaultyInstallation() : advice,
            .circumstantial = is_installation || absl::IsResourceExhausted(reply.status())};
  }

  CheckResult result{
      .id = check,
      .status = CheckStatus::kPass,
      .message = fmt::format(
          "an all-reduce of {} over {} devices is right, at a bus bandwidth of {}",
          FormatBytes(reply->bytes), sound.size(), FormatByteRate(reply->bus_bytes_per_second)),
      .value = reply->bus_bytes_per_second};
  const DeviceResults& first = *sound.front();
  const double published = ModelOf(first.device.name).all_reduce_floor;
  const std::optional<double> limit = first.limits.Find(check);
  // The published floors are for eight cards and an array of gigabytes.
  if (!limit &&
      (published == 0 || sound.size() != 8 || reply->bytes < first.device.total_memory / 12))
    return result;
  result.expected = limit.value_or(published);
  result.source = limit ? kLimitsSource : "Azure's health checks";
  if (reply->bus_bytes_per_second >= *result.expected) return result;
  // A sound board that cannot reduce in its switches reaches three quarters of that.
  result.status = limit || reply->bus_bytes_per_second < 0.7 * published ? CheckStatus::kFail
                                                                         : CheckStatus::kWarn;
  result.advice = advice;
  return result;
}

}  // namespace xla_dev::check
