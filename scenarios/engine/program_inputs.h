#pragma once

#include <string>
#include <vector>

#include "pjrt/formats/formats.h"
#include "pjrt/xla.h"
#include "scenarios/engine/program_file.h"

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

}  // namespace xla_dev::engine
