#include "app/cli/outputs.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <map>

#include "app/cli/console.h"
#include "app/cli/redact.h"
#include "reports/formats/text.h"
#include "system/output_file.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"

namespace xla_dev {
namespace {

namespace fs = std::filesystem;

constexpr auto kExtensions = std::to_array<std::pair<std::string_view, Format>>({
    {".json", Format::kJson},
    {".html", Format::kHtml},
    {".csv", Format::kCsv},
    {".md", Format::kMarkdown},
    {".xml", Format::kJunit},
    {".prom", Format::kPrometheus},
});

std::string JoinTexts(std::span<const AnyReport> reports, Together together = Together::kOverlaid) {
  std::vector<std::string> parts;
  for (const Document& document : DocumentsOf(reports, together))
    parts.push_back(RenderText(document, OutputHasColour()));
  return Join(parts, "\n");
}

// The `run` label is the name of the .prom file in the report's command, so `report` keeps it.
std::string RunName(const AnyReport& report, std::string path) {
  for (const std::string& word : report.context().command) {
    if (word.ends_with(".prom"))
      path = word.substr(word.starts_with("--out=") ? word.find('=') + 1 : 0);
  }
  return std::filesystem::path(path).stem();
}

}  // namespace

bool IsStandardOutput(const std::string& path) {
  return path == "-" || (IsOpenAs(path, STDOUT_FILENO) && path != "/dev/null");
}

std::string TimeStamp(const std::string& date) {
  std::string stamp = date.substr(0, date.find('+'));
  std::erase_if(stamp, [](char c) { return c == '-' || c == ':'; });
  return stamp + "Z";
}

std::string UnusedPath(const std::string& stem) {
  std::error_code ignored;
  std::string path = stem + ".json";
  for (int number = 2; fs::exists(fs::symlink_status(path, ignored)); ++number)
    path = fmt::format("{}-{}.json", stem, number);
  return path;
}

absl::Status Outputs::AddByExtension(const std::vector<std::string>& paths) {
  for (const std::string& path : paths) {
    const bool unnamed =
        path == "-" || ((path.starts_with("/dev/") || path.starts_with("/proc/")) &&
                        !fs::path(path).has_extension());
    const std::string extension =
        unnamed ? ".json" : Lowercase(fs::path(path).extension().string());
    const auto* const found =
        std::ranges::find_if(kExtensions, [&](const auto& one) { return one.first == extension; });
    if (found == kExtensions.end()) {
      return InvalidArgument(
          "--out {}: the name must end in .json, .html, .csv, .md, .xml or .prom, or be - for "
          "standard output",
          Quote(path));
    }
    Add(path, found->second);
  }
  return absl::OkStatus();
}

absl::Status Outputs::Check(const std::vector<std::string>& inputs) const {
  if (std::ranges::count(outputs_, "-", &Output::path) > 1) {
    return InvalidArgument("only one report can go to standard output");
  }
  std::map<fs::path, Format> taken;
  std::error_code ignored;
  for (const Output& output : outputs_) {
    const std::string& path = output.path;
    if (path == "-") continue;
    XLA_DEV_RETURN_IF_ERROR(CheckWritable(path));
    if (fs::is_regular_file(path, ignored) &&
        std::ranges::any_of(inputs, [&](const std::string& input) {
          return fs::equivalent(input, path, ignored);
        })) {
      return InvalidArgument("writing {} would destroy an input; choose another name", Quote(path));
    }
    if (fs::is_character_file(path, ignored) || IsOpenStream(path)) continue;
    const auto [other, fresh] = taken.emplace(
        fs::weakly_canonical(fs::absolute(FollowLinks(path), ignored), ignored), output.format);
    if (!fresh && (other->second != output.format || output.format == Format::kArray)) {
      return InvalidArgument("another output would overwrite the report {}; give each its own name",
                             Quote(path));
    }
  }
  if (!time_stamped_) return absl::OkStatus();
  return Annotate(CheckWritable(TimeStampedPath(default_folder_, "")),
                  "the report cannot be written in this folder, so choose a place with --out");
}

Outputs Outputs::WithoutExistingFiles() const {
  Outputs rest = *this;
  std::erase_if(rest.outputs_, [](const Output& output) {
    const bool exists = output.path != "-" && HasContentsToLose(output.path);
    if (exists)
      Warn(fmt::format("Nothing was measured, so {} is kept as it was.", Quote(output.path)));
    return exists;
  });
  return rest;
}

bool Outputs::takes_standard_output() const {
  return std::ranges::count(outputs_, "-", &Output::path) > 0;
}

bool Outputs::Has(Format format) const {
  return std::ranges::count(outputs_, format, &Output::format) > 0;
}

Outputs::Written Outputs::WriteEach(const std::vector<Output>& outputs, Renderer render) {
  Written written;
  std::vector<std::string> paths;
  for (const Output& output : outputs) {
    const std::string text = Redact(render(output));
    const absl::Status status = output.path == "-" ? Print(text) : ReplaceFile(output.path, text);
    if (!status.ok()) {
      Complain(status, kExitUsage);
      written.ok = false;
    } else if (output.path != "-") {
      paths.push_back(output.path);
      written.holds_figures |= output.format != Format::kTrace;
    }
  }
  if (!paths.empty()) written.summary = fmt::format("Wrote {}\n", Printable(Join(paths, ", ")));
  return written;
}

Outputs::Written Outputs::Write(const std::string& date, Renderer render) const {
  std::vector<Output> outputs = outputs_;
  if (time_stamped_) outputs.push_back({TimeStampedPath(default_folder_, date), Format::kJson});
  Written written = WriteEach(outputs, render);
  if (written.ok || written.holds_figures) return written;
  std::error_code ignored;
  const Output refuge{TimeStampedPath(fs::temp_directory_path(ignored), date), Format::kJson};
  written.summary += WriteEach({refuge}, render).summary;
  return written;
}

std::string Outputs::TimeStampedPath(const std::string& folder, const std::string& date) const {
  return UnusedPath(fs::path(folder) / fmt::format("xla-dev-{}-{}", kind_, TimeStamp(date)));
}

Flag OutFlag(std::vector<std::string>& outs, const std::string& more) {
  return {"--out", "FILE", &outs,
          "Write a .json, .html, .csv, .md, .xml (JUnit) or .prom file, or with - print JSON; may "
          "repeat" +
              more};
}

std::string Render(std::span<const AnyReport> reports, const Output& output, Together together) {
  switch (output.format) {
    case Format::kHtml:
      return RenderPage(reports, together);
    case Format::kCsv:
      return RenderCsv(JoinSheets(reports));
    case Format::kJunit:
      return JoinJunit(reports);
    case Format::kPrometheus:
      return reports[0].Prometheus(RunName(reports[0], output.path));
    case Format::kJson:
      return reports[0].ToJson();
    case Format::kMarkdown:
      return RenderMarkdown(DocumentsOf(reports, together));
    default:
      return JoinTexts(reports, together);
  }
}

int Publish(const AnyReport& report, const Outputs& outputs,
            const std::function<std::string(Format)>& render_own) {
  const std::span reports(&report, 1);
  // A closed standard output must not lose the report, or change the verdict.
  if (!outputs.takes_standard_output()) Print(JoinTexts(reports)).IgnoreError();
  if (const char* const path = std::getenv("GITHUB_STEP_SUMMARY"); path != nullptr && *path != 0) {
    const absl::Status status =
        AppendToFile(path, Redact("\n" + RenderMarkdown(DocumentsOf(reports))));
    if (!status.ok()) Warn("GITHUB_STEP_SUMMARY: " + Message(status));
  }
  const Outputs::Written written = outputs.Write(report.context().date, [&](const Output& output) {
    return IsOfEveryReport(output.format) ? Render(reports, output) : render_own(output.format);
  });
  if (!outputs.takes_standard_output() && !written.summary.empty()) {
    Print("\n" + written.summary).IgnoreError();
  }
  return ExitStatusOf(report.conclusion(), written.ok);
}

}  // namespace xla_dev
