#include "reports/importers/read_run.h"

#include "reports/importers/google_benchmark/readers.h"
#include "reports/importers/importer.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"

namespace xla_dev {

absl::StatusOr<StoredRun> ReadRun(const InputFile& input) {
  XLA_DEV_ASSIGN_OR_RETURN(const ReportFile file, ReportFile::ReadOne(input));
  if (!input.named && file.first().kind == "history") return NotFound("it is a report of history");
  XLA_DEV_ASSIGN_OR_RETURN(StoredRun run, ParseRun(file.first()));
  if (run.samples.empty())
    return InvalidArgument("it has no benchmarks, so there is nothing to compare");
  run.file = input.path;
  run.text_hash = std::hash<std::string_view>()(file.first().text);
  return run;
}

absl::StatusOr<StoredRun> ParseRun(const FoundReport& report) {
  if (report.kind == "gate" || report.kind == "compare") {
    return FailedPrecondition("it is a {} report, which has both sides: give it to compare alone",
                              report.kind);
  }
  if (!report.kind.empty() && report.kind != "bench") {
    return InvalidArgument("it is a report of {}, and has no benchmarks", Quote(report.kind));
  }
  switch (report.syntax) {
    case FoundReport::Syntax::kCsv:
      return ParseCsvRun(report.text);
    case FoundReport::Syntax::kHyperfine:
      return ImportHyperfine(report);
    case FoundReport::Syntax::kPytestBenchmark:
      return ImportPytestBenchmark(report);
    case FoundReport::Syntax::kNvbench:
      return ImportNvbench(report);
    case FoundReport::Syntax::kJson:
      break;
  }
  return ParseJsonRun(report);
}

absl::StatusOr<StoredRun> ParseRun(std::string text) {
  XLA_DEV_ASSIGN_OR_RETURN(const ReportFile file, ReportFile::ParseOne(std::move(text)));
  return ParseRun(file.first());
}

absl::StatusOr<bool> RunFiles::Add(const std::string& path, const absl::Status& read,
                                   size_t text_hash) {
  XLA_DEV_ASSIGN_OR_RETURN(const bool was_read, left_out_.WasRead(path, read));
  if (!was_read) return false;
  paths_.push_back(path);
  const auto [first, fresh] = path_by_hash_.emplace(text_hash, path);
  if (!fresh)
    left_out_.Add(path, fmt::format("it is a copy of {}, which counts once", Quote(first->second)));
  return fresh;
}

absl::Status RunFiles::Finish(const std::string& source, std::vector<std::string>& warnings) const {
  if (paths_.empty()) return left_out_.NothingRemains(Quote(source) + " holds no report of a run");
  left_out_.AddWarning(warnings);
  return absl::OkStatus();
}

absl::StatusOr<StoredRuns> ReadRuns(const std::string& path) {
  constexpr size_t kMostFiles = 10'000;
  XLA_DEV_ASSIGN_OR_RETURN(std::vector<InputFile> inputs,
                           ListInputs({path}, {".json", ".csv"}, kMostFiles));
  DropCsvTwins(inputs);
  StoredRuns stored{.source = path};
  RunFiles files;
  for (const InputFile& input : inputs) {
    absl::StatusOr<StoredRun> run = ReadRun(input);
    XLA_DEV_ASSIGN_OR_RETURN(const bool counts,
                             files.Add(input.path, run.status(), run.ok() ? run->text_hash : 0));
    if (counts) stored.runs.push_back(*std::move(run));
  }
  XLA_DEV_RETURN_IF_ERROR(files.Finish(path, stored.warnings));
  stored.files = files.paths();
  return stored;
}

}  // namespace xla_dev
