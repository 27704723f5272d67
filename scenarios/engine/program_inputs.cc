#include <algorithm>

#include "scenarios/engine/loaded_program.h"
#include "scenarios/workloads/array_files.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::engine {
namespace {

absl::StatusOr<Literal> PlatformIndex(const std::vector<std::string>& platforms,
                                      const std::string& platform, const pjrt::ArrayType& type) {
  const auto found = std::ranges::find(platforms, platform);
  if (found == platforms.end()) {
    return InvalidArgument("it was exported for {}, and not for {}",
                           Printable(Join(platforms, " and ")), platform);
  }
  XLA_DEV_ASSIGN_OR_RETURN(Literal index, CreateArray(type));
  if (!index.bytes().empty()) index.bytes().front() = std::byte(found - platforms.begin());
  return index;
}

// An export leaves out the arguments that its function does not use.
std::vector<std::string> FilesOfParameters(const ProgramSource& source) {
  if (source.input_files.size() != source.program.arguments) return source.input_files;
  std::vector<std::string> files;
  for (const size_t i : source.program.used_arguments) files.push_back(source.input_files[i]);
  return files;
}

// Converting a large program to text is slow, so it is done only for one that has such constants.
std::vector<pjrt::MainParameter> DeclaredParameters(pjrt::Xla& xla, const pjrt::Program& program,
                                                    const pjrt::Signature& signature) {
  if (IsText(program)) return signature.declared;
  if (program.code.find("jax.const") == std::string::npos) return {};
  const absl::StatusOr<pjrt::Program> text = xla.AsText(program);
  // Without the text, only the first parameter is known to be a constant: JAX puts those first.
  return text.ok() ? pjrt::ReadMainParameters(text->code)
                   : std::vector<pjrt::MainParameter>{{.is_constant = true}};
}

}  // namespace

absl::StatusOr<ProgramInputs> ProgramInputs::Load(pjrt::Xla& xla, const ProgramSource& source,
                                                  const pjrt::Signature& signature) {
  ProgramInputs inputs;
  inputs.declared_ = DeclaredParameters(xla, source.program, signature);
  inputs.declared_.resize(signature.parameters.size());
  if (source.program.platforms.size() > 1 && !signature.parameters.empty()) {
    XLA_DEV_ASSIGN_OR_RETURN(const Literal index,
                             PlatformIndex(source.program.platforms, xla.description().platform,
                                           signature.parameters[0].whole));
    inputs.arrays_.push_back(index);
    inputs.hidden_ = 1;
  }
  XLA_DEV_RETURN_IF_ERROR(source.has_random_inputs() ? inputs.Invent(source, signature)
                                                     : inputs.Read(source, signature));
  return inputs;
}

absl::Status ProgramInputs::Read(const ProgramSource& source, const pjrt::Signature& signature) {
  const auto parameters = std::span(signature.parameters).subspan(hidden_);
  const std::vector<std::string> files = FilesOfParameters(source);
  if (files.empty() && !parameters.empty())
    return InvalidArgument("the folder has expected results, but no arg0.npy: the program takes {}",
                           FormatCount(parameters.size(), "input"));
  if (files.size() != parameters.size()) {
    const std::string constants = NameConstants();
    return InvalidArgument(
        "the program takes {}, not {}: {}{}", FormatCount(parameters.size(), "input"), files.size(),
        ListBriefly(WholeTypes(parameters)),
        constants.empty() ? ""
                          : fmt::format(". The file lacks the constants that the function closed "
                                        "over, so give those too, as {}. {}",
                                        constants, kHowToSaveInputs));
  }
  for (size_t i = 0; i < parameters.size(); ++i) {
    XLA_DEV_ASSIGN_OR_RETURN(const Literal input, ReadArrayFile(files[i], parameters[i].whole,
                                                                fmt::format("input {}", i)));
    arrays_.push_back(input);
  }
  return absl::OkStatus();
}

absl::Status ProgramInputs::Invent(const ProgramSource& source, const pjrt::Signature& signature) {
  std::vector<size_t> deciding;
  std::vector<std::string> indices;
  for (size_t i = hidden_; i < signature.parameters.size(); ++i) {
    const pjrt::ParameterUse& use = signature.uses[i];
    const pjrt::Domain domain = source.fits_random_inputs ? use.domain : pjrt::Domain();
    XLA_DEV_ASSIGN_OR_RETURN(
        const Literal input,
        RandomArray(signature.parameters[i].whole, source.seed * 1'000'003 + i - hidden_, domain));
    arrays_.push_back(input);
    if (use.decides_control) deciding.push_back(i);
    if (domain.table_rows > 0)
      indices.push_back(fmt::format("{} from {} rows", Name({i}), domain.table_rows));
  }
  remarks_ = {Name(deciding), NameConstants(), ListBriefly(indices)};
  return absl::OkStatus();
}

std::string ProgramInputs::NameConstants() const {
  std::vector<size_t> constants;
  for (size_t i = hidden_; i < declared_.size(); ++i) {
    if (declared_[i].is_constant) constants.push_back(i);
  }
  return Name(constants);
}

std::string ProgramInputs::Name(const std::vector<size_t>& parameters) const {
  if (parameters.empty()) return "";
  std::vector<std::string> runs;
  std::vector<std::string> arguments;
  for (size_t first = 0, last = 0; first < parameters.size(); first = ++last) {
    while (last + 1 < parameters.size() && parameters[last + 1] == parameters[last] + 1) ++last;
    runs.push_back(std::to_string(parameters[first] - hidden_));
    if (last > first) runs.back() += fmt::format(" to {}", parameters[last] - hidden_);
  }
  for (const size_t i : parameters) {
    // A leaf's name begins with that of the function's argument, as in state['w'].
    const std::string& leaf = declared_[i].name;
    const std::string argument = Printable(leaf.substr(0, leaf.find_first_of("[.")));
    if (!argument.empty() && (arguments.empty() || arguments.back() != argument))
      arguments.push_back(argument);
  }
  return fmt::format("input{} {}{}", parameters.size() > 1 ? "s" : "", ListBriefly(runs),
                     arguments.empty() ? "" : " (" + ListBriefly(arguments) + ")");
}

}  // namespace xla_dev::engine
