#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>

#include <nvml.h>

#include "tests/fake_cuda/capture_file.h"
#include "tests/fake_cuda/card.h"

namespace fake_cuda {
namespace {

using Patterns = std::initializer_list<const char*>;

// Names differ between the two forms and between drivers, so each reading has several patterns.
class Gpu {
 public:
  explicit Gpu(const Entries& entries) : entries_(entries) {}

  std::vector<std::string> All(Patterns patterns) const {
    std::vector<std::string> values;
    for (const char* pattern : patterns) {
      for (const auto& [path, value] : entries_) {
        const bool is_answer = !value.empty() && value != "N/A" &&
                               !value.starts_with("Requested f") &&
                               value != "Insufficient Permissions" && value != "Not Supported";
        if (is_answer && fnmatch(pattern, path.c_str(), FNM_PATHNAME) == 0) values.push_back(value);
      }
    }
    return values;
  }

  std::string Text(Patterns patterns) const {
    const std::vector<std::string> values = All(patterns);
    return values.empty() ? "" : values.front();
  }

  Card::Reading Number(Patterns patterns, double scale = 1) const {
    const std::string text = Text(patterns);
    char* end = nullptr;
    const double number = std::strtod(text.c_str(), &end);
    return end == text.c_str() ? Card::Reading() : scale * number;
  }

  Card::Reading Sum(Patterns patterns) const {
    Card::Reading sum;
    for (const std::string& value : All(patterns)) sum = sum.value_or(0) + std::atof(value.c_str());
    return sum;
  }

  // 1 for any other word than `usual`.
  Card::Reading Unless(const char* usual, Patterns patterns) const {
    const std::string text = Text(patterns);
    return text.empty() ? Card::Reading() : text != usual;
  }

 private:
  const Entries& entries_;
};

void ReadIdentity(const Gpu& gpu, Card& card) {
  card.name = gpu.Text({"product_name"});
  card.uuid = gpu.Text({"uuid", "gpu_uuid"});
  card.serial = gpu.Text({"serial", "serial_number"});
  card.vbios = gpu.Text({"vbios_version"});
  std::sscanf(gpu.Text({"pci/*bus_id"}).c_str(), "%x:%x:%x", &card.pci_domain, &card.pci_bus,
              &card.pci_device);
  // The card was idle, and under load its link would reach the highest generation.
  card.link_generation = gpu.Number({"pci/*/pcie_gen/max_link_gen", "pci/*/pcie_generation/max"});
  card.own_link_generation = gpu.Number({"pci/*/*/max_device_link_gen", "pci/*/*/device_max"});
  card.link_width = gpu.Number({"pci/*/link_width*/current*"});
  card.best_link_width = gpu.Number({"pci/*/link_width*/max*"});
  card.replays = gpu.Number({"pci/replay_counter", "pci/replays_since_reset"});
}

void ReadSensors(const Gpu& gpu, Card& card) {
  card.throttle_reasons.reset();
  for (const auto& [name, bit] :
       {std::pair{"idle", nvmlClocksEventReasonGpuIdle},
        {"sw_power_cap", nvmlClocksEventReasonSwPowerCap},
        {"hw_slowdown", nvmlClocksThrottleReasonHwSlowdown},
        {"hw_thermal_slowdown", nvmlClocksThrottleReasonHwThermalSlowdown},
        {"hw_power_brake_slowdown", nvmlClocksThrottleReasonHwPowerBrakeSlowdown},
        {"sw_thermal_slowdown", nvmlClocksEventReasonSwThermalSlowdown}}) {
    const std::string outer = std::string("clocks_*_reasons/*") + name;
    const std::string inner = std::string("clocks_*_reasons/*/") + name;
    if (const Card::Reading active = gpu.Unless("Not Active", {outer.c_str(), inner.c_str()}))
      card.throttle_reasons =
          card.throttle_reasons.value_or(0) + *active * static_cast<double>(bit);
  }
  card.celsius = gpu.Number({"temperature/gpu_temp", "temperature/gpu_current_temp"});
  card.slowdown_celsius =
      gpu.Number({"temperature/gpu_temp_slow_threshold", "temperature/gpu_slowdown_temp"});
  card.celsius_margin = gpu.Number({"temperature/gpu_temp_tlimit", "temperature/gpu_t_limit_temp"});
  card.milliwatts =
      gpu.Number({"gpu_power_readings/*power_draw", "power_readings/power_draw"}, 1000);
  card.limit_milliwatts =
      gpu.Number({"gpu_power_readings/current_power_limit", "power_readings/power_limit"}, 1000);
  card.default_limit_milliwatts = gpu.Number(
      {"gpu_power_readings/default_power_limit", "power_readings/default_power_limit"}, 1000);
  card.top_core_megahertz = gpu.Number({"max_clocks/sm*"});
  const bool idles =
      (static_cast<int>(card.throttle_reasons.value_or(0)) & ~nvmlClocksEventReasonGpuIdle) == 0;
  card.core_megahertz = idles ? card.top_core_megahertz : gpu.Number({"clocks/sm*"});
  if (idles && card.milliwatts && card.limit_milliwatts)
    card.milliwatts = 0.9 * *card.limit_milliwatts;  // As under load.
  card.memory_megahertz = gpu.Number({"max_clocks/mem*"});
  card.processes =
      std::ranges::count_if(gpu.All({"processes/*/type", "processes/type"}),
                            [](const std::string& type) { return type.starts_with('C'); });
  card.mig = gpu.Unless("Disabled", {"mig_mode/current*"});
}

void ReadMemoryHealth(const Gpu& gpu, Card& card) {
  card.ecc = gpu.Unless("Disabled", {"ecc_mode/current*"});
  card.corrected_errors =
      gpu.Sum({"ecc_errors/volatile/?ram_correctable", "ecc_errors/volatile/single_bit/total"});
  card.uncorrected_errors =
      gpu.Sum({"ecc_errors/volatile/?ram_uncorrectable*", "ecc_errors/volatile/double_bit/total"});
  card.remapped_rows =
      gpu.Number({"remapped_rows/remapped_row_unc", "remapped_rows/uncorrectable_error"});
  card.remap_pending = gpu.Unless("No", {"remapped_rows/*pending"});
  card.remap_failed = gpu.Unless("No", {"remapped_rows/*failure*"});
  card.retired_for_wear =
      gpu.Number({"retired_pages/multiple_*/retired_count", "retired_pages/single_bit_ecc"});
  card.retired_for_errors =
      gpu.Number({"retired_pages/double_*/retired_count", "retired_pages/double_bit_ecc"});
  card.retirement_pending =
      gpu.Unless("No", {"retired_pages/pending_retirement", "retired_pages/pending*"});
  card.unrepairable_memory = gpu.Unless("No", {"ecc_errors/unrepairable_memory"});
  card.sram_threshold_exceeded = gpu.Unless("No", {"ecc_errors/aggregate/sram_threshold_exceeded"});
  card.channel_repair_pending = gpu.Unless("No", {"ecc_errors/channel_repair_pending"});
  card.tpc_repair_pending = gpu.Unless("No", {"ecc_errors/tpc_repair_pending"});

  // In the order of NVML's numbers. Another word is an action that is newer still.
  constexpr std::array kActions = {"None", "Reset", "Reboot", "Drain P2P", "Drain and Reset"};
  const std::string action = gpu.Text({"gpu_recovery_action"});
  card.recovery_action.reset();
  if (!action.empty())
    card.recovery_action = std::find(kActions.begin(), kActions.end(), action) - kActions.begin();
  card.reset_required = gpu.Unless("No", {"gpu_reset_status/reset_required"});
  card.drain_recommended = gpu.Unless("No", {"gpu_reset_status/drain_and_reset_recommended"});
}

void ReadFabric(const Gpu& gpu, Card& card) {
  const std::string state = gpu.Text({"fabric/state"});
  card.fabric_state = state.empty()          ? NVML_GPU_FABRIC_STATE_NOT_SUPPORTED
                      : state == "Completed" ? NVML_GPU_FABRIC_STATE_COMPLETED
                                             : NVML_GPU_FABRIC_STATE_IN_PROGRESS;
  if (gpu.Unless("Success", {"fabric/status"}) == 1) card.fabric_status = NVML_ERROR_UNKNOWN;
  int shift = 0;
  for (const auto& [usual, name] : {std::pair{"Full", "fabric/health/bandwidth"},
                                    {"False", "fabric/health/route_recovery_in_progress"},
                                    {"False", "fabric/health/route_unhealthy"},
                                    {"False", "fabric/health/access_timeout_recovery"}}) {
    if (const Card::Reading bad = gpu.Unless(usual, {name}))
      card.fabric_health |= (*bad > 0 ? 1 : 2) << shift;
    shift += 2;
  }
  if (const Card::Reading bad = gpu.Unless("None", {"fabric/health/incorrect_configuration"}))
    card.fabric_health |= (*bad > 0 ? 2 : 1) << shift;
  if (gpu.Unless("Disabled", {"*c2c_mode"}) == 1) card.c2c_links = card.c2c_links_up = 5;
}

// A capture says nothing of NVLink, so this is what `nvidia-smi nvlink -s` shows on each model.
void AddNvLinks(Card& card) {
  struct Model {
    const char* pattern;
    int listed;
    uint64_t up;
    double megabytes = 25'000;
    bool reach_switch = true;
  };
  constexpr uint64_t kTwelve = 0xfff;
  constexpr uint64_t kEighteen = 0x3ffff;
  constexpr auto kModels = std::to_array<Model>({{"*H100 NVL*", 18, 0x3f03f, 26'562, false},
                                                 {"*H100 PCIe*", 18, 0},
                                                 {"*H[12]00*", 18, kEighteen, 26'562},
                                                 {"*H20*", 18, kEighteen, 26'562},
                                                 {"*B[23]00*", 18, kEighteen, 53'125},
                                                 {"*A100-SXM*", 12, kTwelve},
                                                 {"*V100-SXM*", 6, 0x3f},
                                                 {"*A100*", 12, 0},
                                                 {"*RTX 20[78]0*", 1, 0},
                                                 {"*RTX 3090*", 4, 0},
                                                 {"*", 0, 0}});
  const Model& model = *std::ranges::find_if(
      kModels, [&](const Model& one) { return fnmatch(one.pattern, card.name.c_str(), 0) == 0; });
  card.nvlinks = model.listed;
  card.nvlinks_up = model.up;
  card.nvlink_megabytes = model.megabytes;
  card.nvlinks_reach_switch = model.reach_switch;
}

}  // namespace

Capture Capture::Read(const std::string& path) {
  const CaptureFile file = CaptureFile::Read(path);
  Capture capture{Gpu(file.machine).Text({"driver_version", "kmd_version"})};
  for (const Entries& entries : file.gpus) {
    Card& card = capture.cards.emplace_back(Card{.is_replayed = true});
    for (const auto read : {ReadIdentity, ReadSensors, ReadMemoryHealth, ReadFabric})
      read(Gpu(entries), card);
    AddNvLinks(card);
    const int index = static_cast<int>(capture.cards.size()) - 1;
    card.recorded = {ParseRecordedAnswers(file.idle_answers, index),
                     ParseRecordedAnswers(file.loaded_answers, index)};
    // The process that made the load is no part of the card.
    card.recorded.loaded.erase("nvmlDeviceGetComputeRunningProcesses_v3");
  }
  return capture;
}

}  // namespace fake_cuda
