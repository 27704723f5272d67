#include "scenarios/bench/xla/program_runs.h"

#include <absl/strings/str_join.h>

#include "scenarios/bench/shared/queries.h"
#include "scenarios/bench/xla/steady_heap.h"

namespace xla_dev::bench::on_xla {
namespace {

// Checking and the other cases empty the caches, and one run does not fill a large one again.
constexpr int64_t kRunsToFillCaches = 8;

// One compilation of the user's program, after its first run.
struct Compilation {
  pjrt::Executable executable;
  Nanos first_run_time = 0;
  Params derived;
  // The Fingerprint of each result, unless this is the program's default compilation. Keeping the
  // results themselves would make a sweep's memory grow with its settings.
  std::vector<int64_t> results;
};

absl::StatusOr<Compilation> CompileVariant(CheckedProgram& program, const Params& params,
                                           Calibration& calibration) {
  engine::LoadedProgram& loaded = *program.loaded;
  const bool donates = params.word("donate") == "yes";
  Compilation made;
  XLA_DEV_ASSIGN_OR_RETURN(
      made.executable, donates ? loaded.CompileDonating() : loaded.CompileWith(FlagsAmong(params)));
  XLA_DEV_ASSIGN_OR_RETURN(const auto first, loaded.TakeFirstStep(made.executable));
  made.first_run_time = first.time;
  bool is_same = true;
  XLA_DEV_RETURN_IF_ERROR(first.stepper->ForEachResult([&](size_t i, const Literal& result) {
    made.results.push_back(Fingerprint({&result, 1}));
    is_same &= std::ranges::equal(result.bytes(), loaded.results()[i].bytes());
    return absl::OkStatus();
  }));

  const std::string key =
      fmt::format("{:x}", std::hash<std::string>()(absl::StrJoin(made.results, " ")));
  std::optional<engine::ResultCheck> check =
      is_same ? program.survey.check : LoadCheck(key, calibration);
  if (!check) {
    XLA_DEV_ASSIGN_OR_RETURN(const std::vector<Literal> results, first.stepper->Download());
    XLA_DEV_RETURN_IF_ERROR(first.stepper->Release());
    XLA_DEV_ASSIGN_OR_RETURN(check, loaded.Check(results));
    SaveCheck(*check, key, calibration);
  }
  made.derived = CheckParams(*check, kDefaultFlags);
  if (donates) made.derived.list.push_back(Word(kDonatedParam, program.survey.updated_inputs));
  return made;
}

class ProgramRuns final : public Workload {
 public:
  ProgramRuns(XlaTestbed& group, const CheckedProgram& program, Compilation compilation)
      : program_(*program.loaded),
        survey_(program.survey),
        compilation_(std::move(compilation)),
        spare_steps_(SpareSteps(survey_)),
        peak_flops_(static_cast<double>(group.calibration()[kPeakFlops])),
        peak_bytes_(static_cast<double>(group.calibration()[kPeakBytes])) {}

  absl::Status Prepare() {
    XLA_DEV_ASSIGN_OR_RETURN(stepper_, program_.NewStepper(executable()));
    for (size_t i = 0; i < executable().signature.uses.size(); ++i) {
      const pjrt::ParameterUse& use = executable().signature.uses[i];
      state_arrays_ += stepper_->IsState(i) ? 1 : 0;
      restarts_each_step_ |= use.is_donated && (use.decides_work || !stepper_->IsState(i));
    }
    return absl::OkStatus();
  }

  Traits traits() const override {
    Params derived = compilation_.derived.With(
        {Number("devices", Quantity::kCount, executable().devices),
         Number("state_arrays", Quantity::kCount, state_arrays_),
         Number(kNotFiniteParam, Quantity::kFactor, survey_.share_not_finite)});
    if (state_arrays_ > 0)
      derived.list.push_back(Word(kStateParam, restarts_each_step_ ? "restarted" : "carried"));
    if (costs().flops > 0) derived.list.push_back(Number("flops", Quantity::kCount, costs().flops));
    if (peak_flops_ > 0) {
      derived.list.push_back(Number(kPeakFlops, Quantity::kCount, peak_flops_));
      derived.list.push_back(Number(kPeakBytes, Quantity::kCount, peak_bytes_));
    }
    return {.fewest_operations =
                std::clamp<int64_t>(spare_steps_, is_long() ? 1 : 2, kRunsToFillCaches),
            .derived = derived,
            .needs_warm_up = spare_steps_ > kRunsToFillCaches};
  }

  absl::Status TakeTurn(Turn& turn) override {
    XLA_DEV_RETURN_IF_ERROR(restarts_each_step_ || (is_long() && state_arrays_ > 0)
                                ? TimeFirstSteps(turn)
                                : TimeLoop(turn));
    NoteRates(turn);
    if (turn.opens_repetition() && !restarts_each_step_ && !is_long())
      XLA_DEV_RETURN_IF_ERROR(NoteQueued(turn));
    return stepper_->Release();  // Other cases need the memory.
  }

 private:
  const pjrt::Executable& executable() const { return compilation_.executable; }
  // A long step gets no warming up but its first run.
  bool is_long() const { return survey_.step_time > 500 * kMillisecond; }

  // Gives only the counts that XLA gets right, since the others would give rates that are far off.
  pjrt::Costs costs() const {
    pjrt::Costs costs = executable().costs;
    if (executable().signature.has_uncounted_work) return {.memory = costs.memory};
    if (static_cast<double>(executable().signature.table_bytes) > costs.bytes / 10) costs.bytes = 0;
    return costs;
  }

  // Times steps as a script's loop runs them, with each step's state passed on to the next. The
  // state starts afresh in every turn, because only the first step's results are known.
  absl::Status TimeLoop(Turn& turn) {
    XLA_DEV_RETURN_IF_ERROR(program_.Restart(*stepper_));
    if (state_arrays_ > 0) {
      XLA_DEV_RETURN_IF_ERROR(stepper_->Step());
      XLA_DEV_RETURN_IF_ERROR(Verify());
    }
    const auto step = [&] { return stepper_->Step(); };
    const auto measure = [&] { return turn.MeasureEach(step); };
    const int64_t calm = turn.opens_repetition()
                             ? kRunsToFillCaches
                             : std::min(turn.count(), kRunsToFillCaches) / 3 + 1;
    const int64_t most = turn.opens_repetition() ? std::clamp<int64_t>(spare_steps_, 1, 32) : calm;
    if (!is_long()) XLA_DEV_RETURN_IF_ERROR(SteadyHeap::Settle(step, calm, most));
    XLA_DEV_RETURN_IF_ERROR(spare_steps_ > kRunsToFillCaches ? heap_.Measure(turn, measure)
                                                             : measure());
    return state_arrays_ > 0 ? absl::OkStatus() : Verify();
  }

  // Every step gets the inputs anew, so each does the first one's work: a solver that has converged
  // would have nothing left to do.
  absl::Status TimeFirstSteps(Turn& turn) {
    const auto restart = [&] { return program_.Restart(*stepper_); };
    for (int64_t i = 0; i < std::min<int64_t>(spare_steps_, 2); ++i) {
      XLA_DEV_RETURN_IF_ERROR(restart());
      XLA_DEV_RETURN_IF_ERROR(stepper_->Step());
    }
    XLA_DEV_RETURN_IF_ERROR(turn.MeasurePrepared(restart, [&] { return stepper_->Step(); }));
    return Verify();
  }

  absl::Status Verify() {
    return stepper_->ForEachResult([&](size_t i, const Literal& result) {
      const bool is_as_before =
          !compilation_.results.empty() && compilation_.results[i] == Fingerprint({&result, 1});
      return is_as_before ? absl::OkStatus() : program_.CheckRepeated(i, result);
    });
  }

  void NoteRates(Turn& turn) const {
    const auto note = [&](const char* name, double value) {
      if (value > 0 && std::isfinite(value)) turn.Note(name, value);
    };
    const double runs_per_second = 1e9 / turn.OperationTime();
    // The devices of a CPU share its cores.
    const int devices =
        program_.xla().description().devices.front().runs_on_host ? 1 : executable().devices;
    note(kFlopsNote, costs().flops * runs_per_second);
    note(kTrafficNote, costs().bytes * runs_per_second);
    note(kFlopsShareNote, costs().flops * runs_per_second / (devices * peak_flops_));
    note(kTrafficShareNote, costs().bytes * runs_per_second / (devices * peak_bytes_));
    note(kFlopsFigure, costs().flops);
    note(kMemoryNote, static_cast<double>(costs().memory));
    note(kCompileNote, static_cast<double>(executable().compile_time));
    note(kFirstRunNote, static_cast<double>(compilation_.first_run_time));
  }

  // Times steps as a training loop runs them: the next steps are launched while this one works.
  absl::Status NoteQueued(Turn& turn) {
    constexpr int64_t kAhead = 2;
    const int64_t steps = std::max(turn.count(), std::min(spare_steps_, 2 * kAhead));
    std::array<std::unique_ptr<pjrt::Stepper::Reader>, kAhead + 1> queue;
    for (auto& reader : queue) {
      XLA_DEV_ASSIGN_OR_RETURN(reader, stepper_->NewReader({}));
    }
    const Nanos start = Now();
    for (int64_t step = 0; step < steps + kAhead; ++step) {
      if (step < steps) {
        XLA_DEV_RETURN_IF_ERROR(stepper_->Enqueue());
        XLA_DEV_RETURN_IF_ERROR(queue[step % queue.size()]->Start());
      }
      if (step >= kAhead) XLA_DEV_RETURN_IF_ERROR(queue[(step - kAhead) % queue.size()]->Await());
    }
    turn.Note(kQueuedNote, static_cast<double>(Now() - start) / static_cast<double>(steps));
    return absl::OkStatus();
  }

  const engine::LoadedProgram& program_;
  const engine::ProgramSurvey& survey_;
  const Compilation compilation_;
  const int64_t spare_steps_;
  const double peak_flops_;
  const double peak_bytes_;
  std::unique_ptr<pjrt::Stepper> stepper_;
  SteadyHeap heap_;
  int state_arrays_ = 0;
  bool restarts_each_step_ = false;
};

}  // namespace

Group PlanProgramGroup(std::vector<const UserProgram*> programs, int64_t results) {
  std::erase_if(programs, [](const UserProgram* program) { return !program->failure.empty(); });
  Group group{.user_chose_size = true, .programs = programs};
  int64_t most_in_turn = 0;  // Only the case whose turn it is has results.
  for (const UserProgram* program : programs) {
    const engine::ProgramSurvey& survey = program->survey;
    group.device_bytes += survey.input_bytes;
    group.host_bytes += survey.input_bytes + survey.result_bytes;
    most_in_turn = std::max(most_in_turn, survey.device_bytes - survey.input_bytes +
                                              (survey.donates ? 0 : results * survey.result_bytes));
    constexpr int64_t kRunsInATurn = 16;
    group.long_turn =
        std::max(group.long_turn, survey.compile_time + kRunsInATurn * survey.step_time);
  }
  group.device_bytes += most_in_turn;
  return group;
}

absl::StatusOr<std::unique_ptr<Workload>> SetUpProgram(XlaTestbed& group, const Params& params) {
  XLA_DEV_ASSIGN_OR_RETURN(CheckedProgram* const program, group.ProgramOf(params));
  Compilation compilation{program->loaded->executable(), program->loaded->first_run_time(),
                          CheckParams(program->survey.check)};
  if (!FlagsAmong(params).empty() || params.word("donate") == "yes") {
    XLA_DEV_ASSIGN_OR_RETURN(compilation, CompileVariant(*program, params, group.calibration()));
  }
  auto runs = std::make_unique<ProgramRuns>(group, *program, std::move(compilation));
  XLA_DEV_RETURN_IF_ERROR(runs->Prepare());
  return runs;
}

}  // namespace xla_dev::bench::on_xla
