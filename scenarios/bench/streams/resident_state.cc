#include "scenarios/bench/streams/resident_state.h"

#include <algorithm>
#include <deque>
#include <map>

namespace xla_dev::bench {

ResidentState FindResidentState(const HloModule& module, size_t first, bool donated) {
  const std::vector<Shape> inputs = module.ParameterArrays();
  const std::vector<Shape> outputs = module.ResultArrays();
  ResidentState state{std::vector<bool>(inputs.size()), std::vector<bool>(outputs.size())};
  std::fill_n(state.inputs.begin(), first, true);
  for (const Donation& donation : module.donations) {
    if (donated) state.inputs[donation.parameter] = true;
    if (donation.result && state.inputs[donation.parameter]) state.outputs[*donation.result] = true;
  }

  // As XLA does, a donor that names no result takes the first free one of its shape.
  std::map<std::string, std::deque<size_t>> free_outputs;
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!state.outputs[i]) free_outputs[outputs[i].ToString()].push_back(i);
  }
  for (const Donation& donation : module.donations) {
    std::deque<size_t>& fitting = free_outputs[inputs[donation.parameter].ToString()];
    if (donation.result || !state.inputs[donation.parameter] || fitting.empty()) continue;
    state.outputs[fitting.front()] = true;
    fitting.pop_front();
  }

  // A lone output with the shape of a lone weight is more likely a result than new state.
  if (!module.donations.empty() || outputs.size() == 1) return state;
  const auto run = std::ranges::search(outputs, std::span(inputs).first(first));
  std::fill_n(state.outputs.begin() + (run.begin() - outputs.begin()), run.size(), true);
  return state;
}

}  // namespace xla_dev::bench
