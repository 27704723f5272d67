#include "reports/importers/read_run.h"

#include <map>

#include "reports/importers/google_benchmark/readers.h"
#include "reports/importers/importer.h"
#include "reports/input/report_file.h"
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

absl::StatusOr<StoredRuns> ReadRuns(const std::string& path) {
  constexpr size_t kMostFiles = 10'000;
  XLA_DEV_ASSIGN_OR_RETURN(std::vector<InputFile> inputs,
                           ListInputs({path}, {".json", ".csv"}, kMostFiles));
  DropCsvTwins(inputs);
  StoredRuns stored{.source = path};
  std::map<size_t, std::string> file_by_hash;
  std::vector<std::string> left_out;
  for (const InputFile& input : inputs) {
    absl::StatusOr<StoredRun> run = ReadRun(input);
    const absl::Status status = Annotate(run.status(), Quote(input.path));
    if (absl::IsNotFound(status)) {
      left_out.push_back(Message(status));
      continue;
    }
    XLA_DEV_RETURN_IF_ERROR(status);
    stored.files.push_back(input.path);
    // Copies would look like runs that agree perfectly.
    if (const auto [first, fresh] = file_by_hash.emplace(run->text_hash, input.path); fresh) {
      stored.runs.push_back(*std::move(run));
    } else {
      stored.warnings.push_back(fmt::format("{} is a copy of {}, and counts once.",
                                            Quote(input.path), Quote(first->second)));
    }
  }
  if (!left_out.empty()) stored.warnings.push_back(DescribeLeftOut(left_out));
  if (!stored.runs.empty()) return stored;
  return InvalidArgument("{} holds no report{}", Quote(path),
                         left_out.empty() ? "" : ". " + left_out.front());
}

}  // namespace xla_dev
