#include "scenarios/bench/harness/user_program.h"

#include <algorithm>
#include <filesystem>

#include "xla_dev/base/text.h"

namespace xla_dev::bench {
namespace {

namespace fs = std::filesystem;

struct Spec {
  std::string label;
  std::string path;
  bool labelled = false;
};

Spec ParseSpec(const std::string& spec) {
  const size_t equals = spec.find('=');
  std::error_code error;
  if (equals < spec.find('/') && !fs::exists(spec, error)) {
    return {spec.substr(0, equals), spec.substr(equals + 1), true};
  }
  if (!fs::is_directory(spec, error)) return {fs::path(spec).stem(), spec};
  const fs::path folder = (fs::absolute(spec, error) / "").lexically_normal().parent_path();
  return {folder.filename(), spec};
}

absl::StatusOr<std::vector<Spec>> ParseSpecs(std::span<const std::string> texts) {
  std::vector<Spec> typed;
  std::ranges::transform(texts, std::back_inserter(typed), ParseSpec);
  std::vector<Spec> specs = typed;
  for (Spec& spec : specs) {
    if (!spec.labelled && std::ranges::count(typed, spec.label, &Spec::label) > 1) {
      std::error_code error;
      spec.label =
          (fs::absolute(spec.path, error) / "..").lexically_normal().parent_path().filename();
    }
    spec.label = Printable(spec.label);
  }
  for (const Spec& spec : specs) {
    if (spec.labelled && spec.label.empty()) {
      return InvalidArgument("a program is given as FILE or LABEL=FILE");
    }
    if (std::ranges::count(specs, spec.label, &Spec::label) == 1) continue;
    return InvalidArgument("two modules have the label {}; give each its own with LABEL=FILE",
                           Quote(spec.label));
  }
  return specs;
}

}  // namespace

absl::StatusOr<LabelledFiles> OpenUserFiles(std::span<const std::string> specs,
                                            std::span<const std::string> input_files) {
  if (specs.empty() && !input_files.empty())
    return InvalidArgument("--input needs --program or --hlo");
  XLA_DEV_ASSIGN_OR_RETURN(const std::vector<Spec> parsed, ParseSpecs(specs));
  LabelledFiles opened;
  for (const Spec& spec : parsed) {
    opened.labels.push_back(spec.label);
    XLA_DEV_ASSIGN_OR_RETURN(opened.files.emplace_back(),
                             plugin::ProgramFile::Open(spec.path, input_files));
  }
  return opened;
}

}  // namespace xla_dev::bench
