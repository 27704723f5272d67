#include <algorithm>
#include <cmath>

#include "reports/stats/statistics.h"
#include "scenarios/check/device/card_models.h"
#include "scenarios/check/device/pcie_link.h"
#include "scenarios/check/judges.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/units.h"

namespace xla_dev::check {
namespace {

// Sound links carry 78% to 87% of their raw rate, and one of half the speed at most 44%.
constexpr double kLinkShare = 0.65;

// A sound GH200 uploads at 77% of its links' rate, and downloads at 66%.
constexpr double kC2cShare = 0.5;

// What one device alone should reach one way.
Expectation ExpectedLinkRate(const DeviceResults& results, const NodeFiles& files, double scale) {
  if (results.Knows(Gauge::kC2cLinks)) {
    const double rate = results.log(Gauge::kC2cBytesPerSecond).most;
    return {rate > 0 ? std::optional(kC2cShare * scale * rate) : std::nullopt,
            rate > 0 ? fmt::format("{} of the C2C links' {}", FormatPercent(kC2cShare * scale),
                                   FormatByteRate(rate))
                     : "the C2C links' rate is unknown",
            CheckStatus::kFail,
            {"the C2C link is slow, or the memory is far from the device",
             "see c2c and numa, then " + std::string(kReturnIt)}};
  }
  Expectation expectation{
      .source = "the link is unknown, so nothing says what it should be",
      .advice = {
          "the PCIe link is slow: it trained low, or the IOMMU, a switch or far memory is in its "
          "way",
          "see link_width, link_generation and numa, then reseat the card or try another slot"}};
  const std::optional<PcieLink> own = IntendedLink(results);
  if (!own) return expectation;
  const std::optional<PcieLink> above = NarrowestLinkAbove(results.device.pci_address, files);
  const bool is_held_up = above && above->BytesPerSecond() < own->BytesPerSecond();
  const PcieLink link = is_held_up ? *above : *own;
  expectation.value = kLinkShare * scale * link.BytesPerSecond();
  expectation.source = fmt::format("{} of {}{}", FormatPercent(kLinkShare * scale), link.Name(),
                                   is_held_up ? ", the narrowest link on the way to the CPU" : "");
  return expectation;
}

// Several cards do not all have the same fault to within a tenth.
bool AllAgree(const std::vector<DeviceResults>& all_results, Probe probe) {
  std::vector<double> rates;
  for (const DeviceResults& results : all_results) {
    if (results.Figure(probe)) rates.push_back(*results.Figure(probe));
  }
  return rates.size() > 1 && std::ranges::min(rates) >= 0.9 * std::ranges::max(rates);
}

void JudgeLinkRate(DeviceResults& results, const NodeFiles& files, Probe probe,
                   const std::string& direction, bool together, bool all_agree) {
  const std::optional<double> rate = results.Figure(probe);
  if (!rate) return;
  const bool is_duplex = direction == "duplex";
  std::string message =
      fmt::format("{} bandwidth {}is {}", direction, together ? "with all devices at once " : "",
                  FormatByteRate(*rate));
  if (const Figures& figures = results.figures.at(probe); is_duplex) {
    message += fmt::format(" ({} up and {} down)", FormatByteRate(figures.up),
                           FormatByteRate(figures.down));
  }

  // With one copy engine the directions take turns, and over C2C the host's memory sets the pace.
  // Four devices may share one switch's link.
  const bool overlaps =
      is_duplex && results.device.copy_engines > 1 && !results.Knows(Gauge::kC2cLinks);
  Expectation expectation =
      ExpectedLinkRate(results, files, (overlaps ? 1.3 : 1) * (together ? 0.3 : 1));
  const CardModel& model = ModelOf(results.device.name);
  if (together) {
    expectation.otherwise = CheckStatus::kWarn;
    expectation.advice = {"the devices share a switch, or the host's memory cannot feed them all",
                          "see nvidia-smi topo -m, and that every memory channel is filled"};
  } else if (!is_duplex && model.host_floor > 0 && *rate >= expectation.value &&
             expectation.value ==
                 kLinkShare * PcieLink{model.host_floor_generation, 16}.BytesPerSecond()) {
    expectation = {model.host_floor, "Azure's health checks", CheckStatus::kWarn,
                   expectation.advice};
  }
  if (all_agree && !together) {
    expectation.advice = {
        "every card is as slow, so it is the platform and not a card: a narrow link to the CPU, or "
        "the IOMMU",
        fmt::format(
            "compare with the machine's specification; if it is by design, set {} in --limits",
            NameOf(probe))};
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
  const bool uses_pcie = was_loaded && !results.Knows(kC2cLinks);
  for (const char* name : {"link_generation", "link_width"}) {
    if (was_loaded && !uses_pcie) results.NotApplicable(name, "copies go over C2C, and not PCIe");
  }
  if (uses_pcie && results.Require("link_generation", {kLinkGeneration, kBestLinkGeneration})) {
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
  if (uses_pcie && results.Require("link_width", {kLinkWidth, kBestLinkWidth})) {
    const double reached = results.log(kLinkWidth).most;
    const double best = results.log(kBestLinkWidth).most;
    results.Judge("link_width", reached,
                  fmt::format("the link's width is x{} of x{} under load", reached, best),
                  {IntendedWidth(results),
                   IntendedWidth(results) < best ? "what makers give this model"
                                                 : "what the card and its slot support",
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

void JudgeLinkRates(std::vector<DeviceResults>& all_results, const NodeFiles& files) {
  using enum Probe;
  for (const auto& [direction, alone, together] : {std::tuple{"upload", kUpload, kUploadTogether},
                                                   {"download", kDownload, kDownloadTogether},
                                                   {"duplex", kDuplex, kDuplexTogether}}) {
    const bool all_agree = AllAgree(all_results, alone);
    for (DeviceResults& results : all_results) {
      JudgeLinkRate(results, files, alone, direction, /*together=*/false, all_agree);
      JudgeLinkRate(results, files, together, direction, /*together=*/true, all_agree);
    }
  }
}

}  // namespace xla_dev::check
