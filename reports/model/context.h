#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace xla_dev {

// What runs the work that is measured.
enum class EngineKind : uint8_t {
  kRuntime,  // xla-dev's own runtime and compiler.
  kPlugin,   // A PJRT plug-in.
  kJax,      // The JAX of the user's Python.
};

struct EngineNames {
  EngineKind kind;
  const char* word;    // The value of a case's `runtime` parameter.
  const char* suffix;  // Follows a scenario's name in a heading.
  const char* name;    // How a sentence names the engine.
  const char* flag;    // The flag that selects the engine.
};

inline constexpr auto kEngineNames = std::to_array<EngineNames>({
    {EngineKind::kRuntime, "", "", "xla-dev's own runtime", "--platform"},
    {EngineKind::kPlugin, "pjrt", " on the plug-in", "the plug-in", "--plugin"},
    {EngineKind::kJax, "jax", " on JAX", "JAX", "--python"},
});

inline const EngineNames& NamesOf(EngineKind kind) {
  return kEngineNames[static_cast<size_t>(kind)];
}

inline EngineKind EngineOfWord(std::string_view word) {
  for (const EngineNames& names : kEngineNames) {
    if (names.word == word) return names.kind;
  }
  return EngineKind::kRuntime;
}

inline constexpr int kReportFormat = 1;

// The kinds of report that the readers of files tell apart. Each is the name of its command.
inline constexpr const char* kBenchKind = "bench";
inline constexpr const char* kGateKind = "gate";
inline constexpr const char* kCompareKind = "compare";
inline constexpr const char* kHistoryKind = "history";
inline constexpr const char* kCheckKind = "check";

// How a kind of report is recognised and shown. Each report type has a member kTraits.
struct ReportTraits {
  std::array<std::string_view, 2> kinds;  // The commands that write it.
  // True for one run of benchmarks. A folder of such reports has a trend in every format.
  bool is_run = false;
  bool is_of_one_host = false;    // If true, a trend has a line for each host.
  bool charts_come_last = false;  // If true, a page shows the tables before the charts.
};

// Named values, in the order they are written.
using Fact = std::variant<bool, int64_t, double, std::string>;
using Facts = std::vector<std::pair<std::string, Fact>>;

// These return an empty string or nullopt if no fact has that name.
std::string FactText(const Facts& facts, std::string_view name);
std::optional<double> FactNumber(const Facts& facts, std::string_view name);

// "cuda:0  NVIDIA H100 · 79.6 GiB · PCIe Gen5 x16 · driver 580.65".
std::string DescribeDevice(const std::string& platform, const Facts& device);

// Returns seconds since 1970, or nullopt if the date is in no known form.
std::optional<double> ParseDate(const std::string& date);

// "9dafd68" for a whole hash. Any other name of a commit stays as it is.
std::string ShortCommit(const std::string& commit);

struct CpuCache {
  std::string type;
  int level = 0;
  int64_t size = 0;
  int num_sharing = 0;
};

// What a reader needs in order to trust the numbers.
struct RunContext {
  std::optional<double> Seconds() const { return ParseDate(date); }

  std::string kind;  // The command that wrote the report.
  std::string date;
  std::string host_name;
  std::string commit;  // The commit that was measured, if the user named it.
  std::string executable;
  int num_cpus = 0;
  double mhz_per_cpu = 0;
  bool cpu_scaling_enabled = false;
  std::vector<CpuCache> caches;
  std::vector<double> load_avg;

  std::string version;
  std::string build_type;
  bool optimised = false;
  std::vector<std::string> command;
  Facts host;
  Facts settings;
  std::string platform;
  std::vector<Facts> devices;
  bool complete = false;
  double finished = 0;  // In seconds since 1970. Only `check` records it.
};

// For `xla-dev devices --json`.
std::string RenderDevicesJson(const std::string& platform, const std::vector<Facts>& devices,
                              const std::vector<Facts>& unusable);

}  // namespace xla_dev
