#include "scenarios/bench/harness/supervisor.h"

#include <algorithm>
#include <utility>

#include "scenarios/bench/harness/protocol.h"
#include "scenarios/worker/device_list.h"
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
  const double turn = static_cast<double>(group.long_turn) +
                      static_cast<double>(group.device_bytes + group.host_bytes);  // At 1 GB/s.
  const double repetition =
      kOverhead * static_cast<double>(timing.min_time) +
      static_cast<double>(timing.iterations) * std::max(turn, kGuessPerOperation);
  const double total =
      kAllowance + timing.repetitions * repetition + turn * (timing.repetitions + 4 * kFewestPairs);
  return static_cast<Nanos>(std::min(total, 1e17));
}

std::vector<Finding> Conclude(const Plan& plan, const std::vector<CaseResult>& cases) {
  Measured measured;
  for (const CaseResult& result : cases) {
    if (!result.error) measured.push_back(&result);
  }
  if (measured.empty() || !plan.concludes) return {};
  std::vector<Finding> findings = plan.scenario->conclude(measured, plan.device);
  if (std::string sharing = DescribeSharing(plan.device); !sharing.empty())
    findings.insert(findings.begin(), {std::move(sharing)});
  for (Finding& finding : findings) {
    finding.scenario = plan.scenario->name;
    finding.device = plan.device.ordinal;
  }
  return findings;
}

}  // namespace

// One group on its way through a worker.
class Supervisor::GroupRun {
 public:
  GroupRun(Supervisor& supervisor, const Plan& plan, const Group& group, Outcome& outcome)
      : platform_(supervisor.platform_),
        group_(group),
        outcome_(outcome),
        worker_(supervisor.workers_[plan.device.ordinal]),
        hangs_(supervisor.hangs_[plan.device.ordinal]) {
    request_ = {.ordinal = plan.device.ordinal,
                .scenario = plan.scenario->name,
                .hlo = group.module != nullptr ? group.module->text : "",
                .timing = supervisor.timing_};
    request_.timing.traces |= group.shows_timeline;
    if (request_.timing.timeout == 0) {
      request_.timing.timeout = DefaultTimeout(request_.timing, group);
    }
    for (const Case& one : group.cases) {
      running_.push_back(results_.size());
      results_.push_back({.name = one.name,
                          .scenario = plan.scenario->name,
                          .device = plan.device.ordinal,
                          .params = one.params,
                          .shows_timeline = group.shows_timeline});
    }
    Start();
  }

  // Null once the group is done.
  WorkerProcess* worker() const { return running_.empty() ? nullptr : worker_.get(); }
  const std::string& running_name() const { return results_[running_.front()].name; }

  double cases_done() const {
    const auto ended = static_cast<double>(results_.size() - running_.size());
    if (running_.empty()) return ended;
    const size_t repetitions = results_[running_.front()].repetitions.size();
    return ended + static_cast<double>(repetitions * running_.size()) / request_.timing.repetitions;
  }

  // Takes in the replies that have arrived.
  void Advance() {
    while (!running_.empty()) {
      absl::StatusOr<std::optional<Reply>> polled = worker_->Poll<Reply>();
      if (!polled.ok()) {
        // A stop signal sent to every process ends the worker too, through no fault of the case.
        if (StopSignal() != 0) return;
        FailCase(std::min(worker_->active_case(), running_.size() - 1), polled.status());
        Start();
        continue;
      }
      std::optional<Reply>& reply = *polled;
      if (!reply) return;
      if (reply->repetitions.empty()) {
        KeepTimelines(reply->timelines);
        running_.clear();
      } else {
        Record(*reply);
      }
    }
  }

  // Hands over the cases that have a result.
  void Deliver() {
    const auto baseline = std::ranges::find_if(group_.cases, &Case::is_baseline);
    if (baseline != group_.cases.end()) CompareWith(results_[baseline - group_.cases.begin()]);
    for (CaseResult& result : results_) {
      if (result.error || !result.repetitions.empty()) outcome_.cases.push_back(std::move(result));
    }
  }

 private:
  void Start() {
    // Each hang costs a whole timeout.
    constexpr int kMostHangs = 3;
    while (!running_.empty() && hangs_ >= kMostHangs)
      FailCase(0, Aborted("not run, because {} cases had timed out on this device", kMostHangs));
    while (!running_.empty() && !worker_) {
      auto started = WorkerProcess::Start(kService, platform_);
      if (started.ok()) {
        worker_ = *std::move(started);
      } else {
        FailCase(0, started.status());
      }
    }
    request_.cases.clear();
    for (const size_t i : running_) {
      // Measured again from the start, so that every turn has its partners.
      results_[i].repetitions.clear();
      request_.cases.push_back(group_.cases[i].params);
    }
    if (!running_.empty()) worker_->Send(request_, request_.timing.timeout);
  }

  void FailCase(size_t position, const absl::Status& error) {
    CaseResult& result = results_[running_[position]];
    result.error = Message(error);
    if (absl::IsDeadlineExceeded(error)) ++hangs_;
    result.repetitions.clear();
    running_.erase(running_.begin() + static_cast<ptrdiff_t>(position));
    worker_.reset();
  }

  void Record(Reply& reply) {
    for (size_t position = 0; position < running_.size(); ++position) {
      CaseResult& result = results_[running_[position]];
      const Workload::Traits& traits = reply.traits.at(position);
      result.bytes_per_operation = traits.bytes_per_operation;
      result.params = group_.cases[running_[position]].params;
      for (const Param& param : traits.derived.list) {
        if (result.params.Find(param.name) != nullptr) continue;
        result.params.list.emplace_back(param).derived = true;
      }
      result.repetitions.push_back(std::move(reply.repetitions.at(position)));
    }
  }

  void KeepTimelines(std::vector<Timeline>& timelines) {
    for (size_t position = 0; position < timelines.size(); ++position) {
      CaseResult& result = results_[running_.at(position)];
      result.timeline = std::move(timelines[position]);
      result.timeline.name = result.name;
    }
  }

  void CompareWith(const CaseResult& baseline) {
    for (CaseResult& result : results_) {
      if (&result == &baseline) continue;
      result.baseline = baseline.name;
      // The ratio is of throughputs, and one operation may move more than the other.
      std::vector<double> times = result.TurnTimes();
      if (result.bytes_per_operation > 0 && baseline.bytes_per_operation > 0) {
        const double scale = static_cast<double>(baseline.bytes_per_operation) /
                             static_cast<double>(result.bytes_per_operation);
        for (double& time : times) time *= scale;
      }
      result.speed = PairedRatio(baseline.TurnTimes(), times);
    }
  }

  const std::string& platform_;
  const Group& group_;
  Outcome& outcome_;
  std::unique_ptr<WorkerProcess>& worker_;
  int& hangs_;
  Request request_;
  std::vector<CaseResult> results_;
  std::vector<size_t> running_;  // Indices into the group, in the worker's order.
};

Supervisor::Supervisor(std::string platform, const TimingOptions& timing, Observer observer)
    : platform_(std::move(platform)), timing_(timing), observer_(std::move(observer)) {}

std::vector<Outcome> Supervisor::Run(const Stage& stage) {
  for (const auto& worker : workers_) {
    const auto on_its_device = [&](const Plan& plan) {
      return plan.device.ordinal == worker.first;
    };
    if (std::ranges::none_of(stage, on_its_device)) FinishWorker(worker.first);
  }

  std::vector<Outcome> outcomes(stage.size());
  // The devices move from group to group in step, so that they do the same thing at the same time.
  for (size_t group = 0; StopSignal() == 0; ++group) {
    std::vector<GroupRun> runs;
    for (size_t i = 0; i < stage.size(); ++i) {
      if (group >= stage[i].groups.size()) continue;
      runs.emplace_back(*this, stage[i], stage[i].groups[group], outcomes[i]);
    }
    if (runs.empty()) break;
    RunTogether(runs);
  }
  for (size_t i = 0; i < stage.size(); ++i) {
    outcomes[i].findings = Conclude(stage[i], outcomes[i].cases);
  }
  return outcomes;
}

void Supervisor::RunTogether(std::vector<GroupRun>& runs) {
  const double done_before = cases_done_;
  while (true) {
    cases_done_ = done_before;
    std::vector<WorkerProcess*> busy;
    std::string running;
    for (GroupRun& run : runs) {
      run.Advance();
      cases_done_ += run.cases_done();
      if (run.worker() == nullptr) continue;
      busy.push_back(run.worker());
      running = run.running_name();
    }
    if (busy.empty() || StopSignal() != 0) break;
    observer_(cases_done_, running);
    WorkerProcess::AwaitAny(busy);
  }
  for (GroupRun& run : runs) run.Deliver();
}

void Supervisor::FinishWorker(int ordinal) {
  const std::unique_ptr<WorkerProcess> worker = std::move(workers_.at(ordinal));
  if (!worker) return;
  if (const absl::Status status = worker->Finish(); !status.ok()) {
    troubles_.push_back(fmt::format("On {}:{}, {}.", platform_, ordinal, Message(status)));
  }
}

std::vector<std::string> Supervisor::Finish() {
  for (const auto& worker : workers_) FinishWorker(worker.first);
  return std::move(troubles_);
}

}  // namespace xla_dev::bench
