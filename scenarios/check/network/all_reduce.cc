#include "scenarios/check/network/all_reduce.h"

#include <algorithm>
#include <cstdlib>

#include "reports/stats/statistics.h"
#include "scenarios/check/device/card_models.h"
#include "xla_dev/base/units.h"

namespace xla_dev::check {

absl::StatusOr<Nanos> AllReduceProbe::Time(int64_t bytes) {
  XLA_DEV_RETURN_IF_ERROR(collective_->Prepare({.bytes = bytes}));
  XLA_DEV_ASSIGN_OR_RETURN(const Nanos own, collective_->Run());
  XLA_DEV_ASSIGN_OR_RETURN(const std::vector<int64_t> slowest, collective_->Largest({own}));
  XLA_DEV_RETURN_IF_ERROR(collective_->Verify());
  if (slowest[0] <= 0) return Internal("the clock did not advance during an all-reduce");
  return slowest[0];
}

absl::StatusOr<Figures> AllReduceProbe::Run(Platform& platform, const Request& request) {
  const bool within_node = request.clique.processes == 1;
  // Between two nodes, NCCL's tree would overstate the network.
  if (!within_node) setenv("NCCL_ALGO", "Ring", /*replace=*/0);
  std::vector<StreamExecutor*> executors;
  int64_t most = within_node ? 8 * kGiB : 2 * kGiB;
  for (const int ordinal : request.devices) {
    XLA_DEV_ASSIGN_OR_RETURN(executors.emplace_back(), platform.ExecutorForDevice(ordinal));
    const DeviceDescription& device = executors.back()->description();
    const auto allowed =
        static_cast<int64_t>(request.memory_share * static_cast<double>(device.free_memory));
    most = std::min(
        {most, device.runs_on_host ? 32 * kMiB : device.total_memory / (within_node ? 10 : 32),
         within_node ? allowed / 2 : device.free_memory / 4});
  }
  XLA_DEV_ASSIGN_OR_RETURN(
      collective_, VerifiedCollective::Create(executors, request.root, request.clique, most));
  // The partner may have less room.
  constexpr int64_t kTop = int64_t{1} << 40;
  XLA_DEV_ASSIGN_OR_RETURN(const std::vector<int64_t> shortfall,
                           collective_->Largest({kTop - most}));
  const int ranks = collective_->ranks();
  most = VerifiedCollective::WholeBytes(kTop - shortfall[0], ranks);

  int64_t bytes =
      within_node ? most : std::min(most, VerifiedCollective::WholeBytes(256 * kKiB, ranks));
  XLA_DEV_RETURN_IF_ERROR(Time(bytes).status());  // The first one also sets the connections up.
  while (bytes < most) {
    XLA_DEV_ASSIGN_OR_RETURN(const Nanos one, Time(bytes));
    XLA_DEV_ASSIGN_OR_RETURN(const Nanos other, Time(bytes));
    if (std::min(one, other) >= 40 * kMillisecond) break;
    bytes = std::min(most, 4 * bytes);
  }
  std::vector<double> times(within_node ? 3 : 5);
  for (double& time : times) {
    XLA_DEV_ASSIGN_OR_RETURN(const Nanos slowest, Time(bytes));
    time = static_cast<double>(slowest);
  }
  const double moved = collectives::BusFactor(collectives::Collective::kAllReduce, ranks) *
                       static_cast<double>(bytes);
  return Figures{.value = 1e9 * moved / Median(times), .bytes = bytes};
}

CheckResult JudgeAllReduce(const absl::StatusOr<Figures>& figures,
                           const std::vector<const DeviceResults*>& sound) {
  const std::string name = "all_reduce";
  if (absl::IsNotFound(figures.status()))
    return CheckResult::NotApplicable(name, Message(figures.status()));
  const Advice advice = {"a faulty NVLink or switch, or NCCL does not use them",
                         "see peer and nvlink, and run it again with NCCL_DEBUG=INFO"};
  if (!figures.ok())
    return {name, CheckStatus::kFail,
            "an all-reduce over the node's devices failed: " + Message(figures.status()), advice};

  CheckResult result{.name = name,
                     .status = CheckStatus::kPass,
                     .message = fmt::format(
                         "an all-reduce of {} over {} devices is right, at a bus bandwidth of {}",
                         FormatBytes(figures->bytes), sound.size(), FormatByteRate(figures->value)),
                     .value = figures->value};
  const DeviceResults& first = *sound.front();
  const double published = ModelOf(first.device.name).all_reduce_floor;
  const std::optional<double> limit = first.limits.Find(name);
  // The published floors are for eight cards and an array of gigabytes.
  if (!limit &&
      (published == 0 || sound.size() != 8 || figures->bytes < first.device.total_memory / 12))
    return result;
  result.expected = limit.value_or(published);
  result.source = limit ? kLimitsSource : "Azure's health checks";
  if (figures->value >= *result.expected) return result;
  // A sound board that cannot reduce in its switches reaches three quarters of that.
  result.status =
      limit || figures->value < 0.7 * published ? CheckStatus::kFail : CheckStatus::kWarn;
  result.advice = advice;
  return result;
}

}  // namespace xla_dev::check
