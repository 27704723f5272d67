#include "scenarios/run/device_run.h"

#include "reports/formats/chrome_trace.h"
#include "system/running_clock.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/units.h"
#include "xla_dev/jit/launch_ops.h"
#include "xla_dev/jit/uncompiled.h"
#include "xla_dev/jit/xla_device.h"
#include "xla_dev/stream_executor/tracer.h"

namespace xla_dev::run {
namespace {

std::string Since(Nanos start) {
  return FormatDuration(static_cast<double>(RunningTime() - start));
}

class ModuleOnDevice {
 public:
  ModuleOnDevice(Backend& backend, XlaDevice& device, Function function, bool must_compile,
                 DeviceRun::StageObserver on_stage)
      : device_(device),
        function_(std::move(function)),
        cache_(backend),
        compile_(cache_, function_, {}, must_compile),
        on_stage_(on_stage) {}

  absl::StatusOr<DeviceRun> Run(std::vector<Literal> inputs) {
    XLA_DEV_ASSIGN_OR_RETURN(const auto context, device_.GetDeviceContext());
    on_stage_(DeviceRun::Stage::kUploading);
    OpValues uploaded;
    for (const Literal& input : std::exchange(inputs, {})) {
      XLA_DEV_ASSIGN_OR_RETURN(const Tensor on_host, Tensor::FromLiteral(input));
      XLA_DEV_ASSIGN_OR_RETURN(uploaded.emplace_back(), context->ToDevice(on_host));
    }
    DeviceRun run;
    XLA_DEV_ASSIGN_OR_RETURN(const OpValues outputs, Launch(uploaded, run.how));
    on_stage_(DeviceRun::Stage::kDownloading);
    for (const OpValue& output : outputs) {
      XLA_DEV_ASSIGN_OR_RETURN(const Tensor on_host, context->ToHost(std::get<Tensor>(output)));
      run.outputs.push_back(*on_host.AsLiteral(on_host.shape()));
    }
    return run;
  }

 private:
  absl::StatusOr<OpValues> Launch(const OpValues& inputs, std::string& how) {
    on_stage_(DeviceRun::Stage::kCompiling);
    Nanos start = RunningTime();
    XLA_DEV_ASSIGN_OR_RETURN(const CompileOp::Result result, compile_.Compute(device_, inputs));
    const std::string compile_time = Since(std::exchange(start, RunningTime()));

    if (!result.compiled) {
      on_stage_(DeviceRun::Stage::kEvaluating);
      XLA_DEV_ASSIGN_OR_RETURN(OpValues outputs, RunUncompiled(device_, function_, {}, inputs));
      how = fmt::format("evaluated on the CPU, because {}.", Message(compile_.gave_up_because()));
      return outputs;
    }
    on_stage_(DeviceRun::Stage::kRunning);
    XLA_DEV_ASSIGN_OR_RETURN(OpValues outputs, RunOp(cache_).Compute(device_, inputs, result.key));
    XLA_DEV_RETURN_IF_ERROR(device_.Sync());
    how = fmt::format("compiled for {} in {}; this first run took {}.", device_.name(),
                      compile_time, Since(start));
    return outputs;
  }

  XlaDevice& device_;
  const Function function_;
  CompilationCache cache_;
  CompileOp compile_;
  DeviceRun::StageObserver on_stage_;
};

}  // namespace

absl::StatusOr<DeviceRun> DeviceRun::Perform(Backend& backend,
                                             const std::shared_ptr<const HloModule>& module,
                                             std::vector<Literal> inputs, const Options& options,
                                             DeviceRun::StageObserver on_stage) {
  XLA_DEV_ASSIGN_OR_RETURN(const auto device,
                           XlaDevice::Create(backend, {.stream_mode = StreamMode::kMulti}));
  ModuleOnDevice on_device(backend, *device, Function::FromModule(module), options.must_compile,
                           on_stage);
  if (!options.traces) return on_device.Run(std::move(inputs));

  XLA_DEV_ASSIGN_OR_RETURN(DeviceRun run, on_device.Run(inputs));
  XLA_DEV_ASSIGN_OR_RETURN(StreamExecutor* const executor,
                           backend.stream_executor(backend.default_ordinal()));
  XLA_DEV_ASSIGN_OR_RETURN(const auto tracer, Tracer::Create(*executor, kMostTracedSpans));
  tracer->Resume();
  XLA_DEV_RETURN_IF_ERROR(on_device.Run(std::move(inputs)).status());
  XLA_DEV_ASSIGN_OR_RETURN(run.timeline, tracer->Finish());
  run.timeline.name = module->name;
  return run;
}

absl::StatusOr<std::unique_ptr<Backend>> OpenOneDevice(Platform& platform,
                                                       const std::vector<int>& named) {
  if (!named.empty()) return Backend::Create(platform, {.allowed_devices = std::set{named[0]}});
  for (int ordinal = 0; ordinal < platform.device_count(); ++ordinal) {
    if (platform.ExecutorForDevice(ordinal).ok()) return OpenOneDevice(platform, {ordinal});
  }
  return Backend::Create(platform);  // Its error says why no device is usable.
}

}  // namespace xla_dev::run
