#include <algorithm>

#include "scenarios/bench/catalog.h"
#include "scenarios/bench/shared/queries.h"
#include "xla_dev/base/text.h"
#include "xla_dev/hlo/parser.h"
#include "xla_dev/jit/launch_ops.h"
#include "xla_dev/jit/xla_device.h"

namespace xla_dev::bench {
namespace {

constexpr int64_t kFewestElements = 4;

// Builds, for any length, a function that gives x + y and adds x to each variable after them.
absl::StatusOr<FunctionBody> BuildAdd(std::span<const Argument> arguments) {
  const std::string shape = arguments[0].value->shape().ToStringWithoutLayout();
  FunctionBody body;
  std::string text = fmt::format("add {{ x = {} parameter(0)\n", shape);
  std::string shapes;
  std::string sums;
  for (size_t i = 1; i < arguments.size(); ++i) {
    text += fmt::format("p{0} = {1} parameter({0})\ns{0} = {1} add(x, p{0})\n", i, shape);
    shapes += (i > 1 ? "," : "") + shape;
    sums += fmt::format("{}s{}", i > 1 ? "," : "", i);
    if (i > 1) body.updates.push_back(i);
  }
  XLA_DEV_ASSIGN_OR_RETURN(body.module,
                           ParseHlo(fmt::format("{}all = ({}) tuple({}) }}", text, shapes, sums)));
  return body;
}

class Launches final : public Workload {
 public:
  Launches(RuntimeTestbed& group, XlaDevice& device, const Params& params)
      : device_(device),
        misses_(params.word("cache") == "miss"),
        in_one_op_(params.word("op") == "launch"),
        variables_(params.integer("variables")),
        // A cache with room for one executable misses every time if two shapes take turns.
        calls_(std::max<int64_t>(params.integer("shapes"), misses_ ? 2 : 1)),
        cache_(group.backend(), misses_ ? 1 : calls_.size()),
        launch_(cache_, {.name = "add", .build = BuildAdd}, InputRoles::Ordered(0, 2, variables_)),
        compile_(cache_, {.name = "add", .build = BuildAdd}, InputRoles::Ordered(0, 2, variables_),
                 /*must_compile=*/true) {}

  absl::Status TakeTurn(Turn& turn) override {
    XLA_DEV_ASSIGN_OR_RETURN(context_, device_.GetDeviceContext());
    XLA_DEV_RETURN_IF_ERROR(LayDown(turn.pattern()));
    while (!misses_ && launched_ < calls_.size())
      XLA_DEV_RETURN_IF_ERROR(RunNext());  // Fills the cache.

    const size_t launched = launched_;
    const int64_t compiled = cache_.stats().compilations;
    XLA_DEV_RETURN_IF_ERROR(turn.MeasureEach([&] { return RunNext(); }));
    const auto compilations = static_cast<size_t>(cache_.stats().compilations - compiled);
    if (compilations != (misses_ ? launched_ - launched : 0)) {
      return Internal("{} launches compiled {} times", launched_ - launched, compilations);
    }
    return Verify(turn.pattern());
  }

 private:
  struct Call {
    OpValues inputs;
    OpValues outputs;
    uint32_t times = 0;
  };

  // Input `i` of every call is the pattern from word `i` on.
  absl::Status LayDown(const Pattern& pattern) {
    int64_t length = kFewestElements;
    for (Call& call : calls_) {
      call = {};
      for (size_t i = 0; i < 2 + variables_; ++i) {
        XLA_DEV_ASSIGN_OR_RETURN(const Tensor on_host,
                                 Tensor::OnHost(PrimitiveType::kU32, {length}));
        pattern.Fill(on_host.bytes(), 4 * i);
        XLA_DEV_ASSIGN_OR_RETURN(Tensor input, context_->ToDevice(on_host));
        call.inputs.push_back(i < 2 ? OpValue(std::move(input))
                                    : std::make_shared<Variable>(std::move(input)));
      }
      ++length;
    }
    return absl::OkStatus();
  }

  absl::Status RunNext() {
    Call& call = calls_[launched_++ % calls_.size()];
    call.times += 1;
    call.outputs.clear();
    if (in_one_op_) {
      XLA_DEV_ASSIGN_OR_RETURN(call.outputs, launch_.Compute(device_, call.inputs));
    } else {
      XLA_DEV_ASSIGN_OR_RETURN(const CompileOp::Result compiled,
                               compile_.Compute(device_, call.inputs));
      XLA_DEV_ASSIGN_OR_RETURN(call.outputs,
                               RunOp(cache_).Compute(device_, call.inputs, compiled.key));
    }
    return context_->compute_stream().BlockHostUntilDone();
  }

  absl::Status Verify(const Pattern& pattern) const {
    for (const Call& call : calls_) {
      if (call.times == 0) continue;
      XLA_DEV_RETURN_IF_ERROR(VerifySum(pattern, std::get<Tensor>(call.outputs[0]), 1, 1));
      for (size_t i = 2; i < call.inputs.size(); ++i) {
        XLA_DEV_ASSIGN_OR_RETURN(const Tensor value,
                                 std::get<std::shared_ptr<Variable>>(call.inputs[i])->Read());
        XLA_DEV_RETURN_IF_ERROR(VerifySum(pattern, value, i, call.times));
      }
    }
    return absl::OkStatus();
  }

  absl::Status VerifySum(const Pattern& pattern, const Tensor& sum, size_t input,
                         uint32_t times_x) const {
    XLA_DEV_ASSIGN_OR_RETURN(const Tensor on_host, context_->ToHost(sum));
    const std::span<const uint32_t> words = on_host.data<uint32_t>();
    for (size_t i = 0; i < words.size(); ++i) {
      const uint32_t expected = pattern.Word(input + i) + times_x * pattern.Word(i);
      if (words[i] != expected) {
        return DataLoss("wrong sum in element {}: expected {:#010x}, found {:#010x}", i, expected,
                        words[i]);
      }
    }
    return absl::OkStatus();
  }

  XlaDevice& device_;
  const bool misses_;
  const bool in_one_op_;
  const size_t variables_;
  std::vector<Call> calls_;
  CompilationCache cache_;
  LocalLaunch launch_;
  CompileOp compile_;
  std::shared_ptr<const DeviceContext> context_;
  size_t launched_ = 0;
};

absl::StatusOr<std::unique_ptr<Workload>> SetUpLaunch(RuntimeTestbed& group, const Params& params) {
  // The cases share one stream, so that none differs by where its thread happens to run.
  XLA_DEV_ASSIGN_OR_RETURN(XlaDevice* const device,
                           group.Shared(XlaDevice::Create, group.backend(), XlaDevice::Options()));
  return std::make_unique<Launches>(group, *device, params);
}

Params Plainest() {
  return {{Word("cache", "hit"), Word("op", "launch"), Number("variables", Quantity::kCount, 0),
           Number("shapes", Quantity::kCount, 1)}};
}

// By default, the plainest case and those that differ from it in one way.
std::vector<Params> DefaultCases(const PlanRequest& request) {
  // A GPU gets fewer shapes, since its compiler takes a tenth of a second for each.
  const double shapes = (request.device.runs_on_host ? 256.0 : 16.0) / (request.quick ? 4 : 1);
  const std::vector<Param> changes = {Word("cache", "miss"), Word("op", "compile_run"),
                                      Number("variables", Quantity::kCount, 1),
                                      Number("shapes", Quantity::kCount, shapes)};
  std::vector<Params> cases = {Plainest()};
  for (size_t axis = changes.size(); axis-- > 0;) {
    cases.emplace_back(Plainest()).list[axis] = changes[axis];
  }
  return cases;
}

std::vector<Params> ChosenCases(const Choices& choices) {
  std::vector<Params> cases;
  for (const Param& cache : choices.Words("cache", {"hit"})) {
    for (const Param& op : choices.Words("op", {"launch"})) {
      for (const Param& variables : choices.Numbers("variables", {0})) {
        for (const Param& shapes : choices.Numbers("shapes", {1})) {
          cases.push_back({{cache, op, variables, shapes}});
        }
      }
    }
  }
  return cases;
}

absl::StatusOr<std::vector<Group>> PlanLaunch(const PlanRequest& request) {
  const bool chosen = std::ranges::any_of(
      Plainest().list, [&](const Param& axis) { return request.choices.IsSet(axis.name); });
  Group group;
  for (const Params& params : chosen ? ChosenCases(request.choices) : DefaultCases(request)) {
    group.cases.push_back({.params = params,
                           .is_baseline = params.list == Plainest().list,
                           .skip_reason = request.device.compiler_refusal});
    const int64_t shapes = params.integer("shapes");
    group.device_bytes += shapes * (3 + params.integer("variables")) * (4 * shapes + 256);
    group.long_turn = std::max(group.long_turn, shapes * 50 * kMillisecond);
  }
  return std::vector{group};
}

std::string Difference(const Params& params) {
  std::vector<std::string> parts;
  if (params.word("cache") == "miss") parts.emplace_back("that has to compile");
  if (params.word("op") == "compile_run") {
    parts.emplace_back("split into a compile op and a run op");
  }
  if (const int64_t count = params.integer("variables")) {
    parts.push_back(count == 1 ? "that updates a variable"
                               : fmt::format("that updates {} variables", count));
  }
  if (params.integer("shapes") > 1) {
    parts.push_back(fmt::format("among {} shapes", params.integer("shapes")));
  }
  return Join(parts, ", ");
}

std::vector<Finding> ConcludeLaunch(const Measured& cases, const DeviceDescription& /*device*/) {
  std::vector<Finding> findings;
  for (const CaseResult* result : Compared(cases)) {
    Finding finding = Contrast("A launch " + Difference(result->params), *result, "a plain one",
                               BaselineOf(cases, *result));
    if (result->params.word("cache") == "miss" &&
        std::ranges::none_of(findings, &Finding::is_answer)) {
      findings.insert(findings.begin(),
                      AsAnswer(finding, IsClearlyAbove(*finding.ratio)
                                            ? "Give a Function few shapes: each new one compiles."
                                            : "Compiling so small a function costs little here."));
    } else {
      findings.push_back(std::move(finding));
    }
  }
  if (findings.empty()) findings.push_back(NothingCompared("a plain launch and another kind"));
  return findings;
}

}  // namespace

Scenario LaunchScenario() {
  return {
      .name = "launch",
      .question = "What does it cost to launch a compiled function?",
      .axes = {{.name = "cache",
                .help = "whether the executable is cached",
                .words = {"hit", "miss"}},
               {.name = "op",
                .help = "LocalLaunch, or CompileOp and then RunOp",
                .words = {"launch", "compile_run"}},
               {.name = "variables",
                .help = "how many variables each launch updates",
                .quantity = Quantity::kCount,
                .max = 256},
               {.name = "shapes",
                .help = "how many shapes the launches take in turn",
                .quantity = Quantity::kCount,
                .min = 1,
                .max = 4096}},
      .table = {.params = {"cache", "op", "variables", "shapes"},
                .caption =
                    "One operation adds vectors of a few elements, and waits for the result."},
      .plan = PlanLaunch,
      .set_up = SetUpLaunch,
      .conclude = ConcludeLaunch,
  };
}

}  // namespace xla_dev::bench
