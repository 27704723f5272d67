#include "reports/formats/chrome_trace.h"
#include "scenarios/run/program_run.h"
#include "scenarios/workloads/array_files.h"
#include "system/running_clock.h"
#include "xla_dev/base/host_resources.h"
#include "xla_dev/base/units.h"
#include "xla_dev/compiler/compiler.h"
#include "xla_dev/hlo/parser.h"
#include "xla_dev/jit/launch_ops.h"
#include "xla_dev/jit/uncompiled.h"
#include "xla_dev/jit/xla_device.h"
#include "xla_dev/stream_executor/tracer.h"

namespace xla_dev::run {
namespace {

std::string Since(Nanos start) {
  return FormatDuration(static_cast<double>(RunningTime() - start));
}

// The device that is named, or else the first that is usable.
absl::StatusOr<std::unique_ptr<Backend>> OpenOneDevice(Platform& platform,
                                                       const std::vector<int>& named) {
  if (!named.empty()) return Backend::Create(platform, {.allowed_devices = std::set{named[0]}});
  for (int ordinal = 0; ordinal < platform.device_count(); ++ordinal) {
    if (platform.ExecutorForDevice(ordinal).ok()) return OpenOneDevice(platform, {ordinal});
  }
  return Backend::Create(platform);  // Its error says why no device is usable.
}

// Memory is checked beforehand, because Linux would promise it and then kill the process.
absl::Status CheckMemory(const HloModule& module, int64_t copies) {
  const int64_t needed =
      copies * (TotalBytes(module.ParameterArrays()) + TotalBytes(module.ResultArrays()));
  const int64_t available = ReadHostResources().available_memory;
  if (needed <= available) return absl::OkStatus();
  return InvalidArgument(
      "the module's inputs and outputs need {} of memory, and the limit is the {} available",
      FormatBytes(needed), FormatBytes(available));
}

// What the runtime lacks, or has no room for, is the module's fault and not the device's.
absl::Status BlameModule(const absl::Status& status) {
  const bool is_module = absl::IsUnimplemented(status) || absl::IsResourceExhausted(status);
  return is_module ? InvalidArgument("{}", Message(status)) : status;
}

class RuntimeRun final : public ProgramRun {
 public:
  RuntimeRun(Watchdog& watchdog, std::unique_ptr<Backend> backend)
      : watchdog_(watchdog), backend_(std::move(backend)), cache_(*backend_) {}

  absl::Status Load(const RunRequest& request, RunReply& reply) override {
    const engine::ProgramSource& source = request.source;
    const auto parsed = ParseHlo(source.hlo_text, source.path);
    if (absl::IsUnimplemented(parsed.status()))
      return InvalidArgument("{}\nReal XLA can run it: leave out --platform",
                             Message(parsed.status()));
    if (!parsed.ok()) return InvalidArgument("{}", Message(parsed.status()));
    const HloModule& module = **parsed;
    const absl::Status compiles = MakeSchedule(module).status();
    if (request.must_compile && !compiles.ok())
      return InvalidArgument("--must-compile: {}", Message(compiles));
    XLA_DEV_RETURN_IF_ERROR(
        CheckMemory(module, (compiles.ok() ? 2 : 3) + (request.traces ? 1 : 0)));
    if (!source.has_random_inputs()) {
      XLA_DEV_ASSIGN_OR_RETURN(inputs_, ReadInputs(module, source.input_files));
    }
    for (const Shape& shape : module.ParameterArrays()) {
      reply.input_types.push_back(shape.ToStringWithoutLayout());
      if (!source.has_random_inputs()) continue;
      XLA_DEV_ASSIGN_OR_RETURN(
          Literal input,
          pjrt::RandomArray(ArrayTypeOf(shape), source.seed * 1'000'003 + inputs_.size()));
      inputs_.push_back(std::move(input));
    }
    for (const Shape& shape : module.ResultArrays())
      reply.result_types.push_back(shape.ToStringWithoutLayout());
    reply.name = module.name;
    function_ = Function::FromModule(*parsed);
    compile_.emplace(cache_, *function_, InputRoles(), request.must_compile);
    return absl::OkStatus();
  }

  absl::StatusOr<std::vector<Result>> Run(const RunRequest& request, RunReply& reply) override {
    timeout_ = request.timeout;
    XLA_DEV_ASSIGN_OR_RETURN(device_,
                             XlaDevice::Create(*backend_, {.stream_mode = StreamMode::kMulti}));
    absl::StatusOr<std::vector<Result>> results =
        RunOnce(request.traces ? inputs_ : std::move(inputs_), reply.how);
    XLA_DEV_RETURN_IF_ERROR(BlameModule(results.status()));
    if (request.traces) XLA_DEV_RETURN_IF_ERROR(Trace(reply.timeline));
    return results;
  }

 private:
  void Enter(Stage stage) { watchdog_.Arm(static_cast<size_t>(stage), timeout_); }

  absl::Status Trace(Timeline& timeline) {
    XLA_DEV_ASSIGN_OR_RETURN(StreamExecutor* const executor,
                             backend_->stream_executor(backend_->default_ordinal()));
    XLA_DEV_ASSIGN_OR_RETURN(const auto tracer, Tracer::Create(*executor, kMostTracedSpans));
    tracer->Resume();
    std::string how;
    XLA_DEV_RETURN_IF_ERROR(RunOnce(std::move(inputs_), how).status());
    XLA_DEV_ASSIGN_OR_RETURN(timeline, tracer->Finish());
    return absl::OkStatus();
  }

  absl::StatusOr<std::vector<Result>> RunOnce(std::vector<Literal> inputs, std::string& how) {
    XLA_DEV_ASSIGN_OR_RETURN(const auto context, device_->GetDeviceContext());
    Enter(Stage::kUploading);
    OpValues uploaded;
    for (const Literal& input : std::exchange(inputs, {})) {
      XLA_DEV_ASSIGN_OR_RETURN(const Tensor on_host, Tensor::FromLiteral(input));
      XLA_DEV_ASSIGN_OR_RETURN(uploaded.emplace_back(), context->ToDevice(on_host));
    }
    XLA_DEV_ASSIGN_OR_RETURN(const OpValues outputs, Launch(uploaded, how));
    Enter(Stage::kDownloading);
    std::vector<Result> results;
    for (const OpValue& output : outputs) {
      XLA_DEV_ASSIGN_OR_RETURN(const Tensor on_host, context->ToHost(std::get<Tensor>(output)));
      results.push_back({ArrayTypeOf(on_host.shape()), *on_host.AsLiteral(on_host.shape())});
    }
    return results;
  }

  absl::StatusOr<OpValues> Launch(const OpValues& inputs, std::string& how) {
    Enter(Stage::kCompiling);
    Nanos start = RunningTime();
    XLA_DEV_ASSIGN_OR_RETURN(const CompileOp::Result result, compile_->Compute(*device_, inputs));
    const std::string compile_time = Since(std::exchange(start, RunningTime()));

    if (!result.compiled) {
      Enter(Stage::kEvaluating);
      XLA_DEV_ASSIGN_OR_RETURN(OpValues outputs, RunUncompiled(*device_, *function_, {}, inputs));
      how = fmt::format("evaluated on the CPU, because {}.", Message(compile_->gave_up_because()));
      return outputs;
    }
    Enter(Stage::kRunning);
    XLA_DEV_ASSIGN_OR_RETURN(OpValues outputs, RunOp(cache_).Compute(*device_, inputs, result.key));
    XLA_DEV_RETURN_IF_ERROR(device_->Sync());
    how = fmt::format("compiled for {} in {}; this first run took {}.", device_->name(),
                      compile_time, Since(start));
    return outputs;
  }

  Watchdog& watchdog_;
  Nanos timeout_ = 0;
  const std::unique_ptr<Backend> backend_;
  std::unique_ptr<XlaDevice> device_;
  CompilationCache cache_;
  std::optional<Function> function_;
  std::optional<CompileOp> compile_;
  std::vector<Literal> inputs_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<ProgramRun>> OpenOnRuntime(Worker& worker,
                                                          const RunRequest& request) {
  XLA_DEV_ASSIGN_OR_RETURN(auto backend, OpenOneDevice(worker.platform(), request.ordinals));
  return std::make_unique<RuntimeRun>(worker.watchdog(), std::move(backend));
}

}  // namespace xla_dev::run
