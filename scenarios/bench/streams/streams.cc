#include "scenarios/bench/streams/streams.h"

#include <cmath>

#include "scenarios/bench/catalog.h"
#include "scenarios/worker/environment.h"
#include "xla_dev/base/units.h"

namespace xla_dev::bench {
namespace {

using streams::PipelineStage;
using streams::StageTimer;

// What both modes use: the same memory and the same arithmetic.
struct CalibratedStep {
  static absl::StatusOr<std::unique_ptr<CalibratedStep>> Create(RuntimeTestbed& group,
                                                                const Params& params,
                                                                XlaDevice* device) {
    auto step = std::make_unique<CalibratedStep>();
    XLA_DEV_ASSIGN_OR_RETURN(
        step->slots, AllocateSlots(*device, params.integer("upload"), params.integer("download"),
                                   streams::ChunksInFlight(params)));
    XLA_DEV_ASSIGN_OR_RETURN(step->bare_stream, group.BorrowStream());
    const StageTimer timer = step->timer();
    for (const PipelineStage stage : {PipelineStage::kUpload, PipelineStage::kCompute}) {
      // An untimed first pass touches the memory.
      XLA_DEV_RETURN_IF_ERROR(timer.Time(stage, std::ssize(step->slots), 0).status());
    }
    // Every process must do the work that the first one chose.
    Calibration& calibration = group.calibration();
    if (calibration.empty()) {
      XLA_DEV_ASSIGN_OR_RETURN(calibration, Calibrate(timer, params));
    }
    step->compute = calibration.at("compute");
    step->multiply_adds = calibration.at("multiply_adds");
    return step;
  }

  static absl::StatusOr<Calibration> Calibrate(const StageTimer& timer, const Params& params) {
    auto compute = static_cast<double>(params.integer("compute"));
    std::optional<int64_t> work = FindSharedWork(params.Name("streams"));
    if (params.Find("multiply_adds") != nullptr) {
      work = params.integer("multiply_adds");
      XLA_DEV_ASSIGN_OR_RETURN(compute, timer.Typical(PipelineStage::kCompute, *work));
    } else if (const Param* const ratio = params.Find("compute_ratio")) {
      XLA_DEV_ASSIGN_OR_RETURN(const double upload, timer.Typical(PipelineStage::kUpload));
      compute = ratio->number * upload;
    }
    if (!work) {
      XLA_DEV_ASSIGN_OR_RETURN(work, timer.Calibrate(compute));
    }
    return Calibration{{"compute", std::llround(compute)}, {"multiply_adds", *work}};
  }

  StageTimer timer() const { return {*bare_stream, slots}; }

  Slots slots;
  StreamPool::Lease bare_stream;
  Nanos compute = 0;
  uint64_t multiply_adds = 0;
};

class Streams final : public Workload {
 public:
  Streams(std::unique_ptr<XlaDevice> device, const CalibratedStep& step, Nanos loader_time)
      : device_(std::move(device)), step_(step), loader_time_(loader_time) {}

  Traits traits() const override {
    const Slot& slot = step_.slots[0];
    return streams::PipelineTraits(
        std::ssize(slot.host_input.bytes()) + std::ssize(slot.host_output.bytes()),
        std::ssize(step_.slots),
        {{Number("compute", Quantity::kTime, static_cast<double>(step_.compute)),
          Number("multiply_adds", Quantity::kCount, static_cast<double>(step_.multiply_adds))}});
  }

  absl::Status TakeTurn(Turn& turn) override {
    MixStep step(step_.slots, step_.multiply_adds, turn.pattern());
    return streams::MeasureTurn(turn, *device_, step, loader_time_,
                                [this](PipelineStage stage, int64_t chunks) {
                                  return step_.timer().Time(stage, chunks, step_.multiply_adds);
                                });
  }

 private:
  const std::unique_ptr<XlaDevice> device_;
  const CalibratedStep& step_;
  const Nanos loader_time_;
};

// How much the user has said to compute, or else the default ratios.
absl::StatusOr<std::vector<Param>> PlanAmounts(const PlanRequest& request) {
  const Choices& choices = request.choices;
  std::vector<std::string> ways = {"compute", "compute_ratio", "multiply_adds"};
  std::erase_if(ways, [&](const std::string& axis) { return !choices.IsSet(axis); });
  if (ways.size() > 1)
    return InvalidArgument("set either {} or {}, not both: each decides the kernel's length",
                           ways[0], ways[1]);
  if (!ways.empty()) return choices.Numbers(ways[0], {});
  // On the host, merely reading and writing a chunk takes as long as uploading it.
  std::vector<double> ratios = {0.25, 1, 4};
  if (request.device.runs_on_host) ratios = {1, 4};
  if (request.quick) ratios = {1};
  return choices.Numbers("compute_ratio", ratios);
}

// Pairs of upload and download. A size that is not set follows the other.
std::vector<std::pair<double, double>> PlanSizes(const PlanRequest& request) {
  const Choices& choices = request.choices;
  std::vector<double> defaults = {4 * kKiB, 64 * kKiB, 256 * kKiB, 1 * kMiB, 4 * kMiB};
  // On the host, 4 MiB is past the caches already, and a larger size would only take longer.
  if (!request.device.runs_on_host) defaults.push_back(16 * kMiB);
  if (request.quick) defaults = {64 * kKiB, 4 * kMiB};
  std::vector<std::pair<double, double>> sizes;
  const bool downloads_lead = choices.IsSet("download") && !choices.IsSet("upload");
  for (const Param& lead : choices.Numbers(downloads_lead ? "download" : "upload", defaults)) {
    const std::vector<Param> downloads =
        downloads_lead ? std::vector{lead} : choices.Numbers("download", {lead.number});
    for (const Param& download : downloads) sizes.emplace_back(lead.number, download.number);
  }
  return sizes;
}

absl::StatusOr<std::vector<Group>> PlanMixCases(const PlanRequest& request, int64_t in_flight) {
  for (const char* axis : {"resident", "donated"}) {
    if (request.choices.IsSet(axis))
      return InvalidArgument("the axis {} needs --program or --hlo", axis);
  }
  XLA_DEV_ASSIGN_OR_RETURN(const auto amounts, PlanAmounts(request));
  std::vector<Group> groups;
  for (const Param& amount : amounts) {
    for (const auto& [upload, download] : PlanSizes(request)) {
      const int64_t bytes = in_flight * static_cast<int64_t>(upload + download);
      constexpr int64_t kKernelsPerTurn = 16;
      Group group{
          .device_bytes = bytes,
          .host_bytes = bytes + static_cast<int64_t>(download),
          .user_chose_size = request.choices.IsSet("upload") || request.choices.IsSet("download"),
          .long_turn = kKernelsPerTurn * Params{{amount}}.integer("compute")};
      for (const Param& mode : request.choices.Words("mode", {"single", "multi"})) {
        const Params params{{mode, Number("upload", Quantity::kBytes, upload),
                             Number("download", Quantity::kBytes, download), amount}};
        group.cases.push_back({.params = params, .is_baseline = mode.word == "single"});
      }
      groups.push_back(std::move(group));
    }
    groups.back().shows_timeline = true;
  }
  return groups;
}

absl::StatusOr<std::vector<Group>> PlanStreams(const PlanRequest& request) {
  const Choices& choices = request.choices;
  const auto plan = request.programs.empty() ? PlanMixCases : streams::PlanModuleCases;
  std::vector<Group> all;
  for (const Param& loader : choices.Numbers("loader", {0})) {
    for (const Param& in_flight : choices.Numbers("in_flight", {kChunksInFlight})) {
      XLA_DEV_ASSIGN_OR_RETURN(std::vector<Group> groups, plan(request, in_flight.integer()));
      for (Group& group : groups) {
        group.long_turn = (group.long_turn / kChunksInFlight + 4 * loader.integer()) *
                          std::max<int64_t>(in_flight.integer(), kChunksInFlight);
        for (Case& one : group.cases) {
          for (const Param& param : {loader, in_flight}) {
            if (choices.IsSet(param.name)) one.params.list.push_back(param);
          }
        }
        all.push_back(std::move(group));
      }
    }
  }
  return all;
}

absl::StatusOr<std::unique_ptr<Workload>> SetUpStreams(RuntimeTestbed& group,
                                                       const Params& params) {
  const StreamMode mode = params.word("mode") == "multi" ? StreamMode::kMulti : StreamMode::kSingle;
  XLA_DEV_ASSIGN_OR_RETURN(std::unique_ptr<XlaDevice> device,
                           XlaDevice::Create(group.backend(), {.stream_mode = mode}));
  if (params.Find("module") != nullptr)
    return streams::SetUpModule(group, params, std::move(device));
  XLA_DEV_ASSIGN_OR_RETURN(const CalibratedStep* step,
                           group.Shared(CalibratedStep::Create, group, params, device.get()));
  return std::make_unique<Streams>(std::move(device), *step, streams::LoaderTime(params));
}

}  // namespace

std::vector<Axis> streams::Axes() {
  const auto size = [](const char* name, const char* help) {
    return Axis{
        .name = name, .help = help, .quantity = Quantity::kBytes, .min = 4, .multiple_of = 4};
  };
  return {{.name = "mode",
           .help = "one stream for everything, or one for each stage",
           .words = {"single", "multi"}},
          size("upload", "what one step uploads"),
          size("download", "what one step downloads; by default as much as it uploads"),
          {.name = "compute",
           .help = "how long one step's kernel is calibrated to take",
           .quantity = Quantity::kTime,
           .max = 60.0 * kSecond},
          {.name = "compute_ratio",
           .help = "the same, as a multiple of the upload's time",
           .quantity = Quantity::kFactor,
           .max = 1000},
          {.name = "multiply_adds",
           .help = "fixes the kernel's arithmetic, in place of calibrating it",
           .quantity = Quantity::kCount},
          ModuleAxis(),
          {.name = "resident",
           .help = "how many of the module's first inputs stay on the device, as weights do",
           .quantity = Quantity::kCount},
          {.name = "donated",
           .help = "whether the state that the module donates stays on the device",
           .words = {"stay", "move"}},
          {.name = "loader",
           .help = "how long the host works on each chunk before its upload",
           .quantity = Quantity::kTime,
           .max = 60.0 * kSecond},
          {.name = "in_flight",
           .help = "how many chunks may be on their way at once; by default 3",
           .quantity = Quantity::kCount,
           .min = 1,
           .max = 64}};
}

Scenario StreamsScenario() {
  return {
      .name = "streams",
      .question = "Do several streams pay in an upload → kernel → download pipeline?",
      .axes = streams::Axes(),
      .table = {.params = {"loader", "in_flight", "module", "resident", "donated", "compute_ratio",
                           "compute", "multiply_adds", "upload", "download", "mode"},
                .figures = {{"upload", streams::kUploadNote, Quantity::kTime},
                            {"kernel", streams::kComputeNote, Quantity::kTime},
                            {"download", streams::kDownloadNote, Quantity::kTime},
                            {"of ideal", streams::kIdealNote, Quantity::kShare}},
                .speed_header = "against single",
                .caption =
                    "The time is from one chunk to the next, and the latencies are one chunk's. "
                    "Each stage is also timed alone, and the slowest stage sets the ideal."},
      .plan = PlanStreams,
      .set_up = SetUpStreams,
      .conclude = streams::Conclude,
      .modules = Scenario::Modules::kUsed,
  };
}

}  // namespace xla_dev::bench
