#include <xla.pb.h>

#include "pjrt/formats/formats.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"

namespace xla_dev::pjrt {
namespace {

// XLA's numbers for O0 to O3.
absl::StatusOr<int> EffortNamed(const std::string& level) {
  if (level.size() == 2 && level[0] == 'O' && level[1] >= '0' && level[1] <= '3')
    return 10 * (level[1] - '0') + 9;
  return InvalidArgument("a level is O0, O1, O2 or O3, not {}", Quote(level));
}

}  // namespace

std::string SpellFlagValue(const std::string& value) {
  const std::string word = Lowercase(value);
  return word == "true" ? "True" : word == "false" ? "False" : value;
}

// The options are those that JAX sets. A missing count would abort the plug-in, and debug options,
// even empty ones, would take the place of XLA's defaults.
absl::StatusOr<std::string> WriteCompileOptions(const Program& program, const Flags& flags,
                                                std::span<const int> device_ids) {
  wire::CompileOptions options;
  options.set_tupled_parameters(program.tupled_parameters);
  wire::CompileOptions::Build& build = *options.mutable_build();
  build.set_device_ordinal(-1);
  build.set_replicas(program.replicas);
  build.set_partitions(program.partitions);
  build.set_spmd(true);
  // In StableHLO, XLA notices by itself if the shardings are those of the older partitioner.
  build.set_shardy(program.format == Program::Format::kMlir ||
                   program.code.find("sdy") != std::string::npos);
  build.set_memory_fitting_level(*EffortNamed("O2"));
  build.add_may_shard_parameters(true);
  build.add_may_shard_results(true);

  wire::CompileOptions::Assignment& assignment = *build.mutable_assignment();
  assignment.set_replicas(program.replicas);
  assignment.set_partitions(program.partitions);
  for (int partition = 0; partition < program.partitions; ++partition) {
    wire::CompileOptions::Partition& devices = *assignment.add_devices();
    for (int replica = 0; replica < program.replicas; ++replica)
      devices.add_replica_devices(device_ids[replica * program.partitions + partition]);
  }

  for (const auto& [name, value] : flags) {
    if (IsEffortOption(name)) {
      XLA_DEV_ASSIGN_OR_RETURN(const int effort, EffortNamed(value));
      if (name == kOptimizationLevel) build.set_optimization_level(effort);
      if (name == kMemoryFittingLevel) build.set_memory_fitting_level(effort);
      continue;
    }
    wire::CompileOptions::Flag& flag = *options.add_flags();
    flag.set_name(name);
    flag.mutable_value()->set_text(SpellFlagValue(value));
  }
  return options.SerializeAsString();
}

}  // namespace xla_dev::pjrt
