#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "pjrt/stepper.h"
#include "scenarios/plugin/program_file.h"
#include "xla_dev/shape/closeness.h"

namespace xla_dev::plugin {

// The user's program in a worker: compiled, with its inputs, and with what it first gave.
class LoadedProgram {
 public:
  // Whatever the plug-in refuses, and files that do not fit the program, are InvalidArgument.
  static absl::StatusOr<std::unique_ptr<LoadedProgram>> Compile(pjrt::Client& client,
                                                                const ProgramSource& source,
                                                                const pjrt::Flags& flags = {});

  const pjrt::Executable& executable() const { return executable_; }
  const pjrt::Signature& signature() const { return executable_.signature; }
  const pjrt::Shards& input(size_t parameter) const { return shards_[parameter]; }
  // How many parameters come before the user's own inputs.
  size_t hidden_parameters() const { return source_.program.platforms.size() > 1 ? 1 : 0; }

  absl::Status ReplaceInput(size_t parameter, const Literal& array);

  // With `only_state`, just the inputs that steps replace.
  absl::Status UploadInputs(pjrt::Stepper& stepper, bool only_state = false) const;

  absl::Status RunFirst();
  // These are of that run.
  Nanos first_run_time() const { return first_run_time_; }
  const std::vector<Literal>& results() const { return results_; }

  // Checks them against the expected files, or else the evaluator, and gives the name of the one
  // that it used. Nothing if there is neither.
  absl::StatusOr<std::optional<std::string>> CheckResults();
  // Against those of the same program, compiled otherwise.
  absl::Status CheckAgainst(std::string_view reference, std::span<const Literal> expected);
  // DataLoss unless a later run gave the first one's result again.
  absl::Status CheckRepeated(size_t result, const Literal& again) const;
  absl::Status CheckRepeated(std::span<const Literal> again) const;

 private:
  LoadedProgram(pjrt::Client& client, const ProgramSource& source, pjrt::Executable executable);

  absl::Status LoadInputs();
  absl::Status LoadExpected();
  absl::StatusOr<std::vector<Literal>> Run(std::span<const Literal> inputs, Nanos* time = nullptr);
  absl::StatusOr<bool> CheckWithEvaluator();

  pjrt::Client& client_;
  const ProgramSource& source_;
  const pjrt::Executable executable_;
  const Products rounding_;
  std::vector<Literal> inputs_;
  std::vector<pjrt::Shards> shards_;
  std::vector<Literal> expected_;
  std::vector<Literal> results_;
  Nanos first_run_time_ = 0;
};

}  // namespace xla_dev::plugin
