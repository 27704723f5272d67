#include <algorithm>
#include <numeric>

#include "jax/jax.h"
#include "scenarios/bench/shared/queries.h"
#include "scenarios/bench/xla/xla_scenarios.h"

namespace xla_dev::bench::on_xla {
namespace {

constexpr int64_t kShortVector = 4;

// Hands out lengths that are new to this process, since JAX keeps what it has compiled.
struct NewLengths {
  static absl::StatusOr<std::unique_ptr<NewLengths>> Create() {
    return std::make_unique<NewLengths>();
  }

  int64_t latest = kShortVector;
};

class Additions final : public Workload {
 public:
  // Without `lengths`, every addition has the same length.
  Additions(jax::Object additions, jax::Object step, NewLengths* lengths)
      : additions_(std::move(additions)), step_(std::move(step)), lengths_(lengths) {}

  Traits traits() const override { return {.fewest_operations = lengths_ == nullptr ? 1 : 3}; }

  absl::Status TakeTurn(Turn& turn) override {
    const auto add = [&] { return step_().status(); };
    if (lengths_ == nullptr) XLA_DEV_RETURN_IF_ERROR(Upload(kShortVector, turn.seed()));
    XLA_DEV_RETURN_IF_ERROR(
        lengths_ == nullptr
            ? turn.MeasureEach(add)
            : turn.MeasurePrepared([&] { return Upload(++lengths_->latest, turn.seed()); }, add));
    XLA_DEV_ASSIGN_OR_RETURN(const jax::Object result, additions_.Call("result"));
    XLA_DEV_ASSIGN_OR_RETURN(
        const Literal sums, jax::ViewOf(result, {&pjrt::ElementNamed("f32"), {std::ssize(sums_)}}));
    return std::ranges::equal(sums.data<const float>(), sums_) ? absl::OkStatus()
                                                               : DataLoss("a sum is wrong");
  }

 private:
  absl::Status Upload(int64_t length, uint64_t seed) {
    std::vector<float> a(length);
    const std::vector<float> b(length, static_cast<float>(seed % 1000));
    std::iota(a.begin(), a.end(), 1.0F);
    sums_.resize(length);
    std::ranges::transform(a, b, sums_.begin(), std::plus());
    return additions_.Do("upload", std::as_bytes(std::span(a)), std::as_bytes(std::span(b)));
  }

  const jax::Object additions_;
  const jax::Object step_;
  NewLengths* const lengths_;
  std::vector<float> sums_;
};

absl::StatusOr<std::vector<Group>> PlanAdditions(const PlanRequest& request) {
  const Choices& choices = request.choices;
  const bool by_default = !choices.IsSet("cache") && !choices.IsSet("op");
  Group group;
  for (const Param& cache : choices.Words("cache", {"hit", "miss"})) {
    for (const Param& op :
         choices.Words("op", {"jit", by_default && cache.word == "hit" ? "eager" : "jit"})) {
      const Params params{{Runtime(request), cache, op}};
      if (group.cases.empty() || group.cases.back().params.list != params.list)
        group.cases.push_back({.params = params, .is_baseline = group.cases.empty()});
    }
  }
  return std::vector{group};
}

absl::StatusOr<std::unique_ptr<Workload>> SetUpAdditions(XlaTestbed& group, const Params& params) {
  const jax::Object& binding = dynamic_cast<jax::Jax&>(group.xla()).binding();
  XLA_DEV_ASSIGN_OR_RETURN(const jax::Object additions,
                           binding.Call("Additions", params.word("op") == "jit"));
  XLA_DEV_ASSIGN_OR_RETURN(const jax::Object step, additions.Get("step"));
  XLA_DEV_ASSIGN_OR_RETURN(NewLengths* const lengths, group.Shared(NewLengths::Create));
  return std::make_unique<Additions>(additions, step,
                                     params.word("cache") == "miss" ? lengths : nullptr);
}

std::vector<Finding> ConcludeAdditions(const Measured& cases, const DeviceDescription& /*device*/) {
  const Measured plain = Where(cases, {{"cache", "hit"}, {"op", "jit"}});
  std::vector<Finding> findings;
  for (const CaseResult* one : plain.empty() ? Measured() : Compared(cases)) {
    if (one->params.word("cache") == "miss") {
      findings.push_back(AsAnswer(
          Contrast(one->params.word("op") == "jit"
                       ? "A jitted a + b on a new shape, which compiles,"
                       : "An a + b outside jit on a new shape",
                   *one, "a jitted one on a known shape", *plain.front()),
          "Pad inputs to a few shapes, and keep values that change out of static_argnums."));
    } else if (one != plain.front()) {
      const Finding finding =
          Contrast("An a + b outside jit", *one, "a jitted one", *plain.front());
      findings.push_back(AsAnswer(
          finding, IsClearlyAbove(*finding.ratio)
                       ? "Each operation outside jit pays that, so put the whole step under one."
                       : ""));
    }
  }
  if (findings.empty()) return {NothingCompared("a jitted call on a known shape, and another")};
  return findings;
}

}  // namespace

Scenario LaunchScenario() {
  return {
      .name = "launch",
      .question = "What does a call cost, and one that has to compile?",
      .axes = {{.name = "cache",
                .help = "whether JAX has compiled the function for this shape before",
                .words = {"hit", "miss"}},
               {.name = "op", .help = "under jax.jit, or outside it", .words = {"jit", "eager"}}},
      .table = {.params = {"cache", "op"},
                .speed_header = "rate against the first",
                .caption =
                    "One operation adds two short vectors, and waits. A larger function takes "
                    "longer to compile."},
      .plan = PlanAdditions,
      .set_up = SetUpAdditions,
      .conclude = ConcludeAdditions,
  };
}

}  // namespace xla_dev::bench::on_xla
