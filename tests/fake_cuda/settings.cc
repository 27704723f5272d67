#include "tests/fake_cuda/settings.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <sstream>

namespace fake_cuda {
namespace {

bool IsFault(const std::string& name) {
  constexpr std::string_view kFaults =
      " bad_cell bad_peer bad_tensor bitflip busy c2c ecc ecc_unreadable fabric fading "
      "flags_unreadable geforce hang keep_source log_nccl log_processes lost low_power mig mps "
      "narrow_link nccl_corrupt nccl_glitch nccl_hang nccl_setup nccl_setup_cuda needs_reset "
      "no_cublas no_fp8 no_nccl no_nvrtc no_peer not_root nvlink nvlink_errors nvlink_mended "
      "nvlink_unmended nvml_hang old_driver old_nvrtc old_slot one_near_cpu power_by_load "
      "replays retired_pages row_remap slow_host slow_link slow_memory slow_nccl slow_peer "
      "slow_tensor sticky tensor_glitch throttle unseen unusable wrong_math xid ";
  return name.find(' ') == name.npos && kFaults.find(" " + name + " ") != kFaults.npos;
}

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

// The capture's cards, repeated where more are asked for. Without one, the invented card.
std::vector<Card> MakeCards(const std::vector<Card>& captured, int count, int node) {
  std::vector<Card> cards;
  for (int slot = 0; slot < count; ++slot) {
    Card card = captured.empty() ? Card() : captured[slot % captured.size()];
    const bool is_new = slot >= std::ssize(captured);
    if (is_new) card.pci_domain = Card().pci_domain;
    if (is_new) card.pci_bus = Card().pci_bus + slot;
    if (is_new || node != 0 || std::ranges::count(cards, card.uuid, &Card::uuid) > 0 ||
        card.uuid.size() != 40) {
      std::array<char, 64> text{};
      std::snprintf(text.data(), text.size(), "GPU-%08x-f4f5-f6f7-f8f9-fafbfcfdfe%02x",
                    0xf0f1f2f3 + node, slot);
      card.uuid = text.data();
      std::snprintf(text.data(), text.size(), "FAKE%04d", 100 * node + slot);
      card.serial = text.data();
    }
    cards.push_back(card);
  }
  return cards;
}

}  // namespace

void Breach(const std::string& what) {
  std::fprintf(stderr, "fake CUDA driver: %s\n", what.c_str());
  std::abort();
}

Settings Settings::FromEnvironment() {
  const char* const variable = std::getenv("FAKE_CUDA");
  std::istringstream list(variable != nullptr ? variable : "");
  Settings settings;
  std::optional<int> installed;
  std::optional<std::string> driver;
  Capture capture{settings.driver};
  for (std::string item; std::getline(list, item, ',');) {
    const size_t at = item.find('@');
    if (item.starts_with("devices=")) {
      installed = Number(item.substr(item.find('=') + 1));
    } else if (item.starts_with("capture=")) {
      capture = Capture::Read(item.substr(item.find('=') + 1));
    } else if (item.starts_with("xid=")) {
      settings.xid = Number(item.substr(item.find('=') + 1));
    } else if (item.starts_with("init=")) {
      settings.init_result = Number(item.substr(item.find('=') + 1));
    } else if (item.starts_with("fail=")) {
      settings.failing_call = Number(item.substr(item.find('=') + 1));
    } else if (item.starts_with("node=")) {
      settings.node = Number(item.substr(item.find('=') + 1));
    } else if (item.starts_with("driver=")) {
      driver = item.substr(item.find('=') + 1);
    } else if (item.starts_with("cuda=")) {
      settings.cuda_version = Number(item.substr(item.find('=') + 1));
    } else if (item == "idle") {
      settings.idle = true;
    } else if (item == "rack") {
      settings.rack = true;
    } else if (item == "nvml=mismatched") {
      settings.nvml_mismatched = true;
    } else if (item == "nvml=unsupported") {
      settings.nvml_unsupported = true;
    } else if (IsFault(item.substr(0, at))) {
      settings.faults.emplace(item.substr(0, at),
                              at == std::string::npos ? 0 : Number(item.substr(at + 1)));
    } else if (!item.empty()) {
      Breach("FAKE_CUDA: unknown setting '" + item + "'");
    }
  }
  if (const char* const queues = std::getenv("CUDA_DEVICE_MAX_CONNECTIONS"))
    settings.work_queues = Number(queues);
  const int count = installed.value_or(std::max<int>(capture.cards.size(), 1));
  settings.driver = driver.value_or(capture.driver);
  settings.cards = MakeCards(capture.cards, count, settings.node);
  for (const auto& [fault, slot] : settings.faults) {
    if (slot < 0 || slot >= count) continue;
    AddFault(fault, settings.cards[slot]);
    settings.cards[slot].recorded = {};  // Raw answers would hide the fault.
  }
  settings.slots = VisibleSlots(count);
  std::erase_if(settings.slots, [&](int slot) { return settings.HasInSlot("unseen", slot); });
  settings.devices = static_cast<int>(settings.slots.size());
  return settings;
}

}  // namespace fake_cuda
