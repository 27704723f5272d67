#pragma once

#include <map>
#include <string>

#include "pjrt/client.h"
#include "scenarios/bench/harness/testbed.h"
#include "scenarios/plugin/program_file.h"

namespace xla_dev::bench {

using ProgramsByLabel = std::map<std::string, plugin::ProgramSource>;

// The testbed of the cases that run on a plug-in.
class PluginContext final : public Testbed {
 public:
  PluginContext(pjrt::Client& client, const ProgramsByLabel& programs, Memo memo)
      : Testbed(std::move(memo)), client_(client), programs_(programs) {}

  pjrt::Client& client() const { return client_; }
  const plugin::ProgramSource& ProgramOf(const Params& params) const {
    return programs_.at(std::string(params.word("module")));
  }

  // The group's one T, made by `T::Create(group, args...)`.
  template <typename T, typename... Args>
  absl::StatusOr<T*> Shared(const Args&... args) {
    return shared_.Get<T>(*this, args...);
  }

  absl::StatusOr<std::unique_ptr<Workload>> SetUp(const Scenario& scenario,
                                                  const Params& params) override;
  absl::StatusOr<Timeline> Trace(TracedTurn take_turn) override;

 private:
  pjrt::Client& client_;
  const ProgramsByLabel& programs_;
  SharedObjects shared_;
};

}  // namespace xla_dev::bench
