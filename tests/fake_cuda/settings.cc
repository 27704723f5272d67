#include "tests/fake_cuda/settings.h"

#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <sstream>

namespace fake_cuda {
namespace {

int Number(const std::string& text) {
  int number = 0;
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number);
  if (error != std::errc() || stop != end) Breach("FAKE_CUDA: '" + text + "' is not a number");
  return number;
}

// An entry that is not a valid number ends the list.
std::vector<int> VisibleSlots(int installed) {
  std::vector<int> slots;
  const char* const variable = std::getenv("CUDA_VISIBLE_DEVICES");
  for (int slot = 0; variable == nullptr && slot < installed; ++slot) slots.push_back(slot);
  std::istringstream list(variable != nullptr ? variable : "");
  for (int slot = 0; list >> slot && slot >= 0 && slot < installed; list.ignore())
    slots.push_back(slot);
  return slots;
}

}  // namespace

void Breach(const std::string& what) {
  std::fprintf(stderr, "fake CUDA driver: %s\n", what.c_str());
  std::abort();
}

Settings Settings::FromEnvironment() {
  const std::set<std::string> known = {
      "bitflip",      "hang",        "sticky",         "slow_link",     "unusable",
      "mps",          "no_cublas",   "no_nvrtc",       "old_nvrtc",     "keep_source",
      "bad_cell",     "wrong_math",  "narrow_link",    "ecc",           "row_remap",
      "throttle",     "xid",         "nvlink",         "replays",       "bad_peer",
      "no_peer",      "slow_memory", "fading",         "old_slot",      "lost",
      "busy",         "fabric",      "retired_pages",  "nvlink_errors", "geforce",
      "mig",          "unseen",      "ecc_unreadable", "slow_host",     "one_near_cpu",
      "log_processes"};
  const char* const variable = std::getenv("FAKE_CUDA");
  std::istringstream list(variable != nullptr ? variable : "");
  Settings settings;
  for (std::string item; std::getline(list, item, ',');) {
    const size_t at = item.find('@');
    if (item.starts_with("devices=")) {
      settings.installed = Number(item.substr(item.find('=') + 1));
    } else if (item.starts_with("init=")) {
      settings.init_result = Number(item.substr(item.find('=') + 1));
    } else if (item.starts_with("fail=")) {
      settings.failing_call = Number(item.substr(item.find('=') + 1));
    } else if (item.starts_with("node=")) {
      settings.node = Number(item.substr(item.find('=') + 1));
    } else if (item == "nvml=mismatched") {
      settings.nvml_mismatched = true;
    } else if (item == "nvml=unsupported") {
      settings.nvml_unsupported = true;
    } else if (known.contains(item.substr(0, at))) {
      settings.faults.emplace(item.substr(0, at),
                              at == std::string::npos ? 0 : Number(item.substr(at + 1)));
    } else if (!item.empty()) {
      Breach("FAKE_CUDA: unknown setting '" + item + "'");
    }
  }
  if (const char* const queues = std::getenv("CUDA_DEVICE_MAX_CONNECTIONS"))
    settings.work_queues = Number(queues);
  settings.slots = VisibleSlots(settings.installed);
  std::erase_if(settings.slots, [&](int slot) { return settings.HasInSlot("unseen", slot); });
  settings.devices = static_cast<int>(settings.slots.size());
  return settings;
}

}  // namespace fake_cuda
