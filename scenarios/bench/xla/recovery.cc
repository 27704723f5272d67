#include "scenarios/bench/shared/queries.h"
#include "scenarios/bench/xla/xla_scenarios.h"
#include "scenarios/engine/small_programs.h"
#include "xla_dev/base/units.h"

namespace xla_dev::bench::on_xla {
namespace {

constexpr const char* kSeenNote = "detect_ns";

class FailedUploads final : public Workload {
 public:
  FailedUploads(std::unique_ptr<engine::PlantedFault> fault, bool fails)
      : fault_(std::move(fault)), fails_(fails) {}

  absl::Status TakeTurn(Turn& turn) override {
    if (fails_) {
      XLA_DEV_RETURN_IF_ERROR(fault_->Plant().status());
      XLA_DEV_RETURN_IF_ERROR(fault_->AwaitError());
      XLA_DEV_RETURN_IF_ERROR(fault_->CheckDownloadFails());
    }
    return turn.Measure([&](std::vector<double>& laps) -> absl::StatusOr<Turn::Span> {
      Turn::Span span{0, turn.count()};
      for (int64_t i = 0; i < turn.count(); ++i) {
        XLA_DEV_ASSIGN_OR_RETURN(const Nanos start, fails_ ? fault_->Plant() : Now());
        if (fails_) {
          XLA_DEV_RETURN_IF_ERROR(fault_->AwaitError());
          turn.Note(kSeenNote, static_cast<double>(Now() - start));
        }
        XLA_DEV_RETURN_IF_ERROR(fault_->RunSoundStep(turn.seed() + i));
        const Nanos outage = Now() - start;
        laps.push_back(static_cast<double>(outage));
        span.elapsed += outage;
      }
      return span;
    });
  }

 private:
  const std::unique_ptr<engine::PlantedFault> fault_;
  const bool fails_;
};

absl::StatusOr<std::vector<Group>> PlanFaults(const PlanRequest& request) {
  Group group;
  for (const Param& fails : request.choices.Words("upload_fails", {"no", "yes"}))
    group.cases.push_back(
        {.params = {{Runtime(request), fails}}, .is_baseline = fails.word == "no"});
  return std::vector{group};
}

absl::StatusOr<std::unique_ptr<Workload>> SetUpFault(XlaTestbed& group, const Params& params) {
  XLA_DEV_ASSIGN_OR_RETURN(auto fault,
                           engine::PlantedFault::Create(dynamic_cast<pjrt::Client&>(group.xla())));
  return std::make_unique<FailedUploads>(std::move(fault), params.word("upload_fails") == "yes");
}

std::vector<Finding> ConcludeFaults(const Measured& cases, const DeviceDescription& /*device*/) {
  const Measured faults = Compared(cases);
  if (faults.empty()) return {NothingCompared("a step with a fault and one without")};
  Finding finding =
      Contrast("A right result", *faults[0], "without a fault", BaselineOf(cases, *faults[0]));
  finding.text = fmt::format("A failed upload shows in the step that needs it after {}. {}",
                             FormatDuration(faults[0]->TypicalNote(kSeenNote)), finding.text);
  return {AsAnswer(finding, "Upload again, and go on with the same client.")};
}

}  // namespace

Scenario RecoveryScenario() {
  return {
      .name = "recovery",
      .question = "How soon does work go on after an upload fails?",
      .axes = {{.name = "upload_fails",
                .help = "whether a failed upload comes before the measured step",
                .words = {"no", "yes"}}},
      .table = {.params = {"upload_fails"},
                .figures = {{"detect", kSeenNote, Quantity::kTime}},
                .shows_throughput = false,
                .caption = "The time runs from the fault to the verified result of the next step."},
      .plan = PlanFaults,
      .set_up = SetUpFault,
      .conclude = ConcludeFaults,
  };
}

}  // namespace xla_dev::bench::on_xla
