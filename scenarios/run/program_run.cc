#include "scenarios/run/program_run.h"

#include <algorithm>
#include <filesystem>

#include <re2/re2.h>

#include "reports/formats/chrome_trace.h"
#include "scenarios/engine/survey.h"
#include "scenarios/workloads/array_files.h"
#include "system/running_clock.h"
#include "xla_dev/base/host_resources.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"
#include "xla_dev/compiler/compiler.h"
#include "xla_dev/hlo/parser.h"
#include "xla_dev/jit/launch_ops.h"
#include "xla_dev/jit/uncompiled.h"
#include "xla_dev/jit/xla_device.h"
#include "xla_dev/shape/element.h"
#include "xla_dev/stream_executor/tracer.h"

namespace xla_dev::run {
namespace {

// One program on one engine. A program that the engine cannot take is InvalidArgument.
class ProgramRun {
 public:
  struct Result {
    pjrt::ArrayType type;
    Literal array;
  };

  virtual ~ProgramRun() = default;
  virtual absl::Status Load(const RunRequest& request, RunReply& reply) = 0;
  virtual absl::StatusOr<std::vector<Result>> Run(const RunRequest& request, RunReply& reply) = 0;
};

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

class XlaRun final : public ProgramRun {
 public:
  explicit XlaRun(pjrt::Xla& xla) : xla_(xla) {}

  absl::Status Load(const RunRequest& request, RunReply& reply) override {
    engine::ProgramSource source = request.source;
    source.hlo_text.clear();  // The evaluator is too slow for a command that is only to run it.
    XLA_DEV_ASSIGN_OR_RETURN(program_, engine::LoadedProgram::Load(xla_, std::move(source)));
    const pjrt::Signature& signature = program_->signature();
    reply.name = signature.name;
    reply.missing_constants = program_->inputs().remarks().constants;
    reply.input_types =
        WholeTypes(std::span(signature.parameters).subspan(program_->inputs().hidden()));
    reply.result_types = WholeTypes(signature.results);
    return absl::OkStatus();
  }

  absl::StatusOr<std::vector<Result>> Run(const RunRequest& request, RunReply& reply) override {
    XLA_DEV_RETURN_IF_ERROR(program_->RunFirst());
    const pjrt::Executable& executable = program_->executable();
    reply.how = fmt::format(
        "compiled by {}{} in {}; this first run took {}.",
        engine::NameInSentence(xla_.description()),
        executable.devices > 1 ? fmt::format(" for {} devices", executable.devices) : "",
        FormatDuration(static_cast<double>(executable.compile_time)),
        FormatDuration(static_cast<double>(program_->first_run_time())));
    const absl::StatusOr<engine::ResultCheck> check = program_->Check(program_->results());
    if (!absl::IsDataLoss(check.status())) XLA_DEV_RETURN_IF_ERROR(check.status());
    reply.check = check.value_or(engine::ResultCheck());
    reply.mismatch = Message(check.status());
    if (request.traces) XLA_DEV_RETURN_IF_ERROR(Trace(reply));

    std::vector<Result> results;
    for (size_t i = 0; i < program_->results().size(); ++i)
      results.push_back({executable.signature.results[i].whole, program_->results()[i]});
    return results;
  }

 private:
  absl::Status Trace(RunReply& reply) {
    XLA_DEV_ASSIGN_OR_RETURN(const auto stepper, program_->NewStepper(program_->executable()));
    XLA_DEV_RETURN_IF_ERROR(program_->Restart(*stepper));
    XLA_DEV_ASSIGN_OR_RETURN(reply.timeline,
                             xla_.Profile([&] { return stepper->Step(); }, kMostTracedSpans));
    reply.names_operations = xla_.description().has_profiler;
    return absl::OkStatus();
  }

  pjrt::Xla& xla_;
  std::unique_ptr<engine::LoadedProgram> program_;
};

absl::StatusOr<std::unique_ptr<ProgramRun>> OpenRun(Worker& worker, const RunRequest& request) {
  if (request.engine.kind == EngineKind::kRuntime) {
    XLA_DEV_ASSIGN_OR_RETURN(auto backend, OpenOneDevice(worker.platform(), request.ordinals));
    return std::make_unique<RuntimeRun>(worker.watchdog(), std::move(backend));
  }
  const int first = request.ordinals.empty() ? 0 : request.ordinals.front();
  XLA_DEV_ASSIGN_OR_RETURN(pjrt::Xla* const xla,
                           worker.OpenXla({request.engine, first, request.devices}));
  return std::make_unique<XlaRun>(*xla);
}

// The result's first few elements, as text.
std::string Preview(const ProgramRun::Result& result) {
  const Literal& array = result.array;
  constexpr int64_t kShown = 4;
  const PrimitiveType type = array.shape().element_type();
  std::vector<std::string> parts;
  for (int64_t i = 0; i < std::min(array.shape().element_count(), kShown); ++i) {
    parts.push_back(FormatElement(type, LoadElement(array.bytes().data(), ByteWidth(type), i)));
  }
  if (array.shape().element_count() > kShown) parts.emplace_back("...");
  const pjrt::ElementType& element = *result.type.element;
  return (element.is_complex()  ? "parts: "
          : element.is_narrow() ? "bytes: "
                                : "") +
         Join(parts, ", ");
}

void DescribeResults(std::span<const ProgramRun::Result> results, RunReply& reply) {
  std::vector<Literal> arrays;
  for (const ProgramRun::Result& result : results) {
    reply.previews.push_back(Preview(result));
    arrays.push_back(result.array);
  }
  reply.share_not_finite = ShareNotFinite(arrays);
}

// Beside arg0.npy, out0.npy is what a program must give for those inputs. So it may be written
// once, from those very inputs, and never replaced.
absl::Status CheckNoSavedCase(const std::filesystem::path& folder,
                              std::span<const std::string> input_files) {
  std::error_code error;
  const auto argument = [&](size_t i) { return folder / fmt::format("arg{}.npy", i); };
  if (!std::filesystem::exists(argument(0), error)) return absl::OkStatus();
  bool has_those_inputs = !input_files.empty();
  for (size_t i = 0; i < input_files.size(); ++i)
    has_those_inputs &= std::filesystem::equivalent(input_files[i], argument(i), error);
  if (has_those_inputs && !std::filesystem::exists(folder / "out0.npy", error))
    return absl::OkStatus();
  return InvalidArgument(
      "{} has arg0.npy, so its outN.npy are the results that are expected for those inputs; choose "
      "another --output-dir. To run on those inputs, name the folder in place of its program",
      Quote(folder.string()));
}

}  // namespace

absl::Status Serve(Worker& worker) {
  std::unique_ptr<ProgramRun> run;
  std::vector<ProgramRun::Result> results;
  RunReply reply;
  return worker.Serve<RunRequest>([&](const RunRequest& request) -> absl::StatusOr<RunReply> {
    worker.watchdog().Arm(static_cast<size_t>(request.stage), request.timeout);
    if (request.stage == Stage::kOpening) {
      XLA_DEV_ASSIGN_OR_RETURN(run, OpenRun(worker, request));
    }
    if (request.stage == Stage::kLoading) XLA_DEV_RETURN_IF_ERROR(run->Load(request, reply));
    if (request.stage == Stage::kRunning) {
      XLA_DEV_ASSIGN_OR_RETURN(results, run->Run(request, reply));
      DescribeResults(results, reply);
    }
    for (size_t i = 0; i < request.paths.size(); ++i)
      XLA_DEV_RETURN_IF_ERROR(WriteArrayFile(request.paths[i], results[i].type, results[i].array));
    return reply;
  });
}

absl::StatusOr<std::vector<std::string>> PrepareOutputs(const std::string& folder, size_t count,
                                                        std::span<const std::string> input_files) {
  XLA_DEV_RETURN_IF_ERROR(CheckNoSavedCase(folder, input_files));
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) {
    return InvalidArgument("cannot make the folder {}: {}", Quote(folder), error.message());
  }
  std::vector<std::string> paths;
  for (size_t i = 0; i < count; ++i) {
    paths.push_back(std::filesystem::path(folder == "." ? "" : folder) /
                    fmt::format("out{}.npy", i));
  }
  for (const auto& entry : std::filesystem::directory_iterator(folder, error)) {
    size_t number = 0;
    if (!RE2::FullMatch(entry.path().filename().string(), R"(out(\d+)\.npy)", &number) ||
        number < count)
      continue;
    return InvalidArgument(
        "{} is left from a run with more outputs, and could be taken for one of this run's {}; "
        "remove it, or choose another --output-dir",
        Quote(entry.path().string()), count);
  }
  return paths;
}

}  // namespace xla_dev::run
