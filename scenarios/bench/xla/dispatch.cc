#include <algorithm>

#include "jax/jax.h"
#include "scenarios/bench/shared/queries.h"
#include "scenarios/bench/xla/xla_scenarios.h"
#include "scenarios/engine/small_programs.h"

namespace xla_dev::bench::on_xla {
namespace {

// Each step adds 1 to donated counters, so they show whether every step ran.
class CountedSteps final : public Workload {
 public:
  CountedSteps(pjrt::Executable executable, bool waits_for_each)
      : executable_(std::move(executable)), waits_for_each_(waits_for_each) {}

  absl::Status Prepare(pjrt::Xla& xla) {
    auto* const jax = dynamic_cast<jax::Jax*>(&xla);
    XLA_DEV_ASSIGN_OR_RETURN(stepper_, jax != nullptr
                                           ? jax->NewJittedCounter(executable_)
                                           : xla.NewStepper(executable_, /*carries_state=*/true));
    return absl::OkStatus();
  }

  absl::Status TakeTurn(Turn& turn) override {
    const std::vector<pjrt::Placement>& counters = executable_.signature.parameters;
    XLA_DEV_ASSIGN_OR_RETURN(const Literal start, CreateArray(counters.front().shard));
    turn.pattern().Fill(start.bytes());
    for (size_t i = 0; i < counters.size(); ++i)
      XLA_DEV_RETURN_IF_ERROR(stepper_->Upload(i, {start}));
    uint32_t steps = 0;
    XLA_DEV_RETURN_IF_ERROR(turn.MeasureEach(
        [&] {
          ++steps;
          return waits_for_each_ ? stepper_->Step() : stepper_->Enqueue();
        },
        [&] { return stepper_->Await(); }));

    for (uint32_t& word : start.data<uint32_t>()) word += steps;
    XLA_DEV_ASSIGN_OR_RETURN(const std::vector<Literal> ends, stepper_->Download());
    for (const Literal& end : ends) {
      if (!std::ranges::equal(end.bytes(), start.bytes()))
        return DataLoss("a counter is wrong after {} steps", steps);
    }
    return absl::OkStatus();
  }

 private:
  const pjrt::Executable executable_;
  std::unique_ptr<pjrt::Stepper> stepper_;
  const bool waits_for_each_;
};

absl::StatusOr<std::vector<Group>> PlanSteps(const PlanRequest& request) {
  const Choices& choices = request.choices;
  Group group;
  for (const Param& arrays : choices.Numbers("arrays", {1, 64})) {
    // On a CPU, XLA runs the smaller step on the caller's thread, and the larger on another thread.
    const std::vector<double> sizes = {4, arrays.number == 1 ? 4096.0 : 4};
    for (const Param& elements : choices.Numbers("elements", sizes)) {
      for (const Param& wait : choices.Words("wait", {"each", "once"})) {
        group.cases.push_back({.params = {{Runtime(request), arrays, elements, wait}},
                               .is_baseline = group.cases.empty()});
        group.device_bytes += 8 * arrays.integer() * elements.integer();
      }
    }
  }
  return std::vector{group};
}

absl::StatusOr<std::unique_ptr<Workload>> SetUpSteps(XlaTestbed& group, const Params& params) {
  XLA_DEV_ASSIGN_OR_RETURN(
      pjrt::Executable executable,
      group.xla().Compile(
          engine::AddOne(params.integer("elements"), params.integer("arrays"), /*donates=*/true),
          {}));
  auto steps = std::make_unique<CountedSteps>(std::move(executable), params.word("wait") == "each");
  XLA_DEV_RETURN_IF_ERROR(steps->Prepare(group.xla()));
  return steps;
}

std::vector<Finding> ConcludeSteps(const Measured& cases, const DeviceDescription& /*device*/) {
  if (Compared(cases).empty()) return {NothingCompared("two cases")};
  std::vector<Finding> findings;
  const int64_t fewest = SortedBy(cases, "arrays").front()->params.integer("arrays");
  for (const Measured& pair : GroupedBy(cases, {"arrays", "elements"})) {
    const Measured each = Where(pair, {{"wait", "each"}});
    const Measured once = Where(pair, {{"wait", "once"}});
    if (each.empty() || once.empty() || pair[0]->params.integer("arrays") != fewest) continue;
    const Finding finding = Contrast(
        fmt::format("A step on {} numbers that is waited for", pair[0]->params.integer("elements")),
        *each[0], "one queued behind others", *once[0]);
    findings.push_back(AsAnswer(
        finding, IsClearlyAbove(*finding.ratio, 1.25)
                     ? "Launch many such steps, and wait or read a result only after the last."
                     : ""));
  }
  for (const Measured& same : GroupedBy(Where(cases, {{"wait", "each"}}), {"elements"})) {
    const Measured sorted = SortedBy(same, "arrays");
    if (sorted.size() < 2) continue;
    const Finding finding = Contrast(
        fmt::format("A step with {} arrays", sorted.back()->params.integer("arrays")),
        *sorted.back(), fmt::format("one with {}", sorted.front()->params.integer("arrays")),
        *sorted.front());
    findings.push_back(AsAnswer(finding, IsClearlyAbove(*finding.ratio, 2)
                                             ? "Stack the small arrays of a short step."
                                             : ""));
  }
  if (findings.empty()) return {NothingCompared("both ways to wait, or two counts of arrays")};
  return findings;
}

}  // namespace

Scenario DispatchScenario() {
  return {
      .name = "dispatch",
      .question = "What does the smallest step cost?",
      .axes = {{.name = "wait",
                .help = "for each step, or once for many",
                .words = {"each", "once"}},
               {.name = "elements",
                .help = "how many numbers each array has",
                .quantity = Quantity::kCount,
                .min = 1,
                .max = 1 << 24},
               ArraysAxis()},
      .table = {.params = {"arrays", "elements", "wait"}, .speed_header = "rate against the first"},
      .plan = PlanSteps,
      .set_up = SetUpSteps,
      .conclude = ConcludeSteps,
  };
}

}  // namespace xla_dev::bench::on_xla
