#include <algorithm>

#include "scenarios/bench/catalog.h"
#include "scenarios/bench/collectives/session.h"
#include "scenarios/bench/harness/scenario.h"
#include "scenarios/bench/shared/queries.h"
#include "xla_dev/base/units.h"

namespace xla_dev::bench {
namespace {

using collectives::Collective;

double BusRate(const CaseResult& result) {
  return result.TypicalNote(kBusFactorNote) * BytesPerSecond(result);
}

// `sizes` are of one collective and one number of ranks, the smallest first.
Finding DescribeSaturation(const Measured& sizes) {
  constexpr double kFull = 0.8;
  const CaseResult& smallest = *sizes.front();
  const auto rate = [](const CaseResult* one) { return BusRate(*one); };
  const CaseResult& best = *std::ranges::max(sizes, {}, rate);
  const CaseResult& full = **std::ranges::find_if(
      sizes, [&](const CaseResult* one) { return rate(one) >= kFull * BusRate(best); });
  const auto size = [](const CaseResult& one) { return FormatBytes(one.params.integer("bytes")); };

  Finding finding{.text = fmt::format("Over {} ranks, {} of {} takes {}",
                                      smallest.params.integer("ranks"), smallest.params.word("op"),
                                      size(smallest), FormatDuration(smallest.Time())),
                  .values = {{"op", std::string(smallest.params.word("op"))},
                             {"bus_bytes_per_second", BusRate(best)}}};
  if (BusRate(best) == 0) {
    finding.text += ". One rank uses no link.";
  } else if (sizes.size() == 1) {
    finding.text += fmt::format(", a bus bandwidth of {}.", FormatByteRate(BusRate(best)));
  } else if (&full == sizes.back()) {
    finding.text += fmt::format(
        ". Its bus bandwidth is still rising at {}, where it is {}, so the links may not be full.",
        size(best), FormatByteRate(BusRate(best)));
    finding.advice =
        "Gather arrays into collectives of at least that size, and measure larger ones with --set "
        "bytes.";
  } else {
    finding.text += fmt::format(
        ". The links are full from {}: it reaches 80% of its best bus bandwidth, which is {}.",
        size(full), FormatByteRate(BusRate(best)));
    finding.values.emplace_back("full_from_bytes", full.params.integer("bytes"));
    finding.advice =
        fmt::format("Gather small arrays into collectives of at least {}.", size(full));
  }
  return finding;
}

Finding DescribeOverlap(const CaseResult& beside, const CaseResult& after) {
  const Ratio& gain = *beside.speed;
  const double kernel = after.TypicalNote("kernel_ns");
  const double longer = std::max(kernel, after.Time() - kernel);
  const bool overlaps = IsClearlyAbove(gain);
  const std::string text = fmt::format(
      "{} of {} {} with a kernel on another stream: together they run at {} the speed of one after "
      "the other, where {}× is the most possible.",
      beside.params.word("op"), FormatBytes(beside.params.integer("bytes")),
      overlaps ? "overlaps" : "shows no clear overlap", FormatTimes(gain),
      FormatNumber(after.Time() / longer));
  return AsAnswer({text, gain},
                  overlaps
                      ? "Start a collective as soon as its data is ready, and compute meanwhile."
                      : "Do not count on compute to hide a collective here.");
}

std::vector<Finding> ConcludeCollectives(const Measured& cases,
                                         const DeviceDescription& /*device*/) {
  std::vector<Finding> findings;
  for (const Measured& sizes : GroupedBy(Where(cases, {{"kernel", ""}}), {"ranks", "op"})) {
    Finding& finding = findings.emplace_back(DescribeSaturation(SortedBy(sizes, "bytes")));
    finding.is_answer = findings.size() == 1;
    if (!finding.is_answer) finding.advice.clear();
  }
  for (const CaseResult* beside : Compared(Where(cases, {{"kernel", "beside"}})))
    findings.push_back(DescribeOverlap(*beside, BaselineOf(cases, *beside)));
  if (findings.empty())
    return {NothingCompared("the kernel after and beside, and two repetitions")};
  return findings;
}

std::vector<std::string> CollectiveNames() {
  std::vector<std::string> names;
  for (int i = 0; i < collectives::kCollectives; ++i)
    names.emplace_back(NameOf(static_cast<Collective>(i)));
  return names;
}

std::vector<double> DefaultCollectiveSizes(const PlanRequest& request) {
  const int64_t largest =
      request.device.runs_on_host ? 16 * kMiB : std::min(kGiB, request.device.free_memory / 16);
  std::vector<double> sizes = {kKiB};
  for (int64_t size = 64 * kKiB; size <= largest / (request.quick ? 4 : 1);
       size *= request.quick ? 8 : 4)
    sizes.push_back(static_cast<double>(size));
  return sizes;
}

// Each rank takes an equal part of an array, and a row gives the size that really moves.
std::vector<Param> SizesThatMove(const std::vector<Param>& asked, int64_t ranks) {
  std::vector<Param> sizes;
  for (Param size : asked) {
    size.number = static_cast<double>(
        VerifiedCollective::WholeBytes(size.integer(), static_cast<int>(ranks)));
    if (std::ranges::count(sizes, size) == 0) sizes.push_back(size);
  }
  return sizes;
}

// Why so many ranks cannot run here. Empty if they can.
std::string WhyNoCollectives(const PlanRequest& request, int64_t ranks) {
  const ClusterSetup& cluster = request.cluster;
  const int64_t local = ranks / cluster.processes;
  // One rank of NCCL moves nothing, but shows that the library works.
  if (ranks < 2 && (request.device.runs_on_host || !request.choices.IsSet("ranks")))
    return "it needs a second device, or other nodes and --rendezvous";
  if (std::string refusal = collectives::WhyNoLibrary(request.device.runs_on_host);
      !refusal.empty())
    return refusal;
  if (ranks % cluster.processes != 0)
    return fmt::format("{} processes cannot share {} ranks equally", cluster.processes, ranks);
  if (!request.device.runs_on_host && local > std::ssize(cluster.devices))
    return "NCCL needs a device for each rank";
  return local > 64 ? "a process can have at most 64 ranks" : "";
}

absl::StatusOr<std::vector<Group>> PlanCollectives(const PlanRequest& request) {
  const ClusterSetup& cluster = request.cluster;
  // The first device's plan has all the cases, so the other devices' plans are empty.
  if (request.device.ordinal != cluster.devices.front()) return std::vector<Group>();
  const int devices = cluster.processes * static_cast<int>(cluster.devices.size());
  const std::vector<Param> asked =
      request.choices.Numbers("bytes", DefaultCollectiveSizes(request));
  const std::vector<Param> names = request.choices.Words("op", CollectiveNames());

  std::vector<Group> groups;
  for (const Param& ranks : request.choices.Numbers(
           "ranks", {1.0 * (request.device.runs_on_host ? std::max(devices, 2) : devices)})) {
    const std::vector<Param> sizes = SizesThatMove(asked, ranks.integer());
    const Param largest = std::ranges::max(sizes, {}, &Param::number);
    const int64_t local = std::max<int64_t>(ranks.integer() / cluster.processes, 1);
    const Group empty{.device_bytes = (3 * largest.integer() + 80 * kMiB) *
                                      (request.device.runs_on_host ? local : 1),
                      .user_chose_size = request.choices.IsSet("bytes"),
                      .long_turn = cluster.processes > 1 ? kSecond : 0,
                      .calibration = {{"most_bytes", largest.integer()}},
                      .cluster = cluster};
    if (const std::string reason = WhyNoCollectives(request, ranks.integer()); !reason.empty()) {
      groups.push_back({.cases = {{.params = {{ranks}}, .skip_reason = reason}}});
      continue;
    }
    // Cases share as few groups as they can, since each group connects its ranks afresh.
    Group alone = empty;
    Group with_kernel = empty;
    for (const Param& compute : request.choices.Words("kernel", {"none", "after", "beside"})) {
      if (compute.word != "none") {
        with_kernel.cases.push_back({.params = {{names.front(), ranks, largest, compute}},
                                     .is_baseline = compute.word == "after"});
        continue;
      }
      for (const Param& name : names) {
        for (const Param& size : sizes) alone.cases.push_back({.params = {{name, ranks, size}}});
      }
    }
    groups.insert(groups.end(), {alone, with_kernel});
  }
  return groups;
}

class CollectiveWorkload final : public Workload {
 public:
  CollectiveWorkload(CollectiveRunner& runner, const ClusterSetup& cluster, const Params& params)
      : runner_(runner),
        cluster_(cluster),
        bytes_(VerifiedCollective::WholeBytes(params.integer("bytes"), runner.ranks())) {
    const std::vector<std::string> names = CollectiveNames();
    collective_ =
        static_cast<Collective>(std::ranges::find(names, params.word("op")) - names.begin());
    if (params.word("kernel") == "after") compute_ = Compute::kAfter;
    if (params.word("kernel") == "beside") compute_ = Compute::kBeside;
  }

  Traits traits() const override {
    return {.bytes_per_operation = compute_ == Compute::kNone ? bytes_ : 0,
            .derived = {{Word("library", runner_.library()),
                         Number("processes", Quantity::kCount, cluster_.processes)}}};
  }

  absl::Status TakeTurn(Turn& turn) override {
    XLA_DEV_RETURN_IF_ERROR(
        NoteIfRankIsLost(cluster_, runner_.Measure(collective_, bytes_, compute_, turn)));
    // The factor is noted in place of a rate, so that it holds however the turns are averaged.
    if (compute_ == Compute::kNone)
      turn.Note(kBusFactorNote, BusFactor(collective_, runner_.ranks()));
    return absl::OkStatus();
  }

 private:
  CollectiveRunner& runner_;
  const ClusterSetup& cluster_;
  const int64_t bytes_;
  Collective collective_ = Collective::kAllReduce;
  Compute compute_ = Compute::kNone;
};

absl::StatusOr<std::unique_ptr<Workload>> SetUpCollective(RuntimeTestbed& group,
                                                          const Params& params) {
  const CliqueShape shape{group.calibration().at("most_bytes"),
                          static_cast<int>(params.integer("ranks")) / group.cluster().processes};
  XLA_DEV_ASSIGN_OR_RETURN(
      CollectiveRunner* const runner,
      group.Shared(BeginClique, group.backend().platform(), group.cluster(), shape));
  return std::make_unique<CollectiveWorkload>(*runner, group.cluster(), params);
}

}  // namespace

Scenario CollectivesScenario() {
  return {
      .name = kCollectivesScenario,
      .question =
          "From which size do collectives fill the links, and do they overlap with compute?",
      .axes = {{.name = "op", .help = "the collective", .words = CollectiveNames()},
               {.name = "ranks",
                .help = "how many take part, over all processes (default: one for each device, and "
                        "on the host at least 2)",
                .quantity = Quantity::kCount,
                .min = 1,
                .max = 20'000},
               {.name = "bytes",
                .help = "the whole array, rounded to an equal share of floats for each rank",
                .quantity = Quantity::kBytes,
                .min = 4,
                .max = 64.0 * kGiB},
               {.name = "kernel",
                .help = "a kernel on another stream, with the first collective at the largest size",
                .words = {"none", "after", "beside"}}},
      .table = {.params = {"ranks", "kernel", "op", "bytes"},
                .figures = {{"bus bandwidth", "bus_bytes_per_second", Quantity::kByteRate}},
                .speed_header = "speed against after",
                .caption = "Times are the slowest rank's. Throughput is algorithm bandwidth: the "
                           "whole array over the time."},
      .plan = PlanCollectives,
      .set_up = SetUpCollective,
      .conclude = ConcludeCollectives,
      .only_when_named = true,
  };
}

}  // namespace xla_dev::bench
