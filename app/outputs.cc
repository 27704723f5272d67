#include "app/outputs.h"

#include <algorithm>
#include <filesystem>

#include "app/console.h"
#include "base/files.h"
#include "base/status.h"
#include "base/text.h"
#include "reports/csv_report.h"
#include "reports/json_report.h"

namespace xla_dev {
namespace {

namespace fs = std::filesystem;

// "xla-dev-bench-20261225T120000Z.json" in `folder`, numbered if that is taken.
std::string TimeStampedPath(const fs::path& folder, const std::string& date) {
  std::string stamp = date.substr(0, date.find('+'));
  std::erase_if(stamp, [](char c) { return c == '-' || c == ':'; });
  std::error_code ignored;
  fs::path path = folder / fmt::format("xla-dev-bench-{}Z.json", stamp);
  for (int number = 2; fs::exists(fs::symlink_status(path, ignored)); ++number) {
    path = folder / fmt::format("xla-dev-bench-{}Z-{}.json", stamp, number);
  }
  return path;
}

}  // namespace

absl::StatusOr<Outputs::Format> Outputs::ParseFormat(const std::string& name) {
  if (name == "json") return Format::kJson;
  if (name == "csv") return Format::kCsv;
  if (name == "console") return Format::kConsole;
  const std::vector<std::string> known = {"console", "json", "csv"};
  return InvalidArgument("{}", DescribeUnknown("format", name, known));
}

absl::Status Outputs::AddByExtension(const std::string& path) {
  const std::string extension = Lowercase(fs::path(path).extension().string());
  if (path == "-" || path == "/dev/null" || extension == ".json") {
    outputs_.push_back({path, Format::kJson});
  } else if (extension == ".csv") {
    outputs_.push_back({path, Format::kCsv});
  } else {
    return InvalidArgument(
        "--out {}: the name must end in .json or .csv, or be - for standard output", Quote(path));
  }
  return absl::OkStatus();
}

absl::StatusOr<Outputs> Outputs::Choose(const BenchCommand& command) {
  Outputs chosen;
  for (const std::string& path : command.outs) RETURN_IF_ERROR(chosen.AddByExtension(path));
  ASSIGN_OR_RETURN(const Format printed, ParseFormat(command.format));
  if (printed != Format::kConsole) chosen.outputs_.push_back({"-", printed});
  ASSIGN_OR_RETURN(const Format filed, ParseFormat(command.benchmark_out_format));
  if (command.benchmark_out) chosen.outputs_.push_back({*command.benchmark_out, filed});

  if (std::ranges::count(chosen.outputs_, "-", &Output::path) > 1) {
    return InvalidArgument("only one report can go to standard output");
  }
  if (command.list) return chosen;
  for (const Output& output : chosen.outputs_) {
    if (output.path != "-") RETURN_IF_ERROR(CheckWritable(output.path));
  }
  chosen.time_stamped_ = chosen.outputs_.empty();
  if (chosen.time_stamped_) {
    RETURN_IF_ERROR(Annotate(CheckWritable(TimeStampedPath("", "")),
                             "this folder cannot take the report, so choose a place with --out"));
  }
  return chosen;
}

bool Outputs::takes_standard_output() const {
  return std::ranges::count(outputs_, "-", &Output::path) > 0;
}

Outputs::Written Outputs::Write(const Report& report, const std::string& tables) const {
  const std::string json = RenderJson(report);
  Written written;
  const auto write = [&](const Output& output) {
    const std::string text = output.format == Format::kJson  ? json
                             : output.format == Format::kCsv ? RenderCsv(report)
                                                             : tables;
    const absl::Status status = output.path == "-" ? Print(text) : ReplaceFile(output.path, text);
    if (!status.ok()) written.errors.push_back(status);
    if (status.ok() && output.path != "-") written.paths.push_back(output.path);
  };
  std::ranges::for_each(outputs_, write);
  if (time_stamped_) write({TimeStampedPath("", report.context.date), Format::kJson});
  if (written.paths.empty() && !written.errors.empty()) {
    std::error_code ignored;
    write({TimeStampedPath(fs::temp_directory_path(ignored), report.context.date), Format::kJson});
  }
  return written;
}

}  // namespace xla_dev
