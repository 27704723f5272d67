#include "scenarios/gate/bisect/follow_up.h"

#include <filesystem>

#include <absl/strings/str_split.h>
#include <re2/re2.h>

#include "reports/formats/json.h"
#include "scenarios/engine/choose_engine.h"
#include "scenarios/engine/survey.h"
#include "scenarios/worker/environment.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::gate {
namespace {

constexpr const char* kReproducingScript =
#include "scenarios/gate/bisect/reproduce.inc"
    ;

// An array that the function closed over is a constant of the program, and may be the user's data.
std::string WithoutUsersData(const std::string& text) {
  static const RE2 kConstant(
      R"((.*constant.*?)dense(?:_resource)?<(?:"|\[|\w*\w_\w).*> : (tensor<(?:\d+x)*(.*?)>>?)(?: loc\(.*)?)",
      RE2::Latin1);
  static const RE2 kLocation(R"( ?loc\((#loc\d*|unknown|"(\\.|[^"\\])*"(\(#loc\d*\)|:\d+:\d+)?)\))",
                             RE2::Latin1);
  static const RE2 kResultName(R"(jax\.(result|arg)_info = "(\\.|[^"\\])*")", RE2::Latin1);
  std::string plain;
  for (const absl::string_view whole : absl::StrSplit(text.substr(0, text.find("\n{-#")), '\n')) {
    std::string line(whole);
    if (line.starts_with("#loc")) continue;
    std::string start;
    std::string type;
    std::string element;
    if (RE2::FullMatch(line, kConstant, &start, &type, &element)) {
      const char* const value = element == "i1"                          ? "true"
                                : element.starts_with("complex")         ? "(1.0,0.0)"
                                : element.find('f') != std::string::npos ? "1.0"
                                                                         : "0";
      line = fmt::format("{}dense<{}> : {}", start, value, type);
    }
    RE2::GlobalReplace(&line, kLocation, "");
    RE2::GlobalReplace(&line, kResultName, R"(jax.\1_info = "")");
    plain += line + "\n";
  }
  return plain;
}

std::string ListInputs(const std::string& program) {
  const size_t start = std::min(program.find("@main("), program.size());
  re2::StringPiece parameters(program.data() + start,
                              std::min(program.find(") -> ", start), program.size()) - start);
  std::string list;
  for (std::string type; RE2::FindAndConsume(&parameters, R"(: (tensor<[^>]*>+))", &type);)
    list += "- `" + type + "`\n";
  return list.empty() ? "The program has none.\n" : list;
}

}  // namespace

std::string PathOfThisTool() {
  std::error_code ignored;
  return std::filesystem::read_symlink("/proc/self/exe", ignored);
}

absl::Status TryKnownFlags(const std::string& program, const std::string& python, double needed,
                           Launcher& launcher, VersionStep& step) {
  const Invocation tuning{PathOfThisTool(),
                          {"xla-dev", "bench", "--tune", "--quick", "--repetitions=6", "--program",
                           program, "--python", python, "--out", launcher.file_path()},
                          "",
                          {{kGateVariable, ""}}};
  XLA_DEV_ASSIGN_OR_RETURN(const Launcher::Ended ended, launcher.Run(tuning, 3600 * kSecond));
  if (!ended.file) return Aborted("{}", ended.Describe());
  XLA_DEV_ASSIGN_OR_RETURN(const Json report, ParseJson(*ended.file));
  step.flags_were_tried = true;
  for (const Json& finding : report.at("findings")) {
    constexpr double kLeastGain = 1.05;
    if (!finding.at("values").contains("flags") || finding.value("low", 0.0) < kLeastGain) continue;
    step.fastest_flags = {finding["values"]["flags"], finding["ratio"], finding["ratio"] >= needed};
  }
  return absl::OkStatus();
}

absl::Status WriteBugReport(const std::string& folder, const std::string& program,
                            const std::string& python, const std::string& figures) {
  XLA_DEV_ASSIGN_OR_RETURN(const engine::ProgramFile file, engine::ProgramFile::Open(program, {}));
  XLA_DEV_ASSIGN_OR_RETURN(const engine::EngineChoice choice,
                           engine::ChooseEngine({.python = python}, {&file, 1}));
  XLA_DEV_ASSIGN_OR_RETURN(
      const std::string text,
      engine::Surveyor(choice.engine, {.timeout = 120 * kSecond}).AsText(choice.sources.front()));
  const std::string plain = WithoutUsersData(text);
  const std::filesystem::path path(folder);
  std::error_code error;
  std::filesystem::create_directories(path, error);
  XLA_DEV_RETURN_IF_ERROR(ReplaceFile(path / "program.mlir", plain));
  XLA_DEV_RETURN_IF_ERROR(ReplaceFile(path / "reproduce.py", kReproducingScript));
  return ReplaceFile(path / "README.md",
                     figures +
                         "\n## To reproduce\n\nRun `python reproduce.py` under each release. It "
                         "times `program.mlir` on one device, with random "
                         "inputs. Each array that was a constant of the program is now filled with "
                         "one number.\n\n## Inputs\n\n" +
                         ListInputs(plain));
}

}  // namespace xla_dev::gate
