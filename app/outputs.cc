#include "app/outputs.h"

#include <algorithm>
#include <array>
#include <filesystem>

#include "app/console.h"
#include "app/exit_code.h"
#include "base/files.h"
#include "base/status.h"
#include "base/text.h"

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

bool SamePlace(const std::string& one, const std::string& other) {
  std::error_code ignored;
  return fs::weakly_canonical(fs::absolute(one, ignored), ignored) ==
             fs::weakly_canonical(fs::absolute(other, ignored), ignored) &&
         !fs::is_character_file(one, ignored);
}

}  // namespace

absl::Status Outputs::AddByExtension(const std::vector<std::string>& paths) {
  for (const std::string& path : paths) {
    const bool unnamed = path == "-" || path == "/dev/null";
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
  for (const Output& output : outputs_) {
    if (output.path == "-") continue;
    RETURN_IF_ERROR(CheckWritable(output.path));
    for (const Output& other : outputs_) {
      if (output.format != Format::kTrace || &other == &output ||
          !SamePlace(output.path, other.path))
        continue;
      return InvalidArgument("the trace would overwrite the report {}", Quote(other.path));
    }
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

bool Outputs::Has(Format format) const {
  return std::ranges::count(outputs_, format, &Output::format) > 0;
}

Outputs::Written Outputs::WriteEach(const std::vector<Output>& outputs, Renderer render) {
  Written written;
  std::vector<std::string> paths;
  for (const Output& output : outputs) {
    const std::string text = render(output.format);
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
  if (time_stamped_) outputs.push_back({TimeStampedPath("", date), Format::kJson});
  Written written = WriteEach(outputs, render);
  if (written.ok || written.holds_figures) return written;
  std::error_code ignored;
  const Output refuge{TimeStampedPath(fs::temp_directory_path(ignored), date), Format::kJson};
  written.summary += WriteEach({refuge}, render).summary;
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
