#include "scenarios/bench/collectives/findings.h"

#include <algorithm>

#include "scenarios/bench/shared/copy_workload.h"
#include "scenarios/bench/shared/queries.h"
#include "xla_dev/base/units.h"

namespace xla_dev::bench {
namespace {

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

}  // namespace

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

}  // namespace xla_dev::bench
