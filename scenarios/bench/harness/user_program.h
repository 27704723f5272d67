#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "scenarios/plugin/program_file.h"
#include "scenarios/plugin/survey.h"

namespace xla_dev::bench {

struct LabelledFiles {
  std::vector<std::string> labels;
  std::vector<plugin::ProgramFile> files;
};

// Each is "[LABEL=]PATH". The label is by default the file's stem or, where stems clash, the name
// of its folder.
absl::StatusOr<LabelledFiles> OpenUserFiles(std::span<const std::string> specs,
                                            std::span<const std::string> input_files);

// A program of the user's for a plug-in, with what planning needs to know of it.
struct UserProgram {
  std::string label;
  plugin::ProgramSource source;
  absl::StatusOr<plugin::ProgramSurvey> survey = plugin::ProgramSurvey();
};

}  // namespace xla_dev::bench
