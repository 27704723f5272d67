#include "scenarios/check/device/pcie_link.h"
#include "scenarios/check/judges.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/units.h"

namespace xla_dev {
namespace {

// Sound links carry 78% to 87% of their raw rate, and one of half the speed at most 44%.
constexpr double kLinkShare = 0.65;
// Sound devices copy at 75% of their memory's peak, or better.
constexpr double kMemoryShare = 0.6;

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

void JudgeLinkRate(DeviceResults& results, const std::string& direction, bool together) {
  const std::string name = direction + (together ? "_together" : "_bandwidth");
  const std::optional<double> rate = results.Figure(name);
  if (!rate) return;
  std::string message =
      fmt::format("{} bandwidth {}is {}", direction, together ? "with all devices at once " : "",
                  FormatByteRate(*rate));
  if (const std::optional<double> up = results.Figure(name, "up")) {
    message += fmt::format(" ({} up and {} down)", FormatByteRate(*up),
                           FormatByteRate(*results.Figure(name, "down")));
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
  results.Judge(name, *rate, message, expectation);
}

// The host's speeds are there to be compared across a fleet.
void ExcuseIfHost(const DeviceResults& results, CheckResult& result) {
  if (results.device.runs_on_host && !result.expected) result.applies = false;
}

}  // namespace

void JudgeMemoryPattern(DeviceResults& results, double share, bool share_was_chosen) {
  const std::optional<double> tested = results.Figure("memory_pattern");
  if (!tested) return;
  const DeviceDescription& device = results.device;
  const auto whole =
      static_cast<double>(device.runs_on_host ? device.free_memory : device.total_memory);
  const Advice drain = {"other work holds the rest, which went untested",
                        "drain the node and check again, or choose a part with --memory-share"};
  CheckResult& result = results.Judge(
      "memory_pattern", *tested,
      fmt::format("{} held a pattern and its inverse, {} of the {} memory",
                  FormatBytes(static_cast<int64_t>(*tested)), FormatPercent(*tested / whole),
                  device.runs_on_host ? "available" : "device's"),
      {0.75 * share * whole, "three quarters of the share to be tested", CheckStatus::kWarn,
       drain});
  if (share_was_chosen) return;
  if (result.status == CheckStatus::kPass && result.source != kLimitsSource &&
      results.log(Gauge::kProcesses).first > 0) {
    result.status = CheckStatus::kSkip;
    result.message += "; the rest was left to another process";
    result.advice = drain;
  }
  result.unsettled = result.status == CheckStatus::kWarn;
}

void JudgeSpeeds(DeviceResults& results) {
  const DeviceDescription& device = results.device;
  if (const std::optional<double> rate = results.Figure("memory_bandwidth")) {
    Expectation expectation{.source = "the memory's peak is unknown",
                            .advice = {"slow memory: a low clock, throttling, or a failing channel",
                                       "see throttle, then " + std::string(kReturnIt)}};
    if (const auto peak = static_cast<double>(device.peak_memory_bandwidth); peak > 0) {
      expectation.value = kMemoryShare * peak / 2;
      expectation.source = fmt::format("{} of a peak of {}, halved as a copy reads and writes",
                                       FormatPercent(kMemoryShare), FormatByteRate(peak));
    }
    ExcuseIfHost(results,
                 results.Judge("memory_bandwidth", *rate,
                               "a copy on the device moves " + FormatByteRate(*rate), expectation));
  }
  if (const std::optional<double> latency = results.Figure("launch_latency")) {
    Expectation expectation{
        20.0 * kMicrosecond,
        "3.5 times SuperBench's figure for an A100",
        CheckStatus::kWarn,
        {"a slow or busy CPU, or a virtualised GPU", "check the CPU's governor and load"}};
    if (device.runs_on_host)
      expectation = {.source = "no figure is expected of a CPU", .advice = expectation.advice};
    ExcuseIfHost(results, results.Judge("launch_latency", *latency,
                                        "a launch takes " + FormatDuration(*latency), expectation));
  }
  for (const char* direction : {"upload", "download", "duplex"}) {
    for (const bool together : {false, true}) JudgeLinkRate(results, direction, together);
  }
}

void JudgeNuma(DeviceResults& results, int numa_nodes) {
  const DeviceDescription& device = results.device;
  const std::optional<double> memory = results.Figure("upload_bandwidth", "numa_node");
  if (numa_nodes == 1) {
    results.NotApplicable("numa", "the host has one NUMA node");
  } else if (device.numa_node < 0) {
    results.Skip("numa", "the firmware does not say which NUMA node the device is on");
  } else if (memory ? *memory != device.numa_node : !device.pins_near_device) {
    results.Add({"numa",
                 CheckStatus::kWarn,
                 fmt::format("the device is on NUMA node {}, and its pinned memory is not",
                             device.numa_node),
                 {"this process is bound to far CPUs, or the near node has no free memory",
                  "run it unbound, as with mpirun --bind-to none, and see numactl -H"}});
  } else if (memory) {
    results.Pass("numa", fmt::format("the device and its pinned memory are on NUMA node {}",
                                     device.numa_node));
  } else {
    results.Skip("numa", "the kernel does not say where pinned memory lies");
  }
}

}  // namespace xla_dev
