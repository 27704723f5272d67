#pragma once

#include "scenarios/bench/harness/plugin_context.h"

namespace xla_dev::bench::on_plugin {

// In the order of pjrt::Semantics.
inline std::vector<std::string> SemanticsWords() {
  return {"during_call", "until_done", "zero_copy", "mutable_zero_copy"};
}

absl::StatusOr<std::unique_ptr<Workload>> SetUpTransfer(PluginContext& group, const Params& params);

}  // namespace xla_dev::bench::on_plugin
