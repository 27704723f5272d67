
#include <variant>

#include <hwy/targets.h>

#include "xla_dev/backends/host/host_platform.h"
#include "xla_dev/backends/host/tile_functions.h"
#include "xla_dev/backends/host/tile_program.h"

namespace xla_dev::host {
namespace {

using Program = std::variant<TileProgram, compiler::MatMul>;

// Every step is this kernel. Its arguments are the program, the pool, and then the buffers.
void RunStep(const uint64_t* arguments) {
  const Program& program = *HostPointer<const Program>(arguments[0]);
  auto* const pool = HostPointer<ThreadPool>(arguments[1]);
  if (const auto* const tiles = std::get_if<TileProgram>(&program)) {
    return RunTiles(*tiles, arguments + 2, pool);
  }
  RunMatMul(std::get<compiler::MatMul>(program), arguments + 2, pool);
}

class HostCode final : public DeviceCode {
 public:
  HostCode(const compiler::Schedule& schedule, const StreamExecutor& executor) {
    for (const compiler::Step& step : schedule.steps) {
      const auto* const loop = std::get_if<compiler::Loop>(&step.work);
      steps_.push_back(
          {{NameOf(step), 2 + step.buffers.size(), &executor, reinterpret_cast<void*>(RunStep)},
           loop != nullptr ? Program(MakeTileProgram(*loop))
                           : std::get<compiler::MatMul>(step.work)});
    }
  }

  absl::Status Launch(size_t step, Stream& stream, KernelArguments buffers,
                      ThreadPool* pool) const override {
    absl::InlinedVector<uint64_t, 16> arguments = {
        reinterpret_cast<uint64_t>(&steps_[step].program), reinterpret_cast<uint64_t>(pool)};
    arguments.insert(arguments.end(), buffers.begin(), buffers.end());
    return stream.Launch(steps_[step].kernel, {}, arguments);
  }

 private:
  struct PreparedStep {
    Kernel kernel;
    Program program;
  };
  std::vector<PreparedStep> steps_;
};

// "AVX2".
std::string_view BestInstructionSet() {
  const int64_t usable = hwy::SupportedTargets() & HWY_TARGETS;
  return hwy::TargetName(usable & -usable);  // The best has the lowest bit.
}

class HostCompiler final : public Compiler {
 public:
  explicit HostCompiler(const StreamExecutor& executor) : executor_(executor) {}

  std::string_view version() override { return instruction_set_; }

  absl::StatusOr<std::unique_ptr<DeviceCode>> Load(const compiler::Schedule& schedule) override {
    return std::make_unique<HostCode>(schedule, executor_);
  }

 private:
  const StreamExecutor& executor_;
  const std::string_view instruction_set_ = BestInstructionSet();
};

}  // namespace

std::unique_ptr<Compiler> CreateHostCompiler(const StreamExecutor& executor) {
  return std::make_unique<HostCompiler>(executor);
}

}  // namespace xla_dev::host
