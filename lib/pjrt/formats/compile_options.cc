#include <xla.pb.h>

#include "pjrt/formats/formats.h"
#include "xla_dev/base/text.h"

namespace xla_dev::pjrt {

// As JAX sets them. A missing count would abort the plug-in, and debug options, even empty ones,
// would take the place of XLA's defaults.
std::string WriteCompileOptions(const Program& program, const Flags& flags,
                                std::span<const int> device_ids) {
  wire::CompileOptions options;
  options.set_tupled_parameters(program.tupled_parameters);
  wire::CompileOptions::Build& build = *options.mutable_build();
  build.set_device_ordinal(-1);
  build.set_replicas(program.replicas);
  build.set_partitions(program.partitions);
  build.set_spmd(true);
  build.set_shardy(true);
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
    wire::CompileOptions::Flag& flag = *options.add_flags();
    flag.set_name(name);
    // XLA reads a value of any type from text, but a boolean only as Python spells it.
    const std::string word = Lowercase(value);
    flag.mutable_value()->set_text(word == "true" ? "True" : word == "false" ? "False" : value);
  }
  return options.SerializeAsString();
}

}  // namespace xla_dev::pjrt
