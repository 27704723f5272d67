#pragma once

#include <optional>
#include <string>

#include "reports/importers/run.h"

namespace xla_dev {

// What a sample's time depends on beside the code and the machine. `gate`, `compare` and `history`
// compare only samples of the same work.
struct Work {
  // `compared` names the figure that is judged.
  static Work Of(const BenchmarkId& id, const Sample& sample, std::string_view compared);

  // Why the two cannot be compared, with the cure. Nothing if they can.
  std::optional<std::string> WhyDifferent(const Work& other) const;

  bool operator==(const Work&) const = default;

  // Each is the figure of that name, if the sample has it.
  std::optional<double> compiler;
  std::optional<double> inputs;
  std::optional<double> version;
  std::optional<double> size;
  bool has_unknown_size = false;  // It sized its own kernel, and its file does not say how.
};

}  // namespace xla_dev
