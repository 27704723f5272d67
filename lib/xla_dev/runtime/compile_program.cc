#include "xla_dev/runtime/compile_program.h"

#include <map>

#include "xla_dev/base/status.h"
#include "xla_dev/runtime/executable.h"

namespace xla_dev {
namespace {

void AppendArrays(const Shape& shape, std::map<size_t, Shape>& arrays) {
  for (const Shape* node : shape.Nodes()) {
    if (node->is_array()) arrays.emplace(arrays.size(), *node);
  }
}

void AppendArrays(const ShapedBuffer& buffer, std::vector<DeviceMemory>& arrays) {
  const auto nodes = buffer.device_shape().Nodes();
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (nodes[i]->is_array()) arrays.push_back(buffer.regions()[i]);
  }
}

class CompiledModule {
 public:
  CompiledModule(Backend& backend, std::shared_ptr<const HloModule> module, CompileOptions options)
      : backend_(backend), module_(std::move(module)), options_(std::move(options)) {}

  absl::StatusOr<const Executable*> For(int ordinal) {
    const MutexLock lock(mutex_);
    std::unique_ptr<Executable>& executable = executables_[ordinal];
    if (!executable) {
      XLA_DEV_ASSIGN_OR_RETURN(executable,
                               Executable::Compile(backend_, ordinal, *module_, options_));
    }
    return executable.get();
  }

  absl::Status Enqueue(const Execution& execution) {
    XLA_DEV_ASSIGN_OR_RETURN(const Executable* executable,
                             For(execution.stream().executor().ordinal()));
    std::vector<DeviceMemory> arguments;
    std::vector<DeviceMemory> results;
    for (size_t i = 0; i < module_->entry->parameters.size(); ++i) {
      AppendArrays(execution.argument(i), arguments);
    }
    AppendArrays(execution.result(), results);
    RunOptions options = execution.options();
    options.stream = &execution.stream();
    return executable->Enqueue(arguments, results, options).status;
  }

 private:
  Backend& backend_;
  const std::shared_ptr<const HloModule> module_;
  const CompileOptions options_;
  Mutex mutex_;
  std::map<int, std::unique_ptr<Executable>> executables_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

absl::StatusOr<Program> CompileProgram(Backend& backend, int ordinal,
                                       std::shared_ptr<const HloModule> module) {
  const TransferManager& transfers = backend.transfer_manager();
  Program program{.result = module->entry->root->shape};
  CompileOptions options;
  for (const HloInstruction* parameter : module->entry->parameters) {
    program.parameters.push_back(transfers.HostShapeToDeviceShape(parameter->shape));
    AppendArrays(program.parameters.back(), options.stored_parameters);
  }
  AppendArrays(transfers.HostShapeToDeviceShape(program.result), options.stored_results);

  const auto compiled =
      std::make_shared<CompiledModule>(backend, std::move(module), std::move(options));
  XLA_DEV_RETURN_IF_ERROR(compiled->For(ordinal).status());
  program.enqueue = [compiled](const Execution& execution) { return compiled->Enqueue(execution); };
  return program;
}

}  // namespace xla_dev
