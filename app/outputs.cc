#include "app/outputs.h"

#include <algorithm>
#include <filesystem>

#include "app/console.h"
#include "app/exit_code.h"
#include "base/files.h"
#include "base/status.h"
#include "base/text.h"

namespace xla_dev {
namespace {

namespace fs = std::filesystem;

const char* ExtensionOf(Format format) {
  switch (format) {
    case Format::kJson:
    case Format::kJsonLine:
      return ".json";
    case Format::kCsv:
      return ".csv";
    case Format::kMarkdown:
      return ".md";
    case Format::kJunit:
      return ".xml";
    case Format::kPrometheus:
      return ".prom";
    case Format::kConsole:
    case Format::kHostList:
    case Format::kLimits:
      break;
  }
  return ".txt";
}

}  // namespace

absl::Status Outputs::AddByExtension(const std::vector<std::string>& paths) {
  std::vector<std::string> known;
  std::ranges::transform(formats_, std::back_inserter(known), ExtensionOf);
  for (const std::string& path : paths) {
    const bool unnamed = path == "-" || path == "/dev/null";
    const auto found = std::ranges::find(
        known, unnamed ? ".json" : Lowercase(fs::path(path).extension().string()));
    if (found == known.end()) {
      return InvalidArgument("--out {}: the name must end in {} or {}, or be - for standard output",
                             Quote(path), Join(std::span(known).first(known.size() - 1), ", "),
                             known.back());
    }
    Add(path, formats_[found - known.begin()]);
  }
  return absl::OkStatus();
}

absl::Status Outputs::Check(const std::vector<std::string>& inputs) const {
  if (std::ranges::count(outputs_, "-", &Output::path) > 1) {
    return InvalidArgument("only one report can go to standard output");
  }
  for (const Output& output : outputs_) {
    if (output.path == "-") continue;
    RETURN_IF_ERROR(CheckWritable(output.path));
    for (const std::string& input : inputs) {
      if (std::error_code ignored; !fs::equivalent(input, output.path, ignored)) continue;
      return InvalidArgument("writing {} would destroy an input; choose another name",
                             Quote(output.path));
    }
  }
  if (!time_stamped_) return absl::OkStatus();
  return Annotate(CheckWritable(TimeStampedPath("", "")),
                  "this folder cannot take the report, so choose a place with --out");
}

bool Outputs::takes_standard_output() const {
  return std::ranges::count(outputs_, "-", &Output::path) > 0;
}

Outputs::Written Outputs::Write(const std::string& date,
                                absl::FunctionRef<std::string(Format)> render) const {
  Written written;
  std::vector<std::string> paths;
  const auto write = [&](const Output& output) {
    const std::string text = render(output.format);
    const absl::Status status = output.path == "-" ? Print(text) : ReplaceFile(output.path, text);
    if (!status.ok()) Complain(status, kExitUsage);
    if (status.ok() && output.path != "-") paths.push_back(output.path);
    written.ok = written.ok && status.ok();
  };
  std::ranges::for_each(outputs_, write);
  if (time_stamped_) write({TimeStampedPath("", date), Format::kJson});
  if (paths.empty() && !written.ok) {
    std::error_code ignored;
    write({TimeStampedPath(fs::temp_directory_path(ignored), date), Format::kJson});
  }
  if (!paths.empty()) written.summary = fmt::format("Wrote {}\n", Printable(Join(paths, ", ")));
  return written;
}

// "xla-dev-bench-20261225T120000Z.json" in `folder`, numbered if that is taken.
std::string Outputs::TimeStampedPath(const std::string& folder, const std::string& date) const {
  std::string stamp = date.substr(0, date.find('+'));
  std::erase_if(stamp, [](char c) { return c == '-' || c == ':'; });
  const std::string stem = fs::path(folder) / fmt::format("xla-dev-{}-{}Z", kind_, stamp);
  std::error_code ignored;
  std::string path = stem + ".json";
  for (int number = 2; fs::exists(fs::symlink_status(path, ignored)); ++number) {
    path = fmt::format("{}-{}.json", stem, number);
  }
  return path;
}

}  // namespace xla_dev
