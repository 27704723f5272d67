#pragma once

#include <span>
#include <string>
#include <vector>

#include "reports/bench/report.h"
#include "scenarios/bench/harness/params.h"
#include "scenarios/engine/program_file.h"
#include "scenarios/engine/survey.h"
#include "xla_dev/hlo/module.h"

namespace xla_dev::bench {

struct LabelledFiles {
  std::vector<std::string> labels;
  std::vector<engine::ProgramFile> files;
};

// Each of `specs` is "[LABEL=]PATH". The default label is the file's stem or, where stems clash,
// the name of its folder. A dump's default label is its program's name.
absl::StatusOr<LabelledFiles> OpenUserFiles(std::span<const std::string> specs,
                                            std::span<const std::string> input_files);

// A program of the user's, on any engine.
struct UserProgram {
  std::string label;
  engine::ProgramSource source;
  engine::ProgramSurvey survey;
  std::string failure;  // Why its survey failed, if it did.
};

// What the user has to know about the program's inputs, and about the check of its results.
std::vector<Finding> RemarksOn(const UserProgram& program);

// The parameters of a row that say what a program's results were checked against. `otherwise` is
// used where the check had no reference.
Params CheckParams(const engine::ResultCheck& check, const char* otherwise = kFirstRun);

// Which of a program's arrays stay on the device from step to step, as weights do.
struct ResidentState {
  std::vector<bool> inputs;
  std::vector<bool> outputs;
};

// A program's arrays, each as the text of its type.
struct StepArrays {
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<Donation> donations;
};

// The `first` inputs stay, and with `donated` so do those that the program donates. An output stays
// if it is the new value of such an input: because the program says so, or because their types
// match.
ResidentState FindResidentState(const StepArrays& step, size_t first, bool donated);

}  // namespace xla_dev::bench
