#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "pjrt/formats/formats.h"
#include "pjrt/stepper.h"
#include "pjrt/xla.h"
#include "scenarios/engine/program_file.h"
#include "xla_dev/shape/agreement.h"

namespace xla_dev::engine {

// What the user has to know of random inputs. Each field names some inputs, or is empty.
struct InputRemarks {
  std::string deciding;   // Inputs that decide how often a loop runs, or which branch is taken.
  std::string constants;  // Arrays that the function closed over.
  std::string indices;    // Inputs that index tables, with the range that each was drawn from.
};

// The values of a compiled program's parameters: the user's files, or else random ones.
class ProgramInputs {
 public:
  // Files that do not fit the program are InvalidArgument.
  static absl::StatusOr<ProgramInputs> Load(pjrt::Xla& xla, const ProgramSource& source,
                                            const pjrt::Signature& signature);

  // Whole and row-major, one for each parameter.
  const std::vector<Literal>& arrays() const { return arrays_; }
  // How many parameters come before the user's own inputs.
  size_t hidden() const { return hidden_; }

  // "input 2 (x)", or "inputs 0 to 53 (state)". `parameters` ascend.
  std::string Name(const std::vector<size_t>& parameters) const;
  const InputRemarks& remarks() const { return remarks_; }

 private:
  absl::Status Read(const ProgramSource& source, const pjrt::Signature& signature);
  absl::Status Invent(const ProgramSource& source, const pjrt::Signature& signature);
  std::string NameConstants() const;

  size_t hidden_ = 0;
  std::vector<pjrt::MainParameter> declared_;
  std::vector<Literal> arrays_;
  InputRemarks remarks_;
};

int64_t StoredBytes(std::span<const pjrt::Placement> arrays);

// What a program's results were compared with, and found not to contradict.
struct ResultCheck {
  std::string reference;  // "files" or "evaluator". Empty if there was neither.
  Doubts doubts;
};

// The user's program in a worker: compiled without flags, with its inputs, and with its first
// results. Other compilations share the inputs and results, so a sweep needs no more memory than
// one setting.
class LoadedProgram {
 public:
  // A step that has been taken on the program's inputs. The stepper has its results.
  struct FirstStep {
    std::unique_ptr<pjrt::Stepper> stepper;
    Nanos time = 0;
  };

  // Whatever XLA refuses, and files that do not fit the program, are InvalidArgument. `flags` hold
  // for CompileDonating too.
  static absl::StatusOr<std::unique_ptr<LoadedProgram>> Load(pjrt::Xla& xla, ProgramSource source,
                                                             const pjrt::Flags& flags = {});

  pjrt::Xla& xla() const { return xla_; }
  const ProgramSource& source() const { return source_; }
  const pjrt::Executable& executable() const { return executable_; }
  const pjrt::Signature& signature() const { return executable_.signature; }
  const ProgramInputs& inputs() const { return inputs_; }
  const pjrt::Shards& shards(size_t parameter) const { return shards_[parameter]; }

  absl::StatusOr<pjrt::Executable> CompileWith(const pjrt::Flags& flags) const;
  // Compiles with each input that a result updates donated to that result.
  absl::StatusOr<pjrt::Executable> CompileDonating() const;

  // A stepper for any compilation of the program. It has all inputs but those that are donated.
  absl::StatusOr<std::unique_ptr<pjrt::Stepper>> NewStepper(const pjrt::Executable& executable,
                                                            bool carries_state = true) const;
  // Frees the stepper's results, and gives it the inputs that are donated.
  absl::Status Restart(pjrt::Stepper& stepper) const;
  absl::Status Upload(pjrt::Stepper& stepper, size_t parameter) const;
  absl::StatusOr<FirstStep> TakeFirstStep(const pjrt::Executable& executable) const;
  // The shortest of a few steps from the inputs. Call it after RunFirst.
  absl::StatusOr<Nanos> TimeWarmStep() const;

  absl::Status RunFirst();
  // The time and the results of RunFirst.
  Nanos first_run_time() const { return first_run_time_; }
  const std::vector<Literal>& results() const { return results_; }

  // Checks the results of any compilation against the expected files, or else the evaluator, or
  // else the first run's. DataLoss if one is wrong.
  absl::StatusOr<ResultCheck> Check(std::span<const Literal> results);
  // DataLoss unless a later run gave the first one's result again.
  absl::Status CheckRepeated(size_t result, const Literal& again) const;

 private:
  LoadedProgram(pjrt::Xla& xla, ProgramSource source, pjrt::Executable executable);

  absl::Status UploadInputs();
  absl::StatusOr<std::vector<Literal>> ReadExpected() const;
  absl::StatusOr<std::vector<Literal>> RunOn(std::span<const Literal> inputs) const;
  std::optional<absl::StatusOr<Doubts>> CheckWithEvaluator(std::span<const Literal> results);
  absl::StatusOr<Doubts> CheckAgainst(std::string_view reference, std::span<const Literal> expected,
                                      std::span<const Literal> given);
  void NoteOrigins(const pjrt::Signature& signature);
  void FindSkippedRoundings();

  pjrt::Xla& xla_;
  const ProgramSource source_;
  const pjrt::Executable executable_;
  pjrt::Flags flags_;
  std::vector<Products> rounding_;  // For each result.
  std::vector<bool> is_random_;
  bool knows_skipped_roundings_ = false;
  ProgramInputs inputs_;
  std::vector<pjrt::Shards> shards_;
  std::unique_ptr<pjrt::Stepper> resident_;  // Owns the shared inputs, and never runs.
  std::vector<Literal> results_;
  Nanos first_run_time_ = 0;
};

}  // namespace xla_dev::engine
