#include "reports/compare/read_run.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/input_file.h"
#include "base/status.h"
#include "base/text.h"
#include "reports/compare/csv_run.h"
#include "reports/compare/json_run.h"
#include "reports/report_visitor.h"

namespace xla_dev {
namespace {

namespace fs = std::filesystem;

absl::Status Foreign(std::string_view text) {
  if (Trim(text).empty()) return InvalidArgument("it is empty");
  const char* const what = text.starts_with("PK\3\4")
                               ? "a zip file or a workbook; unpack it, or save it as CSV"
                           : text.starts_with("\x1f") ? "compressed; unpack it"
                           : text.find(" Iterations") != std::string_view::npos
                               ? "Google Benchmark's console table, whose figures are rounded; run "
                                 "with --benchmark_out=FILE.json"
                               : "neither JSON nor CSV with the columns name and real_time";
  return InvalidArgument("line 1, column 1: it is {}", what);
}

// `bench --out a.json --out a.csv` writes one run twice.
void DropCsvTwins(std::vector<std::string>& files) {
  const std::set<std::string> all(files.begin(), files.end());
  std::erase_if(files, [&](const std::string& file) {
    const std::string twin = fs::path(file).replace_extension(".json");
    return twin != file && all.contains(twin);
  });
}

absl::StatusOr<std::vector<std::string>> FindRuns(const std::string& path,
                                                  std::vector<std::string>& warnings) {
  if (std::error_code ignored; !fs::is_directory(path, ignored)) return std::vector{path};
  constexpr size_t kMostFiles = 10'000;
  ASSIGN_OR_RETURN(FolderListing listing, ListFolder(path, {".json", ".csv"}, kMostFiles));
  if (listing.files.empty()) return InvalidArgument("{} holds no .json or .csv file", Quote(path));
  if (!listing.others.empty()) {
    warnings.push_back(
        fmt::format("Only .json and .csv files are read, which leaves out {}, such as {}.",
                    FormatCount(listing.others.size(), "file"), Quote(listing.others.front())));
  }
  DropCsvTwins(listing.files);
  return listing.files;
}

}  // namespace

absl::StatusOr<StoredRun> ParseRun(std::string bytes) {
  std::string text = RepairUtf8(DecodeText(std::move(bytes)));
  if (const std::optional<size_t> start = FindJsonReport(text)) {
    return ParseJsonRun(std::move(text), *start);
  }
  if (const std::optional<size_t> header = FindCsvHeader(text)) return ParseCsvRun(text, *header);
  if (Trim(text).find_first_of("{[") == 0) return ParseJsonRun(std::move(text), 0);
  return Foreign(text);
}

absl::StatusOr<StoredRuns> ReadRuns(const std::string& path) {
  StoredRuns stored{.source = path};
  ASSIGN_OR_RETURN(const std::vector<std::string> files, FindRuns(path, stored.warnings));
  std::map<size_t, std::string> file_by_hash;
  for (const std::string& file : files) {
    ASSIGN_OR_RETURN(std::string bytes, ReadFile(file, kLargestReport));
    // Copies would look like runs that agree perfectly.
    if (const auto [first, fresh] = file_by_hash.emplace(std::hash<std::string>()(bytes), file);
        !fresh) {
      stored.warnings.push_back(
          fmt::format("{} is a copy of {}, and counts once.", Quote(file), Quote(first->second)));
      continue;
    }
    absl::StatusOr<StoredRun> run = ParseRun(std::move(bytes));
    if (!run.ok()) return Annotate(run.status(), Quote(file));
    if (run->samples.empty())
      return InvalidArgument("{} has no benchmarks, so there is nothing to compare", Quote(file));
    stored.runs.push_back(*std::move(run));
  }
  return stored;
}

}  // namespace xla_dev
