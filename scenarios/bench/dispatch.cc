#include "scenarios/bench/catalog.h"
#include "scenarios/bench/shared/queries.h"
#include "scenarios/bench/shared/step_counters.h"

namespace xla_dev::bench {
namespace {

std::vector<std::string> Kinds() { return {"round_trip", "enqueue", "event", "callback"}; }

class Dispatch final : public Workload {
 public:
  Dispatch(std::string_view kind, StepCounters& counter, StreamPool::Lease first,
           StreamPool::Lease second)
      : kind_(kind), counter_(counter), first_(std::move(first)), second_(std::move(second)) {}

  absl::Status TakeTurn(Turn& turn) override {
    if (kind_ == "callback") return MeasureCallbacks(turn);
    XLA_DEV_RETURN_IF_ERROR(counter_.Reset(turn.pattern()));
    XLA_DEV_RETURN_IF_ERROR(MeasureKernels(turn));
    return counter_.Verify();
  }

 private:
  absl::Status MeasureKernels(Turn& turn) {
    const auto launch = [&] { return counter_.Advance(*first_, 0); };
    const auto wait = [&] { return first_->BlockHostUntilDone(); };
    if (kind_ == "enqueue") return turn.MeasureEach(launch, wait);
    if (kind_ == "round_trip") {
      return turn.MeasureEach([&] {
        XLA_DEV_RETURN_IF_ERROR(launch());
        return wait();
      });
    }
    return turn.MeasureEach([&] {
      XLA_DEV_RETURN_IF_ERROR(launch());
      XLA_DEV_RETURN_IF_ERROR(second_->WaitFor(first_->RecordEvent()));
      XLA_DEV_RETURN_IF_ERROR(counter_.Advance(*second_, 0));
      return second_->BlockHostUntilDone();
    });
  }

  absl::Status MeasureCallbacks(Turn& turn) {
    int64_t enqueued = 0;
    int64_t in_order = 0;
    XLA_DEV_RETURN_IF_ERROR(turn.MeasureEach([&] {
      XLA_DEV_RETURN_IF_ERROR(
          first_->Callback([&in_order, number = enqueued++](const absl::Status& status) {
            in_order += number == in_order ? 1 : 0;
            return status;
          }));
      return first_->BlockHostUntilDone();
    }));
    if (in_order == enqueued) return absl::OkStatus();
    return DataLoss("only {} of {} callbacks ran, in order", in_order, enqueued);
  }

  const std::string kind_;
  StepCounters& counter_;
  const StreamPool::Lease first_;
  const StreamPool::Lease second_;
};

absl::StatusOr<std::vector<Group>> PlanDispatch(const PlanRequest& request) {
  Group group;
  for (const Param& kind : request.choices.Words("kind", Kinds())) {
    group.cases.push_back({.params = {{kind}}, .is_baseline = kind.word == "round_trip"});
  }
  return std::vector{group};
}

absl::StatusOr<std::unique_ptr<Workload>> SetUpDispatch(RuntimeTestbed& group,
                                                        const Params& params) {
  XLA_DEV_ASSIGN_OR_RETURN(StepCounters* const counter,
                           group.Shared(StepCounters::Create, group, 1));
  XLA_DEV_ASSIGN_OR_RETURN(StreamPool::Lease first, group.BorrowStream());
  XLA_DEV_ASSIGN_OR_RETURN(StreamPool::Lease second, group.BorrowStream());
  return std::make_unique<Dispatch>(params.word("kind"), *counter, std::move(first),
                                    std::move(second));
}

std::vector<Finding> ConcludeDispatch(const Measured& cases, const DeviceDescription& /*device*/) {
  const Measured enqueue = Compared(Where(cases, {{"kind", "enqueue"}}));
  if (enqueue.empty()) return {NothingCompared("the kinds round_trip and enqueue")};
  const CaseResult& queued = *enqueue.front();
  const CaseResult& round_trip = BaselineOf(cases, queued);
  std::vector<Finding> findings = {AsAnswer(
      Contrast("A kernel that is waited for", round_trip, "one queued behind others", queued),
      IsClearlyAbove(*queued.speed)
          ? "Do not wait inside a loop: enqueue many steps, and wait once."
          : "Waiting after each step costs little here.")};
  for (const CaseResult* event : Compared(Where(cases, {{"kind", "event"}}))) {
    findings.push_back(
        Contrast("Handing over to a second stream", *event, "a round trip", round_trip));
  }
  return findings;
}

}  // namespace

Scenario DispatchScenario() {
  return {
      .name = "dispatch",
      .question = "What does the smallest piece of work cost?",
      .axes = {{.name = "kind", .help = "what one operation is", .words = Kinds()}},
      .table = {.params = {"kind"}, .speed_header = "rate against round_trip"},
      .plan = PlanDispatch,
      .set_up = SetUpDispatch,
      .conclude = ConcludeDispatch,
  };
}

}  // namespace xla_dev::bench
