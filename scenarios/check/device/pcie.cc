#include <cmath>

#include "reports/stats/statistics.h"
#include "scenarios/check/device/pcie_link.h"
#include "scenarios/check/judges.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/units.h"

namespace xla_dev::check {
namespace {

// Sound links carry 78% to 87% of their raw rate, and one of half the speed at most 44%.
constexpr double kLinkShare = 0.65;

// The floors of Azure's health checks, github.com/Azure/azurehpc-health-checks.
std::optional<double> PublishedFloor(const DeviceDescription& device, const PcieLink& link) {
  const auto is = [&](const char* model, int generation) {
    return device.name.find(model) != std::string::npos && link.generation == generation &&
           link.width == 16;
  };
  if (is("NVIDIA H100", 5)) return 48e9;
  if (is("A100-", 4) || is("NVIDIA A100", 4)) return 21e9;
  return std::nullopt;
}

void JudgeLinkRate(DeviceResults& results, Probe probe, const std::string& direction,
                   bool together) {
  const std::optional<double> rate = results.Figure(probe);
  if (!rate) return;
  std::string message =
      fmt::format("{} bandwidth {}is {}", direction, together ? "with all devices at once " : "",
                  FormatByteRate(*rate));
  if (const Figures& figures = results.figures.at(probe); direction == "duplex") {
    message += fmt::format(" ({} up and {} down)", FormatByteRate(figures.up),
                           FormatByteRate(figures.down));
  }

  Expectation expectation{
      .source = "the link is unknown, so nothing says what it should be",
      .advice = {
          "the PCIe link is slow: it trained low, or the IOMMU, a switch or far memory is in its "
          "way",
          "see link_width, link_generation and numa, then reseat the card or try another slot"}};
  if (const std::optional<PcieLink> link = IntendedLink(results)) {
    // With one copy engine the directions take turns. Four devices may share one switch's link.
    const double share = kLinkShare *
                         (direction == "duplex" && results.device.copy_engines > 1 ? 1.3 : 1) *
                         (together ? 0.3 : 1);
    expectation.value = share * link->BytesPerSecond();
    expectation.source = fmt::format("{} of {}", FormatPercent(share), link->Name());
    const std::optional<double> published = PublishedFloor(results.device, *link);
    if (published && !together && direction != "duplex" && *rate >= *expectation.value) {
      expectation = {published, "Azure's health checks", CheckStatus::kWarn, expectation.advice};
    }
  }
  if (together) {
    expectation.otherwise = CheckStatus::kWarn;
    expectation.advice = {"the devices share a switch, or the host's memory cannot feed them all",
                          "see nvidia-smi topo -m, and that every memory channel is filled"};
  }
  results.Judge(NameOf(probe), *rate, message, expectation);
}

}  // namespace

// An idle link slows down, so it is judged by the best that it reached.
void JudgeLink(DeviceResults& results, Nanos watched) {
  using enum Gauge;
  const bool was_loaded = results.Figure(Probe::kUpload).has_value();
  const char* const reseat =
      "reseat the card and its riser, and check the slot's settings in the firmware; if it is by "
      "design, say so in --limits";
  if (was_loaded && results.Require("link_generation", {kLinkGeneration, kBestLinkGeneration})) {
    const double reached = results.log(kLinkGeneration).most;
    const double own = results.log(kOwnLinkGeneration).most;
    Expectation best{results.log(kBestLinkGeneration).most,
                     "what the card and its slot support",
                     CheckStatus::kFail,
                     {"the link trained at a lower speed", reseat}};
    if (reached >= best.value && own > reached) {
      best = {own,
              "what the card supports",
              CheckStatus::kWarn,
              {"the slot is older than the card, or its firmware limits it",
               "if that is by design, set link_generation in --limits"}};
    }
    results.Judge("link_generation", reached,
                  fmt::format("the link runs at PCIe Gen{} under load", reached), best);
  }
  if (was_loaded && results.Require("link_width", {kLinkWidth, kBestLinkWidth})) {
    const double reached = results.log(kLinkWidth).most;
    const double best = results.log(kBestLinkWidth).most;
    results.Judge("link_width", reached,
                  fmt::format("the link's width is x{} of x{} under load", reached, best),
                  {best,
                   "what the card and its slot support",
                   CheckStatus::kFail,
                   {"the link is narrow, because some lanes did not train", reseat}});
  }
  if (was_loaded && results.Require("link_replays", {kLinkReplays})) {
    constexpr double kReplaysAMinute = 80;
    const double replays = results.Growth(kLinkReplays);
    const double minutes = std::ceil(static_cast<double>(watched) / (60 * kSecond));
    results.Judge("link_replays", replays,
                  fmt::format("PCIe replays during the check: {}", replays),
                  {kReplaysAMinute * minutes,
                   "DCGM's 80, for each minute",
                   CheckStatus::kFail,
                   {"a poor signal on the link", "reseat the card, or change its riser or slot"}});
  }
}

int64_t LargeCopyBytes(const DeviceDescription& device, VerifiedCopy::Route route) {
  const int64_t most =
      route == VerifiedCopy::Route::kOnDevice && !device.runs_on_host ? kGiB : 256 * kMiB;
  return std::clamp(device.free_memory / 32 / kMiB * kMiB, kMiB, most);
}

absl::StatusOr<std::vector<double>> ProbeBandwidth(const std::vector<VerifiedCopy*>& copies,
                                                   Nanos until, Heartbeat heartbeat) {
  constexpr int64_t kCopies = 4;
  constexpr size_t kFewestSamples = 7;
  // These also wake a link that had slowed down while idle.
  XLA_DEV_RETURN_IF_ERROR(TimeCopies(copies, kCopies).status());
  std::vector<std::vector<double>> rates(copies.size() + 1);
  while (rates[0].size() < kFewestSamples || RunningTime() < until) {
    XLA_DEV_ASSIGN_OR_RETURN(const std::vector<Nanos> times, TimeCopies(copies, kCopies));
    if (std::ranges::min(times) <= 0)
      return Internal("the device's clock did not advance during a copy");
    double all = 0;
    for (size_t i = 0; i < copies.size(); ++i) {
      const double moved = 1e9 * static_cast<double>(kCopies * copies[i]->bytes());
      rates[i].push_back(moved / static_cast<double>(times[i]));
      all += moved;
    }
    rates.back().push_back(all / static_cast<double>(std::ranges::max(times)));
    heartbeat();
  }
  for (VerifiedCopy* copy : copies) XLA_DEV_RETURN_IF_ERROR(copy->Verify());
  std::vector<double> medians;
  std::ranges::transform(rates, std::back_inserter(medians), Median);
  return medians;
}

void JudgeLinkRates(DeviceResults& results) {
  using enum Probe;
  for (const auto& [direction, alone, together] : {std::tuple{"upload", kUpload, kUploadTogether},
                                                   {"download", kDownload, kDownloadTogether},
                                                   {"duplex", kDuplex, kDuplexTogether}}) {
    JudgeLinkRate(results, alone, direction, /*together=*/false);
    JudgeLinkRate(results, together, direction, /*together=*/true);
  }
}

}  // namespace xla_dev::check
