#include "scenarios/bench/tuning.h"

#include <algorithm>
#include <array>

#include "scenarios/bench/shared/queries.h"
#include "xla_dev/base/units.h"

namespace xla_dev::bench {
namespace {

struct KnownFlag {
  std::string_view platform;
  const char* name;
  const char* value;
};

// None of these allows XLA to change a result by more than rounding, as fast maths would.
constexpr auto kKnownFlags = std::to_array<KnownFlag>({
    {"cpu", "xla_cpu_prefer_vector_width", "128"},
    {"cpu", "xla_cpu_prefer_vector_width", "512"},
    {"cpu", "xla_cpu_use_thunk_runtime", "false"},
    {"cpu", "xla_cpu_use_fusion_emitters", "false"},
    {"cpu", "xla_cpu_use_xnnpack", "false"},
    {"cpu", "xla_cpu_experimental_ynn_fusion_type", ""},
    {"cpu", "xla_cpu_enable_concurrency_optimized_scheduler", "false"},
    {"cpu", "xla_cpu_copy_insertion_use_region_analysis", "true"},
    {"cpu", "xla_cpu_multi_thread_eigen", "false"},
    {"cuda", "xla_gpu_enable_triton_gemm", "false"},
    {"cuda", "xla_gpu_enable_cublaslt", "true"},
    {"cuda", "xla_gpu_enable_command_buffer", ""},
    {"cuda", "xla_gpu_graph_min_graph_size", "1"},
    {"cuda", "xla_gpu_enable_latency_hiding_scheduler", "true"},
    {"cuda", "xla_gpu_enable_while_loop_double_buffering", "true"},
    {"", "optimization_level", "O1"},
});

Params FlagsOf(const CaseResult& result) {
  Params flags;
  for (const auto& [name, value] : FlagsAmong(result.params))
    flags.list.push_back(Word(name, value));
  return flags;
}

}  // namespace

std::vector<Params> SettingsWorthTrying(const engine::XlaSurvey& xla,
                                        const DeviceRequest& devices) {
  const std::string& platform = xla.description.platform;
  engine::Surveyor surveyor(xla.engine, devices);
  std::vector<Params> settings;
  for (const KnownFlag& flag : kKnownFlags) {
    const bool applies =
        flag.platform.empty() || flag.platform == (platform == "rocm" ? "cuda" : platform);
    if (applies && surveyor.CheckFlag(flag.name, flag.value).ok())
      settings.push_back({{Word(flag.name, flag.value)}});
  }
  return settings;
}

Shortlist ChooseFinalists(const std::vector<Outcome>& search) {
  Measured sound;
  std::vector<std::string> failed;
  for (const Outcome& outcome : search) {
    for (const CaseResult& one : outcome.cases) {
      if (FlagsOf(one).list.empty()) continue;
      if (one.error) failed.push_back(FlagsOf(one).list.front().name);
      if (!one.error && one.speed) sound.push_back(&one);
    }
  }
  Shortlist shortlist{.summary = fmt::format(
                          "--tune tried {}, and then measured the best again in fresh processes.",
                          FormatCount(sound.size() + failed.size(), "setting"))};
  if (!failed.empty())
    shortlist.summary += " These failed, or gave wrong results: " + NameFirstFew(failed) + ".";
  if (sound.empty()) return shortlist;
  std::ranges::sort(sound, std::greater(),
                    [](const CaseResult* one) { return one->speed->estimate; });
  Params together = shortlist.settings.emplace_back(FlagsOf(*sound.front()));
  for (const CaseResult* one : sound) {
    const Param flag = FlagsOf(*one).list.front();
    if (IsClearlyAbove(*one->speed) && together.Find(flag.name) == nullptr)
      together.list.push_back(flag);
  }
  if (together.list.size() > 1) shortlist.settings.push_back(together);
  return shortlist;
}

}  // namespace xla_dev::bench
