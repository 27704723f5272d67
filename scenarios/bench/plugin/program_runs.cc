#include "scenarios/bench/plugin/program_runs.h"

#include <sys/resource.h>

#include <deque>

#include "scenarios/bench/plugin/checked_program.h"
#include "scenarios/bench/plugin/plugin_scenarios.h"
#include "scenarios/bench/shared/module_findings.h"
#include "scenarios/plugin/small_programs.h"

namespace xla_dev::bench::on_plugin {
namespace {

// The compiler's own start would otherwise count against whichever program came first.
struct StartedCompiler {
  static absl::StatusOr<std::unique_ptr<StartedCompiler>> Create(PluginContext& group) {
    XLA_DEV_RETURN_IF_ERROR(group.client().Compile(plugin::AddOne(1, 1, false)).status());
    return std::make_unique<StartedCompiler>();
  }
};

// Checking and the other cases empty the caches, and one run does not fill a large one again.
constexpr int64_t kRunsToFillCaches = 8;

int64_t PageFaults() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_minflt;
}

class ProgramRuns final : public Workload {
 public:
  ProgramRuns(PluginContext& group, std::unique_ptr<CheckedProgram> checked)
      : client_(group.client()),
        checked_(std::move(checked)),
        program_(*checked_->loaded),
        stepper_(client_, program_.executable()),
        peak_flops_(static_cast<double>(group.memo()[kPeakFlops])),
        peak_bytes_(static_cast<double>(group.memo()[kPeakBytes])) {}

  absl::Status Prepare() {
    for (size_t i = 0; i < program_.results().size(); ++i) {
      XLA_DEV_ASSIGN_OR_RETURN(downloads_.emplace_back(), stepper_.AllocateShards(i));
    }
    return program_.UploadInputs(stepper_);
  }

  Traits traits() const override {
    Params derived{
        {checked_->checked_against,
         Number("devices", Quantity::kCount, program_.executable().devices),
         Number("state_arrays", Quantity::kCount, CountState()),
         Number(kNotFiniteParam, Quantity::kFactor, ShareNotFinite(program_.results()))}};
    if (costs().flops > 0) derived.list.push_back(Number("flops", Quantity::kCount, costs().flops));
    if (peak_flops_ > 0) {
      derived.list.push_back(Number(kPeakFlops, Quantity::kCount, peak_flops_));
      derived.list.push_back(Number(kPeakBytes, Quantity::kCount, peak_bytes_));
    }
    const int64_t runs = 100 * kMillisecond / std::max<Nanos>(program_.first_run_time(), 1);
    return {.fewest_operations = std::clamp<int64_t>(runs, 2, kRunsToFillCaches),
            .derived = derived};
  }

  // State starts afresh in every turn, where its first step is one whose results are known.
  absl::Status TakeTurn(Turn& turn) override {
    if (turn.opens_repetition()) XLA_DEV_RETURN_IF_ERROR(StepUntilMemorySettles());
    if (CountState() > 0) {
      XLA_DEV_RETURN_IF_ERROR(program_.UploadInputs(stepper_, /*only_state=*/true));
      XLA_DEV_RETURN_IF_ERROR(stepper_.Step());
      XLA_DEV_RETURN_IF_ERROR(Verify());
    }
    for (int64_t i = 0; i <= std::min(turn.count(), kRunsToFillCaches) / 3; ++i)
      XLA_DEV_RETURN_IF_ERROR(stepper_.Step());
    XLA_DEV_RETURN_IF_ERROR(turn.MeasureEach([&] { return stepper_.Step(); }));
    NoteRates(turn);
    if (turn.opens_repetition()) XLA_DEV_RETURN_IF_ERROR(NoteQueued(turn));
    return CountState() > 0 ? absl::OkStatus() : Verify();
  }

 private:
  double CountState() const {
    double count = 0;
    for (size_t i = 0; i < program_.signature().parameters.size(); ++i)
      count += stepper_.IsState(i) ? 1 : 0;
    return count;
  }

  // With a loop, XLA's counts are of one iteration, and would give rates that are far too low.
  pjrt::Costs costs() const {
    const pjrt::Costs& all = program_.executable().costs;
    return program_.signature().has_control_flow ? pjrt::Costs{.memory = all.memory} : all;
  }

  absl::Status Verify() {
    std::vector<pjrt::Event> pending;
    for (size_t i = 0; i < downloads_.size(); ++i) {
      for (const Literal& shard : downloads_[i]) std::ranges::fill(shard.bytes(), std::byte{0x5a});
      XLA_DEV_RETURN_IF_ERROR(stepper_.StartDownload(i, downloads_[i], pending));
      XLA_DEV_RETURN_IF_ERROR(AwaitAll(client_, pending));
      XLA_DEV_ASSIGN_OR_RETURN(const Literal result, stepper_.Assemble(i, downloads_[i]));
      XLA_DEV_RETURN_IF_ERROR(program_.CheckRepeated(i, result));
    }
    return absl::OkStatus();
  }

  // For its first dozen steps or so, a program on the CPU makes the heap grow, and pays for each
  // new page. One whose arrays are too large for the heap always does, and that is its steady time.
  absl::Status StepUntilMemorySettles() {
    constexpr int kCalmSteps = 8;
    constexpr int64_t kFewFaults = 16;
    const Nanos deadline = Now() + 250 * kMillisecond;
    for (int calm = 0; calm < kCalmSteps && Now() < deadline;) {
      const int64_t before = PageFaults();
      XLA_DEV_RETURN_IF_ERROR(stepper_.Step());
      calm = PageFaults() - before > kFewFaults ? 0 : calm + 1;
    }
    return absl::OkStatus();
  }

  void NoteRates(Turn& turn) const {
    const auto note = [&](const char* name, double value) {
      if (value > 0 && std::isfinite(value)) turn.Note(name, value);
    };
    const double runs_per_second = 1e9 / turn.OperationTime();
    // The devices of a CPU plug-in share its cores.
    const int devices =
        client_.description().devices.front().runs_on_host ? 1 : program_.executable().devices;
    note(kFlopsNote, costs().flops * runs_per_second);
    note(kTrafficNote, costs().bytes * runs_per_second);
    note(kFlopsShareNote, costs().flops * runs_per_second / (devices * peak_flops_));
    note(kTrafficShareNote, costs().bytes * runs_per_second / (devices * peak_bytes_));
    note(kMemoryNote, static_cast<double>(costs().memory));
    note(kCompileNote, static_cast<double>(program_.executable().compile_time));
    note(kFirstRunNote, static_cast<double>(program_.first_run_time()));
  }

  // As a training loop runs: the next steps are launched while this one works.
  absl::Status NoteQueued(Turn& turn) {
    constexpr size_t kAhead = 2;
    const int64_t steps = std::max<int64_t>(turn.count(), 2 * kAhead);
    std::deque<std::vector<pjrt::Event>> queue;
    const Nanos start = Now();
    for (int64_t launched = 0; launched < steps || !queue.empty(); ++launched) {
      if (launched < steps) {
        XLA_DEV_RETURN_IF_ERROR(stepper_.Enqueue());
        queue.push_back(stepper_.TakeEvents());
        if (queue.size() <= kAhead) continue;
      }
      XLA_DEV_RETURN_IF_ERROR(AwaitAll(client_, queue.front()));
      queue.pop_front();
    }
    turn.Note(kQueuedNote, static_cast<double>(Now() - start) / static_cast<double>(steps));
    return absl::OkStatus();
  }

  pjrt::Client& client_;
  const std::unique_ptr<CheckedProgram> checked_;
  const plugin::LoadedProgram& program_;
  pjrt::Stepper stepper_;
  std::vector<pjrt::Shards> downloads_;  // Kept, so that checking does not disturb the heap.
  const double peak_flops_;
  const double peak_bytes_;
};

// The program as it is, and then with each setting of the flags.
Group PlanSweep(const UserProgram& program, const std::vector<Params>& settings) {
  Group group = PlanProgramGroup(std::vector(settings.size() + 1, &program), 2);
  const Param module = Word("module", program.label);
  group.cases.emplace_back(PlanProgramCase(program, {{module}})).is_baseline = true;
  for (Params setting : settings) {
    setting.list.insert(setting.list.begin(), module);
    if (program.survey.ok()) group.cases.push_back({.params = setting});
  }
  return group;
}

// The programs take turns, so that they can be ranked.
Group PlanRace(const std::vector<const UserProgram*>& programs) {
  Group group = PlanProgramGroup(programs, 2);
  for (const UserProgram* program : programs) {
    group.cases.emplace_back(PlanProgramCase(*program, {{Word("module", program->label)}}))
        .is_baseline = !group.programs.empty() && program == group.programs.front();
  }
  return group;
}

absl::StatusOr<std::vector<Group>> PlanPrograms(const PlanRequest& request) {
  XLA_DEV_ASSIGN_OR_RETURN(const std::vector<Params> settings, request.choices.FlagSettings());
  std::vector<const UserProgram*> all;
  for (const UserProgram& program : request.programs) all.push_back(&program);
  std::vector<Group> groups = {PlanRace(all)};
  const int64_t free = request.device.free_memory;
  if (!settings.empty() || (free > 0 && groups[0].device_bytes + groups[0].host_bytes > free / 2)) {
    groups.clear();
    for (const UserProgram* program : all) groups.push_back(PlanSweep(*program, settings));
  }
  for (Group& group : groups) {
    group.memo = {{kPeakFlops, std::llround(request.peaks.flops_per_second)},
                  {kPeakBytes, std::llround(request.peaks.bytes_per_second)}};
  }
  return groups;
}

absl::StatusOr<std::unique_ptr<Workload>> SetUpProgram(PluginContext& group, const Params& params) {
  XLA_DEV_RETURN_IF_ERROR(group.Shared<StartedCompiler>().status());
  XLA_DEV_ASSIGN_OR_RETURN(auto checked, CheckedProgram::Create(group, params));
  auto runs = std::make_unique<ProgramRuns>(group, std::move(checked));
  XLA_DEV_RETURN_IF_ERROR(runs->Prepare());
  return runs;
}

}  // namespace

Scenario HloScenario() {
  return {
      .name = "hlo",
      .question = "How long does your program take to compile and to run?",
      .axes = {ModuleAxis(), FlagAxis()},
      .table = {.params = {"module"},
                .figures = {{"queued", kQueuedNote, Quantity::kTime},
                            {"arithmetic", kFlopsNote, Quantity::kFlopRate},
                            {"memory", kMemoryNote, Quantity::kBytes},
                            {"compile", kCompileNote, Quantity::kTime},
                            {"first run", kFirstRunNote, Quantity::kTime}},
                .speed_header = "speed against the first",
                .caption = "A run is a launch and the wait for it, with the inputs on the device. "
                           "Queued is a step's time when two more are launched ahead. Bytes, "
                           "arithmetic and memory are as XLA counts them."},
      .plan = PlanPrograms,
      .set_up_on_plugin = SetUpProgram,
      .conclude = ConcludePrograms,
      .modules = Scenario::Modules::kNeeded,
  };
}

}  // namespace xla_dev::bench::on_plugin
