#include "scenarios/bench/harness/supervisor.h"

#include <algorithm>
#include <set>
#include <utility>

#include "scenarios/worker/device_list.h"
#include "system/running_clock.h"
#include "system/stop_signal.h"
#include "xla_dev/base/status.h"

namespace xla_dev::bench {
namespace {

// Concludes from the cases with cold caches, or from the others. The two kinds are never mixed.
std::vector<Finding> ConcludeFrom(const Outcome& outcome, bool cold) {
  Measured measured;
  for (const CaseResult& one : outcome.cases) {
    if (!one.error && (one.params.Find(kCachesAxis) != nullptr) == cold) measured.push_back(&one);
  }
  if (measured.empty()) return {};
  std::vector<Finding> findings = outcome.plan->scenario->conclude(measured, outcome.plan->device);
  if (std::ranges::none_of(findings, &Finding::is_answer)) findings.front().is_answer = true;
  for (Finding& finding : findings) {
    if (!cold) continue;
    finding.text.insert(0, "Cold caches: ");
    finding.values.emplace_back(kCachesAxis, std::string("cold"));
  }
  return findings;
}

// What is said of a program's inputs and results goes with the first scenario that measured it.
void AddRemarks(Outcome& outcome, std::set<const UserProgram*>& remarked_on) {
  for (const Group& group : outcome.plan->groups) {
    for (const UserProgram* program : group.programs) {
      const auto measured_it = [&](const CaseResult& one) {
        return !one.error && one.params.word("module") == program->label;
      };
      if (std::ranges::any_of(outcome.cases, measured_it) && remarked_on.insert(program).second)
        std::ranges::move(RemarksOn(*program), std::back_inserter(outcome.findings));
    }
  }
}

void Conclude(Outcome& outcome, std::set<const UserProgram*>& remarked_on) {
  const Plan& plan = *outcome.plan;
  if (!plan.concludes) return;
  std::vector<Finding>& findings = outcome.findings;
  for (const bool cold : {false, true}) {
    std::ranges::move(ConcludeFrom(outcome, cold), std::back_inserter(findings));
  }
  AddRemarks(outcome, remarked_on);
  // Our own compiler's speed can be far from XLA's, and a finding may be read alone.
  const auto has_programs = [](const Group& group) { return !group.programs.empty(); };
  if (plan.xla == nullptr && std::ranges::any_of(plan.groups, has_programs)) {
    for (Finding& finding : findings) finding.text += " The compiler was xla-dev's own, not XLA.";
  }
  if (std::string sharing = DescribeSharing(plan.device); !sharing.empty() && !findings.empty())
    findings.insert(findings.begin(), {std::move(sharing)});
  for (Finding& finding : findings) {
    finding.scenario = plan.scenario->name;
    finding.device = plan.device.ordinal;
    finding.engine = plan.scenario->engine;
  }
}

}  // namespace

Supervisor::Supervisor(std::string platform, const TimingOptions& timing, const Sampling& sampling,
                       Observer observer)
    : platform_(std::move(platform)),
      timing_(timing),
      sampling_(sampling),
      observer_(std::move(observer)) {}

std::vector<Outcome> Supervisor::Run(const std::vector<Stage>& stages) {
  const Nanos start = RunningTime();
  std::vector<Batch> batches = MakeBatches(stages);
  const double needed = static_cast<double>(batches.size()) * sampling_.usual;
  double done = 0;
  for (int pass = 0; pass < sampling_.most && StopSignal() == 0; ++pass) {
    Nanos unpaid_start = 0;  // If the batch that starts a worker is left out, the next one pays.
    for (Batch& batch : batches) {
      const Nanos elapsed = RunningTime() - start;
      if (StopSignal() != 0) break;
      if (pass >= sampling_.fewest &&
          !WantsMore(batch, pass, sampling_.budget - elapsed - unpaid_start)) {
        if (batch.started_worker) unpaid_start = batch.cost;
        continue;
      }
      unpaid_start = 0;
      const double by_time = sampling_.budget == 0 ? 1
                                                   : static_cast<double>(elapsed) /
                                                         static_cast<double>(sampling_.budget);
      Sample(batch, std::min(done++ / needed, by_time));
    }
    FinishWorkers();
  }

  std::vector<double> hand_offs;
  for (const Batch& batch : batches)
    std::ranges::copy(batch.samplers.front().HandOffs(), std::back_inserter(hand_offs));
  distance_ = CoreDistance(std::move(hand_offs));
  std::vector<Outcome> outcomes;
  for (const Stage& stage : stages) {
    for (const Plan& plan : stage) outcomes.push_back({&plan});
  }
  for (Batch& batch : batches) {
    for (GroupSampler& sampler : batch.samplers) {
      Outcome& outcome = *std::ranges::find(outcomes, &sampler.plan(), &Outcome::plan);
      std::ranges::move(sampler.TakeResults(distance_), std::back_inserter(outcome.cases));
    }
  }
  std::set<const UserProgram*> remarked_on;
  for (Outcome& outcome : outcomes) Conclude(outcome, remarked_on);
  return outcomes;
}

std::vector<Supervisor::Batch> Supervisor::MakeBatches(const std::vector<Stage>& stages) {
  std::vector<Batch> batches;
  for (const Stage& stage : stages) {
    const size_t first = batches.size();
    for (const Plan& plan : stage) {
      const Engine engine = plan.xla != nullptr ? plan.xla->engine : Engine{.platform = platform_};
      DeviceWorker& worker =
          workers_
              .try_emplace({engine.kind, plan.device.ordinal, engine.python}, DeviceWorker{engine})
              .first->second;
      batches.resize(std::max(batches.size(), first + plan.groups.size()));
      for (size_t i = 0; i < plan.groups.size(); ++i) {
        batches[first + i].samplers.emplace_back(plan, plan.groups[i], timing_, worker);
      }
    }
  }
  return batches;
}

bool Supervisor::WantsMore(const Batch& batch, int pass, Nanos time_left) const {
  if (batch.cost > time_left) return false;
  if (pass < sampling_.usual || sampling_.budget - time_left < sampling_.shortest) return true;
  // A costly group takes time from the others only if it is very unsure, and only now and then.
  constexpr double kNarrow = 0.05;
  const bool costly = batch.cost > sampling_.budget / 200;
  if (costly && pass % 4 != 0) return false;
  return std::ranges::any_of(batch.samplers, [&](const GroupSampler& one) {
    return one.Uncertainty() > (costly ? kWideInterval : kNarrow);
  });
}

void Supervisor::Sample(Batch& batch, double share_done) {
  FinishWorkers(&batch);
  const Nanos start = RunningTime();
  batch.started_worker = batch.samplers.front().worker().process == nullptr;
  for (GroupSampler& sampler : batch.samplers) sampler.Begin();
  while (true) {
    std::vector<WorkerProcess*> busy;
    std::string running;
    for (GroupSampler& sampler : batch.samplers) {
      WorkerProcess* const worker = sampler.Advance();
      if (worker == nullptr) continue;
      busy.push_back(worker);
      running = sampler.running_name();
    }
    if (busy.empty() || StopSignal() != 0) break;
    observer_(share_done, running);
    WorkerProcess::AwaitAny(busy);
  }
  batch.cost = RunningTime() - start;
}

void Supervisor::FinishWorkers(const Batch* except_for) {
  for (auto& [device, worker] : workers_) {
    const auto uses_it = [it = &worker](const GroupSampler& one) { return &one.worker() == it; };
    if (!worker.process ||
        (except_for != nullptr && std::ranges::any_of(except_for->samplers, uses_it)))
      continue;
    const absl::Status status = std::exchange(worker.process, nullptr)->Finish();
    const std::string trouble = fmt::format("On {}:{}{}, {}.", platform_, std::get<int>(device),
                                            NamesOf(worker.engine.kind).suffix, Message(status));
    if (!status.ok() && std::ranges::count(troubles_, trouble) == 0) troubles_.push_back(trouble);
  }
}

}  // namespace xla_dev::bench
