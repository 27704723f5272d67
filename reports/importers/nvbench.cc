#include <array>
#include <map>

#include <nlohmann/json.hpp>

#include "reports/importers/importer.h"
#include "xla_dev/base/clock.h"
#include "xla_dev/base/text.h"

namespace xla_dev {
namespace {

struct NvbenchFigure {
  const char* tag;
  const char* name;
  double scale;
};

// The first tag that a state has supplies each figure. Means are used, because older versions have
// no medians.
constexpr auto kNvbenchFigures = std::to_array<NvbenchFigure>({
    {"nv/cold/time/gpu/mean", "real_time", kSecond},
    {"nv/cpu_only/time/cpu/mean", "real_time", kSecond},
    {"nv/batch/time/gpu/mean", "real_time", kSecond},
    {"nv/batch/time/gpu/mean", "batch_time_ns", kSecond},
    {"nv/cold/time/cpu/mean", "host_time_ns", kSecond},
    {"nv/cold/bw/global/bytes_per_second", "bytes_per_second", 1},
    {"nv/cpu_only/bw/global/bytes_per_second", "bytes_per_second", 1},
    {"nv/cold/bw/item_rate", "items_per_second", 1},
    {"nv/cpu_only/bw/item_rate", "items_per_second", 1},
});

// A state is a benchmark at one value of each axis, on one device.
Sample SampleOfState(const ForeignJson& state) {
  // NVBench stores an error as a skip.
  const std::string skip_reason = TextAt(state, "skip_reason");
  if (skip_reason.starts_with("Unexpected error")) return {Sample::State::kFailed, skip_reason};
  if (!skip_reason.empty()) return {Sample::State::kSkipped, skip_reason};

  std::map<std::string, double> by_tag;
  for (const ForeignJson& summary : ListAt(state, "summaries")) {
    for (const ForeignJson& datum : ListAt(summary, "data")) {
      if (TextAt(datum, "name") == "value")
        by_tag[TextAt(summary, "tag")] = ToNumber(TextAt(datum, "value"));
    }
  }
  Sample sample;
  for (const NvbenchFigure& figure : kNvbenchFigures) {
    const auto found = by_tag.find(figure.tag);
    if (found != by_tag.end() && sample.Find(figure.name) == nullptr)
      sample.figures.push_back({figure.name, {found->second * figure.scale}});
  }
  return sample;
}

}  // namespace

// git_sha is not read, because it is the commit of NVBench and not of the benchmarks.
StoredRun ImportNvbench(const ForeignJson& file) {
  std::vector<std::string> devices;
  for (const ForeignJson& device : ListAt(file, "devices"))
    devices.push_back(TextAt(device, "name"));
  StoredRun run{.machine = {{kDeviceFact, Join(devices, ", ")}}};
  for (const ForeignJson& benchmark : ListAt(file, "benchmarks")) {
    for (const ForeignJson& state : ListAt(benchmark, "states")) {
      const std::string axes = TextAt(state, "name");
      run.samples.emplace_back(
          BenchmarkId{TextAt(benchmark, "name") + (axes.empty() ? "" : "/" + axes)},
          SampleOfState(state));
    }
  }
  return run;
}

}  // namespace xla_dev
