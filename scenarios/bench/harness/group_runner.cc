#include "scenarios/bench/harness/group_runner.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "scenarios/bench/harness/hand_off.h"
#include "scenarios/worker/worker_process.h"
#include "xla_dev/base/affinity.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/units.h"

namespace xla_dev::bench {
namespace {

// A turn is short so that drift hits neighbours alike, and long against its start-up cost.
constexpr Nanos kLongestTurn = 5 * kMillisecond;
constexpr Nanos kShortestTurn = 100 * kMicrosecond;
// Bounds the memory that a turn's laps take.
constexpr int64_t kMostPerTurn = int64_t{1} << 21;
// A lap lasts as long as so many readings of the clock, which then adds 5% at most.
constexpr double kClockReadingsPerLap = 20;

absl::StatusOr<HelperValues> RunHelper(const Platform& platform, Request request,
                                       const std::string& role) {
  request.helper_role = role;
  XLA_DEV_ASSIGN_OR_RETURN(const auto helper, WorkerProcess::Start(kService, platform.name()));
  XLA_DEV_ASSIGN_OR_RETURN(Reply reply, helper->Ask<Reply>(request, request.timing.timeout));
  XLA_DEV_RETURN_IF_ERROR(helper->Finish());
  return std::move(reply.helper_values);
}

absl::StatusOr<Reply> RunGroup(Worker& worker, Testbed& group, const Scenario& scenario,
                               const Request& request) {
  // A failure ends the process here, before the cases' destructors can hang on a broken device.
  GroupRunner runner(group, request.timing, worker.watchdog());
  const absl::Status status =
      runner.Run(scenario, request.cases, [&](const Reply& reply) { return worker.Send(reply); });
  if (!status.ok()) worker.Fail(status);
  if (!request.timing.traces) return Reply();
  absl::StatusOr<std::vector<Timeline>> timelines = runner.Trace();
  if (!timelines.ok()) worker.Fail(timelines.status());
  return Reply{.timelines = *std::move(timelines)};
}

absl::StatusOr<Reply> Answer(Worker& worker, const Scenario& scenario, const Request& request,
                             CheckedPrograms& kept) {
  // The CPUs are bound before the device is opened, so that all threads and pages lie near it too.
  const ScopedAffinity near_device(request.cpus);
  if (scenario.engine != EngineKind::kRuntime) {
    XLA_DEV_ASSIGN_OR_RETURN(pjrt::Xla* const xla, worker.OpenXla(request.xla));
    XlaTestbed group(*xla, request.programs, kept, request.calibration);
    return RunGroup(worker, group, scenario, request);
  }
  // Each group has a backend of its own, so none inherits another's caches.
  XLA_DEV_ASSIGN_OR_RETURN(
      const std::unique_ptr<Backend> backend,
      Backend::Create(worker.platform(), {.allowed_devices = std::set{request.ordinal}}));
  RuntimeTestbed group(
      *backend,
      [&](const std::string& role) { return RunHelper(worker.platform(), request, role); },
      request.programs.empty() ? engine::ProgramSource() : request.programs.front().source,
      request.calibration, request.cluster);
  if (request.helper_role.empty()) return RunGroup(worker, group, scenario, request);
  XLA_DEV_ASSIGN_OR_RETURN(HelperValues values, scenario.helper(group, request.helper_role));
  return Reply{.helper_values = std::move(values)};
}

}  // namespace

GroupRunner::GroupRunner(Testbed& group, const TimingOptions& timing, Watchdog& watchdog)
    : group_(group),
      timing_(timing),
      watchdog_(watchdog),
      turn_time_(std::clamp(timing.min_time / 4, kShortestTurn, kLongestTurn)),
      // The seed varies, or memory that an earlier run left behind would hold the right pattern.
      random_(Now()) {}

absl::Status GroupRunner::Run(const Scenario& scenario, const std::vector<Params>& cases,
                              absl::FunctionRef<absl::Status(const Reply&)> send_repetition) {
  states_.resize(cases.size());
  Reply reply;
  for (size_t i = 0; i < cases.size(); ++i) {
    XLA_DEV_RETURN_IF_ERROR(RunWithinTimeout(i, [&](CaseState& state) {
      XLA_DEV_ASSIGN_OR_RETURN(state.workload, group_.SetUp(scenario, cases[i]));
      state.traits = reply.traits.emplace_back(state.workload->traits());
      fewest_rounds_ = std::max(fewest_rounds_, state.traits.fewest_turns);
      XLA_DEV_ASSIGN_OR_RETURN(state.sweep, group_.SweeperFor(cases[i]));
      return WarmUp(state);
    }));
  }
  reply.calibration = group_.calibration();
  for (int repetition = 0; repetition < timing_.repetitions; ++repetition) {
    const std::optional<double> before = timing_.times_hand_off ? TimeHandOff() : std::nullopt;
    XLA_DEV_ASSIGN_OR_RETURN(reply.repetitions, RunRepetition());
    if (before) {
      const double hand_off = std::max(*before, TimeHandOff().value_or(0));
      for (Repetition& one : reply.repetitions) one.notes[kHandOffNote] = {hand_off};
    }
    group_.NoteConditions(reply.repetitions);
    XLA_DEV_RETURN_IF_ERROR(send_repetition(reply));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Timeline>> GroupRunner::Trace() {
  constexpr int64_t kOperations = 6;
  std::vector<Timeline> timelines(states_.size());
  for (size_t i = 0; i < states_.size(); ++i) {
    XLA_DEV_RETURN_IF_ERROR(RunWithinTimeout(i, [&](CaseState& state) {
      const int64_t count = std::max(kOperations, state.traits.fewest_operations);
      XLA_DEV_ASSIGN_OR_RETURN(timelines[i], group_.Trace([&](const Turn::Observer& observer) {
        Turn turn({.seed = random_(), .count = count, .observer = observer});
        return state.workload->TakeTurn(turn);
      }));
      return absl::OkStatus();
    }));
  }
  return timelines;
}

absl::Status GroupRunner::RunWithinTimeout(size_t index,
                                           absl::FunctionRef<absl::Status(CaseState&)> step) {
  CaseState& state = states_[index];
  const Nanos start = RunningTime();
  watchdog_.Arm(index, timing_.timeout - state.used);
  XLA_DEV_RETURN_IF_ERROR(step(state));
  state.used += RunningTime() - start;
  if (state.used > timing_.timeout) return TimedOut(timing_.timeout);
  watchdog_.Arm(index, timing_.timeout);
  return absl::OkStatus();
}

absl::StatusOr<Turn> GroupRunner::TakeTurn(CaseState& state, int64_t count, bool opens_repetition) {
  const Nanos stopped = StoppedTime();
  Turn turn({random_(), count, state.batch, opens_repetition, state.sweep});
  XLA_DEV_RETURN_IF_ERROR(state.workload->TakeTurn(turn));
  // A turn during which the process was suspended has measured the pause.
  if (StoppedTime() != stopped) return TakeTurn(state, count, opens_repetition);
  if (turn.operations() == 0) return Internal("the case measured nothing");

  // The count is fitted anew after every turn, since one operation's cost can change severalfold.
  constexpr double kMostGrowth = 8;
  const double growth = static_cast<double>(turn_time_) / static_cast<double>(turn.wall());
  const int64_t next = std::min<int64_t>(
      std::llround(static_cast<double>(count) * std::min(growth, kMostGrowth)), kMostPerTurn);
  state.count = std::max(next / state.batch * state.batch,
                         std::max(state.traits.fewest_operations, state.batch));
  return turn;
}

absl::Status GroupRunner::WarmUp(CaseState& state) {
  state.count = state.traits.fewest_operations;
  if (!state.traits.needs_warm_up) return absl::OkStatus();
  for (int turns = 1;; ++turns) {
    XLA_DEV_ASSIGN_OR_RETURN(const Turn turn, TakeTurn(state, state.count, false));
    const double lap = std::max(turn.TypicalLap(), 0.1);
    state.batch = static_cast<int64_t>(
        std::bit_ceil(static_cast<uint64_t>(std::ceil(kClockReadingsPerLap * clock_cost_ / lap))));
    // A first turn may be long only because it touches memory and loads code.
    const Nanos enough = turns == 1 ? 10 * turn_time_ : turn_time_ / 2;
    constexpr int kMostTurns = 16;
    if (turn.wall() >= enough || turns == kMostTurns) return absl::OkStatus();
  }
}

absl::StatusOr<std::vector<Repetition>> GroupRunner::RunRepetition() {
  std::vector<Repetition> repetitions(states_.size());
  std::vector<Nanos> walls(states_.size());
  std::vector<size_t> order(states_.size());
  std::iota(order.begin(), order.end(), 0);

  const bool fixed = timing_.iterations > 0;

  const int64_t rounds = !fixed ? fewest_rounds_
                                : std::max(std::min(fewest_rounds_, timing_.iterations),
                                           DivideRoundingUp(timing_.iterations, kMostPerTurn));
  const auto wants_more = [&] { return !fixed && std::ranges::min(walls) < timing_.min_time; };
  for (int64_t round = 0; round < rounds || wants_more(); ++round) {
    std::ranges::shuffle(order, random_);
    for (const size_t i : order) {
      XLA_DEV_RETURN_IF_ERROR(RunWithinTimeout(i, [&](CaseState& state) {
        const int64_t count = fixed ? (timing_.iterations + round) / rounds : state.count;
        XLA_DEV_ASSIGN_OR_RETURN(const Turn turn, TakeTurn(state, count, round == 0));
        turn.AddTo(repetitions[i]);
        walls[i] += turn.wall();
        return absl::OkStatus();
      }));
    }
  }
  return repetitions;
}

absl::Status Serve(Worker& worker, const Catalog& catalog) {
  CheckedPrograms kept;
  return worker.Serve<Request>([&](const Request& request) {
    const std::string topic = TopicOf(request.scenario, request.xla.engine.kind);
    return Answer(worker, *std::ranges::find(catalog, topic, &Scenario::Topic), request, kept);
  });
}

}  // namespace xla_dev::bench
