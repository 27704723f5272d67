#pragma once

// XLA's and JAX's files and messages. Nothing here loads a plug-in.

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include <absl/status/statusor.h>

#include "pjrt/program.h"

namespace xla_dev::pjrt {

// Whether a file can only be HLO text, which no plug-in reads.
bool IsHloText(const std::string& file);

// Reads StableHLO text or bytecode, a jax.export file, or an HLO proto.
absl::StatusOr<Program> ReadProgram(const std::string& file);

inline constexpr std::string_view kAlreadyOptimised =
    "it is already optimised, and XLA compiles only a module from before optimisation";

// Refuses HLO text that would abort a plug-in, or compute something else than it says.
absl::Status CheckHloText(std::string_view text);
// `proto` is what XLA's parser made of `text`.
absl::StatusOr<Program> ReadConvertedHlo(std::string_view text, const std::string& proto);

// Each reader gives nothing if the file is not of its kind, or is too damaged to tell.
std::optional<absl::StatusOr<Program>> ReadJaxExport(std::string_view file);
std::optional<absl::StatusOr<Program>> ReadHloProto(const std::string& file);

inline constexpr std::string_view kBytecodeMagic = "ML\xefR";
absl::StatusOr<Program> ReadMlirBytecode(std::string_view code);

// Whether the program is StableHLO text.
inline bool IsText(const Program& program) {
  return program.format == Program::Format::kMlir && !program.code.starts_with(kBytecodeMagic);
}

// About how many operations the file of a dump has, in text or as an HLO proto.
size_t CountOperations(const std::string& file);
size_t CountInstructions(const std::string& hlo_proto);

// Empty if the text has no such function in the form that JAX prints.
std::vector<MainParameter> ReadMainParameters(std::string_view text);

// Gives `text` with these parameters donated: each to the result that it maps to, or else to any.
absl::StatusOr<std::string> WithDonations(std::string_view text,
                                          const std::map<size_t, std::optional<size_t>>& donations);

// `module` is the optimised HLO proto of `program`.
absl::StatusOr<Signature> ReadSignature(const std::string& module, const Program& program);

// An HLO proto that negates an f32[4].
Program NegationInHlo();

// XLA reads a flag's value of any type from text, but a boolean only as Python spells it.
std::string SpellFlagValue(const std::string& value);

// `device_ids` has an id for each of the program's devices.
absl::StatusOr<std::string> WriteCompileOptions(const Program& program, const Flags& flags,
                                                std::span<const int> device_ids);

std::string WriteProfileOptions();

}  // namespace xla_dev::pjrt
