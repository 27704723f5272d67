#include <algorithm>
#include <utility>

#include "scenarios/bench/harness/supervisor.h"
#include "system/stop_signal.h"
#include "xla_dev/base/status.h"

namespace xla_dev::bench {
namespace {

Nanos DefaultTimeout(const TimingOptions& timing, const Group& group) {
  constexpr double kAllowance = 60e9;
  // Preparing and verifying can take many times as long as the measured operations, and a slow case
  // runs as many rounds as the quickest of its group needs.
  constexpr double kOverhead = 20;
  constexpr double kGuessPerOperation = 1e6;
  constexpr int kSpareTurns = 24;
  const double turn = static_cast<double>(group.long_turn) +
                      static_cast<double>(group.device_bytes + group.host_bytes);  // At 1 GB/s.
  const double repetition =
      kOverhead * static_cast<double>(timing.min_time) +
      static_cast<double>(timing.iterations) * std::max(turn, kGuessPerOperation);
  const double total =
      kAllowance + timing.repetitions * repetition + turn * (timing.repetitions + kSpareTurns);
  return static_cast<Nanos>(std::min(total, 1e17));
}

}  // namespace

GroupSampler::GroupSampler(const Plan& plan, const Group& group, const TimingOptions& timing,
                           DeviceWorker& worker)
    : plan_(plan),
      group_(group),
      worker_(worker),
      request_{
          .ordinal = plan.device.ordinal,
          .scenario = plan.scenario->name,
          .calibration = group.calibration,
          // NCCL places each GPU's threads, but only on CPUs that the worker may use.
          .cpus = group.cluster.devices.size() > 1 ? std::vector<int>() : plan.device.near_cpus,
          .timing = timing,
          .xla = {worker.engine, plan.device.ordinal, plan.xla_devices},
          .cluster = group.cluster} {
  request_.timing.traces |= group.shows_timeline;
  if (timing.timeout == 0) request_.timing.timeout = DefaultTimeout(timing, group);
  for (const UserProgram* program : group.programs) request_.programs.push_back(*program);
  for (const Case& one : group.cases) {
    if (one.failure.empty()) alive_.push_back(results_.size());
    results_.push_back({.name = one.name,
                        .scenario = plan.scenario->name,
                        .device = plan.device.ordinal,
                        .params = ParamsOf(one),
                        .error = one.failure.empty() ? std::nullopt : std::optional(one.failure),
                        .independent = timing.repetitions == 1,
                        .shows_timeline = group.shows_timeline});
  }
}

const UserProgram* GroupSampler::ProgramOf(const Params& params) const {
  const auto found = std::ranges::find(group_.programs, params.word("module"), &UserProgram::label);
  return found == group_.programs.end() ? nullptr : *found;
}

Params GroupSampler::ParamsOf(const Case& one, const Params& derived) const {
  Params params = one.params;
  const auto add = [&](const Param& param) {
    if (params.Find(param.name) == nullptr) params.list.emplace_back(param).derived = true;
  };
  add(Word("compiler", plan_.xla != nullptr ? plan_.xla->CompilerName() : "xla-dev"));
  if (plan_.xla != nullptr) add(Word(kRuntimeParam, NamesOf(plan_.scenario->engine).word));
  if (const UserProgram* const program = ProgramOf(params))
    add(Word(kInputsParam, program->source.has_random_inputs() ? "random" : "files"));
  for (const Param& param : derived.list) add(param);
  return params;
}

double GroupSampler::Uncertainty() const {
  const bool compares =
      std::ranges::any_of(results_, [](const CaseResult& one) { return one.speed.has_value(); });
  double widest = 0;
  for (const size_t i : alive_) {
    if (compares && !results_[i].speed) continue;
    widest = std::max(widest, results_[i].Uncertainty().value_or(1));
  }
  return widest;
}

void GroupSampler::Begin() {
  // Each hang costs a whole timeout.
  constexpr int kMostHangs = 3;
  if (worker_.hangs >= kMostHangs && repetitions_before_ > 0) {
    waiting_ = false;  // The device is given up, but its earlier samples are kept.
    return;
  }
  while (!alive_.empty() && worker_.hangs >= kMostHangs)
    FailCase(0, Aborted("not run, because {} cases had timed out on this device", kMostHangs));
  while (!alive_.empty() && !worker_.process) {
    auto started = WorkerProcess::Start(kService, worker_.engine);
    if (started.ok()) {
      worker_.process = *std::move(started);
    } else {
      FailCase(0, started.status());
    }
  }
  request_.cases.clear();
  for (const size_t i : alive_) {
    // Drops an unfinished sample, so that the cases' repetitions still pair up.
    results_[i].repetitions.resize(repetitions_before_);
    request_.cases.push_back(group_.cases[i].params);
  }
  waiting_ = !alive_.empty();
  if (waiting_) worker_.process->Send(request_, request_.timing.timeout);
}

WorkerProcess* GroupSampler::Advance() {
  while (waiting_) {
    absl::StatusOr<std::optional<Reply>> polled = worker_.process->Poll<Reply>();
    if (!polled.ok()) {
      // A stop signal sent to every process ends the worker too, through no fault of the case.
      if (StopSignal() != 0) return nullptr;
      FailCase(std::min(worker_.process->active_case(), alive_.size() - 1), polled.status());
      Begin();
      continue;
    }
    std::optional<Reply>& reply = *polled;
    if (!reply) return worker_.process.get();
    if (!reply->repetitions.empty()) {
      Record(*reply);
      continue;
    }
    KeepTimelines(reply->timelines);
    request_.timing.traces = false;
    repetitions_before_ += request_.timing.repetitions;
    waiting_ = false;
    CompareWithBaseline();
  }
  return nullptr;
}

std::vector<double> GroupSampler::HandOffs() const {
  return alive_.empty() ? std::vector<double>() : results_[alive_.front()].Notes(kHandOffNote);
}

std::vector<CaseResult> GroupSampler::TakeResults(CoreDistance& distance) {
  distance.KeepTo(results_);
  CompareWithBaseline();
  std::erase_if(results_,
                [](const CaseResult& one) { return !one.error && one.repetitions.empty(); });
  return std::move(results_);
}

void GroupSampler::FailCase(size_t position, const absl::Status& error) {
  CaseResult& result = results_[alive_[position]];
  result.error = Message(error);
  if (absl::IsDeadlineExceeded(error)) ++worker_.hangs;
  result.repetitions.clear();
  alive_.erase(alive_.begin() + static_cast<ptrdiff_t>(position));
  worker_.process.reset();
}

void GroupSampler::Record(Reply& reply) {
  request_.calibration = std::move(reply.calibration);
  for (size_t position = 0; position < alive_.size(); ++position) {
    CaseResult& result = results_[alive_[position]];
    const Workload::Traits& traits = reply.traits.at(position);
    result.bytes_per_operation = traits.bytes_per_operation;
    result.params = ParamsOf(group_.cases[alive_[position]], traits.derived);
    result.repetitions.push_back(std::move(reply.repetitions.at(position)));
    Series& notes = result.repetitions.back().notes;
    if (plan_.xla != nullptr) notes[kCompilerFigure] = {static_cast<double>(plan_.xla->checksum)};
    if (const UserProgram* const program = ProgramOf(result.params))
      notes[kInputsFigure] = {static_cast<double>(program->survey.inputs_id)};
  }
}

void GroupSampler::KeepTimelines(std::vector<Timeline>& timelines) {
  for (size_t position = 0; position < timelines.size(); ++position) {
    CaseResult& result = results_[alive_.at(position)];
    result.timeline = std::move(timelines[position]);
    result.timeline.name = result.name;
  }
}

void GroupSampler::CompareWithBaseline() {
  const auto planned = std::ranges::find_if(group_.cases, &Case::is_baseline);
  if (planned == group_.cases.end()) return;
  const CaseResult& baseline = results_[planned - group_.cases.begin()];
  for (CaseResult& result : results_) {
    if (&result == &baseline || !result.independent) continue;
    result.baseline = baseline.name;
    // The ratio is of throughputs, and one operation may move more than the other.
    std::vector<double> times = result.Times();
    if (result.bytes_per_operation > 0 && baseline.bytes_per_operation > 0) {
      const double scale = static_cast<double>(baseline.bytes_per_operation) /
                           static_cast<double>(result.bytes_per_operation);
      for (double& time : times) time *= scale;
    }
    result.speed = PairedRatio(baseline.Times(), times);
  }
}

Sampling Sampling::For(const std::vector<Stage>& stages, bool quick, Nanos spent) {
  Sampling sampling =
      quick ? Sampling{3, 4, 12, 0, 8 * kSecond} : Sampling{4, 6, 24, 0, 52 * kSecond};
  // A program on XLA gets a time that grows with what it takes to compile and to run. A sweep gets
  // that for each setting.
  const int64_t compilations = quick ? 3 : 6;
  const int64_t steps = quick ? 20 : 60;
  std::map<std::pair<int, const UserProgram*>, int64_t> settings;
  for (const Stage& stage : stages) {
    for (const Plan& plan : stage) {
      for (const Group& group : plan.groups) {
        if (plan.xla == nullptr || group.programs.empty()) return sampling;
        for (const UserProgram* program : group.programs) {
          int64_t& count = settings.try_emplace({plan.device.ordinal, program}, 1).first->second;
          count += std::ranges::count_if(
              group.cases, [](const Case& one) { return !FlagsAmong(one.params).empty(); });
        }
      }
    }
  }
  Nanos allowed = (quick ? 5 : 15) * kSecond;
  for (const auto& [key, count] : settings) {
    const engine::ProgramSurvey& survey = key.second->survey;
    allowed += count * (compilations * survey.compile_time + steps * survey.step_time);
  }
  sampling.fewest = 2;
  // A program's time is quoted by itself, and a run that stops early sees too little of its drift.
  if (!quick) sampling.shortest = 15 * kSecond - spent;
  // A little is kept back for a pass that takes longer than the one before, and for the report.
  sampling.budget = std::max<Nanos>(allowed - allowed / 16 - spent, 1);
  return sampling;
}

}  // namespace xla_dev::bench
