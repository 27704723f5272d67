#include "scenarios/engine/program_file.h"

#include <algorithm>
#include <filesystem>
#include <map>

#include <re2/re2.h>

#include "pjrt/formats/formats.h"
#include "scenarios/engine/python.h"
#include "xla_dev/base/files.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::engine {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kLargestProgram = 512 * kMiB;

// Gives paths from the folder. A dump keeps each program's StableHLO one level down.
absl::StatusOr<std::vector<std::string>> ListFolder(const fs::path& folder) {
  std::error_code error;
  std::vector<std::string> names;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    const std::string name = entry.path().filename();
    std::error_code absent;
    const bool dumped =
        name.starts_with("module_") && fs::exists(entry / fs::path("module.mlir"), absent);
    if (!name.starts_with('.')) names.push_back(dumped ? name + "/module.mlir" : name);
  }
  if (error) return InvalidArgument("it cannot be read: {}", error.message());
  std::ranges::sort(names);
  return names;
}

// "jit_step", of "module_0007.jit_step/module.mlir" or "jax_ir0007_jit_step_compile.mlir".
std::string DumpedName(const std::string& name) {
  std::string own;
  RE2::PartialMatch(name, R"(^(?:module_\d+\.|jax_ir\d+_)([^./]+?)(?:_compile)?[./])", &own);
  return own.empty() ? name : own;
}

// A dump also has a program for each single operation that ran outside `jit`. Those are ignored. If
// several larger ones are left, only the user can tell which is meant.
absl::Status ChooseDumped(const fs::path& folder, const std::vector<std::string>& names,
                          ProgramFile& file) {
  constexpr size_t kFewOperations = 4;
  std::vector<std::string> candidates;
  for (const std::string& name : names) {
    XLA_DEV_ASSIGN_OR_RETURN(const std::string bytes, ReadFile(folder / name, kLargestProgram));
    if (pjrt::CountOperations(bytes) > kFewOperations) candidates.push_back(name);
  }
  if (candidates.empty()) candidates = names;
  if (candidates.size() > 1) {
    constexpr size_t kMostListed = 24;
    std::string list;
    for (const std::string& name :
         std::span(candidates).last(std::min(candidates.size(), kMostListed)))
      list += "\n  " + Printable((folder / name).string());
    return InvalidArgument("it has {} programs. Name the one that you mean{}:{}", candidates.size(),
                           candidates.size() > kMostListed ? "; the last ones are" : "", list);
  }
  file.path = folder / candidates.front();
  file.dumped_name = DumpedName(candidates.front());
  if (names.size() == 1) return absl::OkStatus();
  file.choice = fmt::format(
      "{} has {} programs. This is {}, the only one of more than a few operations; name a file for "
      "another.",
      Quote(folder.string()), names.size(), Printable(candidates.front()));
  return absl::OkStatus();
}

absl::Status ChooseProgram(const fs::path& folder, const std::vector<std::string>& names,
                           ProgramFile& file) {
  struct Kind {
    const char* pattern;
    bool dumped = false;
  };
  // The forms that need no jaxlib come first.
  for (const Kind kind : {Kind{R"(module_\d+.*/module\.mlir|jax_ir\d+.*\.mlir)", true},
                          {R"(.*before_optimizations\.hlo\.pb)", true},
                          {R"(.*before_optimizations\.txt)", true},
                          {R"(.*\.mlir)"},
                          {R"(.*\.mlirbc)"},
                          {R"(.*\.jaxexport)"},
                          {R"(.*\.pb)"},
                          {R"(.*\.hlo)"}}) {
    const RE2 pattern(kind.pattern, RE2::Latin1);
    std::vector<std::string> matching = names;
    std::erase_if(matching,
                  [&](const std::string& name) { return !RE2::FullMatch(name, pattern); });
    if (matching.empty()) continue;
    if (kind.dumped) return ChooseDumped(folder, matching, file);
    if (matching.size() > 1) {
      return InvalidArgument("it has several programs, such as {} and {}; name one",
                             Quote(matching[0]), Quote(matching[1]));
    }
    file.path = folder / matching.front();
    return absl::OkStatus();
  }
  return InvalidArgument(
      "it has no program: no .mlir, .mlirbc, .jaxexport, .pb or .hlo file, and no dump from before "
      "optimisation");
}

// The paths of `stem`0.npy, `stem`1.npy and so on. A gap in the numbers is an error.
absl::StatusOr<std::vector<std::string>> NumberedArrays(const fs::path& folder,
                                                        const std::vector<std::string>& names,
                                                        const std::string& stem) {
  const RE2 pattern(stem + R"((\d+)\.npy)", RE2::Latin1);
  std::map<size_t, std::string> numbered;
  for (const std::string& name : names) {
    size_t number = 0;
    if (RE2::FullMatch(name, pattern, &number) && !numbered.emplace(number, name).second)
      return InvalidArgument("it has both {} and {}", numbered[number], name);
  }
  std::vector<std::string> paths;
  for (const auto& [number, name] : numbered) {
    if (number != paths.size())
      return InvalidArgument("it has {}, but no {}{}.npy", name, stem, paths.size());
    paths.push_back(folder / name);
  }
  return paths;
}

absl::Status SearchFolder(const fs::path& folder, ProgramFile& file) {
  XLA_DEV_ASSIGN_OR_RETURN(const std::vector<std::string> names, ListFolder(folder));
  XLA_DEV_RETURN_IF_ERROR(ChooseProgram(folder, names, file));
  // The folder's expected results do not hold for inputs that the user gave.
  if (!file.input_files.empty()) return absl::OkStatus();
  XLA_DEV_ASSIGN_OR_RETURN(file.input_files, NumberedArrays(folder, names, "arg"));
  XLA_DEV_ASSIGN_OR_RETURN(file.expected_files, NumberedArrays(folder, names, "out"));
  return absl::OkStatus();
}

absl::StatusOr<pjrt::Program> ReadHloText(const std::string& python, const std::string& text) {
  if (Trim(text).empty()) return InvalidArgument("it is empty");
  if (const absl::Status suitable = pjrt::CheckHloText(text); !suitable.ok())
    return InvalidArgument("{}. Save StableHLO instead:\n{}", Message(suitable), kSaveStableHlo);
  const absl::StatusOr<std::string> proto = ConvertHloText(python, text);
  if (proto.ok()) return pjrt::ReadConvertedHlo(text, *proto);
  if (!absl::IsNotFound(proto.status()))
    return Annotate(proto.status(), "it is not StableHLO, and jaxlib cannot read it as HLO");
  return InvalidArgument(
      "XLA needs jaxlib to read HLO text, and {}. Name a Python that has JAX with --python, or "
      "pass --platform for xla-dev's own compiler. A plug-in reads StableHLO, which you can save "
      "from JAX like this:\n{}",
      Message(proto.status()), kSaveStableHlo);
}

bool IsPythonScript(const ProgramFile& file) {
  static const RE2 kImport(R"((?m)^(?:import \w|from [\w.]+ import ))", RE2::Latin1);
  const std::string start = file.bytes.substr(0, 64 * kKiB);
  return RE2::PartialMatch(start, kImport) && pjrt::IsHloText(start);
}

}  // namespace

absl::StatusOr<ProgramFile> ProgramFile::Open(const std::string& path,
                                              std::span<const std::string> input_files) {
  std::error_code error;
  ProgramFile file{.path = path,
                   .from_folder = fs::is_directory(path, error),
                   .input_files = {input_files.begin(), input_files.end()}};
  if (file.from_folder)
    XLA_DEV_RETURN_IF_ERROR(Annotate(SearchFolder(path, file), Printable(path)));
  XLA_DEV_ASSIGN_OR_RETURN(file.bytes, ReadFile(file.path, kLargestProgram));
  if (IsPythonScript(file)) {
    return InvalidArgument(
        "{} is a Python script, and not a program that JAX saved. Save one like this:\n{}",
        Quote(path), kSaveStableHlo);
  }
  return file;
}

bool ProgramFile::IsLoneHloText() const { return !from_folder && pjrt::IsHloText(bytes); }

std::vector<std::string> ProgramFile::Paths() const {
  std::vector<std::string> paths = input_files;
  paths.insert(paths.end(), expected_files.begin(), expected_files.end());
  paths.push_back(path);
  return paths;
}

absl::Status ProgramFile::CheckInputsAreFiles() const {
  for (const std::string& input : input_files) {
    std::error_code error;
    if (!fs::exists(input, error) || fs::is_regular_file(input, error)) continue;
    return InvalidArgument("--input {} is not a plain file, and each worker has to read it",
                           Quote(input));
  }
  return absl::OkStatus();
}

ProgramSource ProgramFile::ToRuntimeSource() const {
  return {.path = path, .hlo_text = DecodeText(bytes), .input_files = input_files};
}

absl::StatusOr<ProgramSource> ProgramFile::ToXlaSource(const std::string& python) const {
  const bool is_hlo = pjrt::IsHloText(bytes);
  std::string text = is_hlo ? DecodeText(bytes) : "";
  absl::StatusOr<pjrt::Program> program =
      is_hlo ? ReadHloText(python, text) : pjrt::ReadProgram(bytes);
  XLA_DEV_RETURN_IF_ERROR(Annotate(program.status(), Printable(path)));
  return ProgramSource{path, *std::move(program), std::move(text), input_files, expected_files};
}

}  // namespace xla_dev::engine
