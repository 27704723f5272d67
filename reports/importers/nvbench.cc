#include <array>
#include <cmath>
#include <map>
#include <utility>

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

// Of the tags for one name, the first that a state has is taken. Means, because older versions
// have no medians.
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

// Its git_sha is not read: that is the commit of NVBench, not of the benchmarks.
class NvbenchImporter final : public Importer {
 public:
  using Importer::Importer;

 private:
  // A benchmark at one value of each axis, on one device.
  struct State {
    std::string name;
    std::string skip_reason;
    std::map<std::string, double> values;  // By tag.
  };

  void Read(std::string_view path, const Scalar& value) override {
    constexpr std::string_view kStates = "/benchmarks/*/states/*/";
    if (path == "/devices/*/name") {
      std::string& devices = run().machine[kDeviceFact];
      devices += (devices.empty() ? "" : ", ") + TextIn(value);
    }
    if (path == "/benchmarks/*/name") benchmark_ = TextIn(value);
    if (!path.starts_with(kStates)) return;
    const std::string_view key = path.substr(kStates.size());
    if (key == "name") state_.name = TextIn(value);
    if (key == "skip_reason") state_.skip_reason = TextIn(value);
    if (key == "summaries/*/tag") tag_ = TextIn(value);
    if (key == "summaries/*/data/*/name") datum_.first = TextIn(value);
    if (key == "summaries/*/data/*/value") datum_.second = ToNumber(TextIn(value));
  }

  absl::Status End(std::string_view path) override {
    if (path.ends_with("/summaries/*/data/*") && datum_.first == "value") value_ = datum_.second;
    if (path.ends_with("/summaries/*")) state_.values[tag_] = std::exchange(value_, NAN);
    if (path == "/benchmarks/*/states/*") states_.push_back(std::exchange(state_, {}));
    if (path != "/benchmarks/*") return absl::OkStatus();
    for (const State& state : std::exchange(states_, {})) {
      XLA_DEV_RETURN_IF_ERROR(
          Add(state.name.empty() ? benchmark_ : benchmark_ + "/" + state.name, SampleOf(state)));
    }
    return absl::OkStatus();
  }

  static Sample SampleOf(const State& state) {
    // NVBench stores an error as a skip.
    if (state.skip_reason.starts_with("Unexpected error"))
      return {Sample::State::kFailed, state.skip_reason};
    if (!state.skip_reason.empty()) return {Sample::State::kSkipped, state.skip_reason};
    Sample sample;
    for (const NvbenchFigure& figure : kNvbenchFigures) {
      const auto found = state.values.find(figure.tag);
      if (found != state.values.end() && sample.Find(figure.name) == nullptr)
        sample.figures.push_back({figure.name, {found->second * figure.scale}});
    }
    return sample;
  }

  std::string benchmark_;
  std::vector<State> states_;
  State state_;
  std::string tag_;
  double value_ = NAN;
  std::pair<std::string, double> datum_;
};

}  // namespace

absl::StatusOr<StoredRun> ImportNvbench(const FoundReport& report) {
  return NvbenchImporter(report).Import();
}

}  // namespace xla_dev
