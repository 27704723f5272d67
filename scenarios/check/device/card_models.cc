#include "scenarios/check/device/card_models.h"

#include <algorithm>
#include <array>

#include <re2/re2.h>

namespace xla_dev::check {

// docs/reference/checks.md gives the sources. The first match counts.
const CardModel& ModelOf(const std::string& name) {
  static constexpr auto kModels = std::to_array<CardModel>({
      {.pattern = R"(\b(T4|A10G|L40S)\b)", .narrow_link_width = 8},
      {.pattern = R"(\bA100-SXM)",
       .is_on_board = true,
       .nvlinks = 12,
       .host_floor = 21e9,
       .host_floor_generation = 4,
       .all_reduce_floor = 228e9,
       .bf16_rate = 312e12,
       .multiprocessors = 108},
      {.pattern = R"(\bA100\b)", .nvlinks = 12, .host_floor = 21e9, .host_floor_generation = 4},
      {.pattern = R"(\b[AH]800.*(NVL|PCI))", .nvlinks = 8},
      {.pattern = R"(\b(A800-SXM|H800\b))", .is_on_board = true, .nvlinks = 8},
      {.pattern = R"(\bH100.*(NVL|PCI))",
       .nvlinks = 12,
       .host_floor = 48e9,
       .host_floor_generation = 5},
      {.pattern = R"(\bH200 NVL)", .host_floor = 48e9, .host_floor_generation = 5},
      {.pattern = R"(\bH100\b)",
       .is_on_board = true,
       .nvlinks = 18,
       .host_floor = 48e9,
       .host_floor_generation = 5,
       .all_reduce_floor = 460e9,
       .bf16_rate = 989e12,
       .multiprocessors = 132},
      {.pattern = R"(\bH200\b)",
       .is_on_board = true,
       .nvlinks = 18,
       .host_floor = 48e9,
       .host_floor_generation = 5,
       .all_reduce_floor = 431e9,
       .bf16_rate = 989e12,
       .multiprocessors = 132},
      {.pattern = R"(\bH20\b)", .is_on_board = true, .memory_share = 0.34},
      {.pattern = R"(\bG?B[23]00\b)",
       .is_on_board = true,
       .nvlinks = 18,
       .bf16_rate = 2250e12,
       .multiprocessors = 148},
      {.pattern = "SXM", .is_on_board = true},
      {.pattern = "GeForce|RTX|Quadro|TITAN", .ships_without_ecc = true},
      {.pattern = ""},
  });
  return *std::ranges::find_if(
      kModels, [&](const CardModel& model) { return RE2::PartialMatch(name, model.pattern); });
}

}  // namespace xla_dev::check
