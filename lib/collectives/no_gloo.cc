#include "collectives/clique.h"
#include "xla_dev/base/status.h"

namespace xla_dev::collectives {

std::string GlooRefusal() {
  return "this build has no Gloo, which collectives on the host need. Use the .deb, or build from "
         "source with libgloo-dev";
}

absl::StatusOr<std::unique_ptr<Clique>> CreateGlooClique(int /*local_ranks*/,
                                                         KeyValueStore& /*store*/,
                                                         const CliqueOptions& /*options*/) {
  return NotFound("{}", GlooRefusal());
}

}  // namespace xla_dev::collectives
