#include "collectives/clique.h"

#include <array>

#include "xla_dev/stream_executor/stream_executor.h"

namespace xla_dev::collectives {

const char* NameOf(Collective collective) {
  return std::to_array({"all_reduce", "all_gather", "reduce_scatter", "broadcast", "all_to_all"})
      .at(static_cast<size_t>(collective));
}

double BusFactor(Collective collective, int ranks) {
  if (collective == Collective::kBroadcast) return 1;
  return (collective == Collective::kAllReduce ? 2.0 : 1.0) * (ranks - 1) / ranks;
}

std::string WhyNoLibrary(bool on_host) { return on_host ? GlooRefusal() : NcclRefusal(); }

absl::StatusOr<std::unique_ptr<Clique>> Clique::Create(std::vector<Stream*> streams,
                                                       KeyValueStore& store,
                                                       const CliqueOptions& options) {
  if (streams.front()->executor().description().runs_on_host)
    return CreateGlooClique(static_cast<int>(streams.size()), store, options);
  return CreateNcclClique(std::move(streams), store, options);
}

}  // namespace xla_dev::collectives
