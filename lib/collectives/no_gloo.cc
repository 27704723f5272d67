#include "collectives/clique.h"
#include "xla_dev/base/status.h"

namespace xla_dev::collectives {

std::string GlooRefusal() {
  return "this build has no Gloo; install libgloo-dev, delete the build folder and build again";
}

absl::StatusOr<std::unique_ptr<Clique>> CreateGlooClique(int /*local_ranks*/,
                                                         KeyValueStore& /*store*/,
                                                         const CliqueOptions& /*options*/) {
  return NotFound("{}", GlooRefusal());
}

}  // namespace xla_dev::collectives
