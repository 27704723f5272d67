#include "scenarios/bench/shared/resident_state.h"

#include <algorithm>
#include <deque>
#include <map>

namespace xla_dev::bench {

ResidentState FindResidentState(const StepArrays& step, size_t first, bool donated) {
  const auto& [inputs, outputs, donations] = step;
  ResidentState state{std::vector<bool>(inputs.size()), std::vector<bool>(outputs.size())};
  std::fill_n(state.inputs.begin(), first, true);
  for (const Donation& donation : donations) {
    if (donated) state.inputs[donation.parameter] = true;
    if (donation.result && state.inputs[donation.parameter]) state.outputs[*donation.result] = true;
  }

  // As XLA does, a donor that names no result takes the first free one of its shape.
  std::map<std::string, std::deque<size_t>> free_outputs;
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!state.outputs[i]) free_outputs[outputs[i]].push_back(i);
  }
  const auto keep_output_of_type = [&](const std::string& type) {
    std::deque<size_t>& fitting = free_outputs[type];
    if (fitting.empty()) return;
    state.outputs[fitting.front()] = true;
    fitting.pop_front();
  };
  for (const Donation& donation : donations) {
    if (!donation.result && state.inputs[donation.parameter])
      keep_output_of_type(inputs[donation.parameter]);
  }

  // A lone output with the shape of a lone weight is more likely a result than new state.
  if (!donations.empty() || outputs.size() == 1) return state;
  for (const std::string& input : std::span(inputs).first(first)) keep_output_of_type(input);
  return state;
}

}  // namespace xla_dev::bench
