#include <algorithm>
#include <filesystem>
#include <set>

#include "base/input_file.h"
#include "base/text.h"
#include "reports/compare/read_run.h"
#include "reports/json.h"
#include "reports/present/any_report.h"
#include "reports/present/read_bench.h"
#include "reports/report_visitor.h"
#include "system/for_each.h"

namespace xla_dev {
namespace {

constexpr size_t kMostReports = 1000;
constexpr int64_t kMostReportBytes = kGiB;

// Finds where a value ends, or what is wrong with it.
class SkippingVisitor final : public JsonVisitor {
 public:
  using JsonVisitor::JsonVisitor;

  bool key(std::string& /*name*/) override { return true; }
};

template <typename Body>
absl::StatusOr<AnyReport> AsAny(absl::StatusOr<Body> body) {
  RETURN_IF_ERROR(body.status());
  return AnyReport{*std::move(body)};
}

absl::StatusOr<AnyReport> ReportFrom(const Json& json) {
  try {
    const Json& ours = json.at("context").at("xla_dev");
    RETURN_IF_ERROR(CheckFormat(ours.at("format")));
    const std::string kind = ours.at("kind");
    if (kind == "bench") return AnyReport{BenchRecordFrom(json)};
    if (kind == "gate" || kind == "compare") return AsAny(ComparisonReportFrom(json));
    if (kind == "check") return AsAny(CheckReportFrom(json));
    if (kind == "fleet") return AsAny(FleetReportFrom(json));
    return InvalidArgument("this xla-dev does not know reports of {}; use a later one",
                           Quote(kind));
  } catch (const Json::exception& error) {
    return InvalidArgument("the report is damaged: {}", DescribeJsonError(error));
  }
}

absl::StatusOr<std::vector<std::string>> FindReports(const std::vector<std::string>& paths,
                                                     StoredReports& stored) {
  namespace fs = std::filesystem;
  std::vector<std::string> files;
  std::error_code error;
  for (const std::string& path : paths) {
    if (!fs::is_directory(path, error)) {
      files.push_back(path);
      continue;
    }
    stored.from_folder = true;
    ASSIGN_OR_RETURN(const FolderListing listing, ListFolder(path, {".json"}, 20 * kMostReports));
    if (listing.files.empty()) return InvalidArgument("{} holds no .json file", Quote(path));
    files.insert(files.end(), listing.files.begin(), listing.files.end());
  }
  uintmax_t bytes = 0;
  for (const std::string& file : files) {
    if (fs::is_regular_file(file, error)) bytes += fs::file_size(file, error);
  }
  if (files.size() > kMostReports || bytes > kMostReportBytes) {
    return InvalidArgument(
        "{} of {} are more than the limit of {} and {}; for many machines, use xla-dev fleet",
        FormatCount(files.size(), "report"), FormatBytes(static_cast<int64_t>(bytes)), kMostReports,
        FormatBytes(kMostReportBytes));
  }
  return files;
}

// NotFound for a trace, which people keep beside their reports.
absl::StatusOr<AnyReport> ReadReport(const std::string& file, bool keeps_json) {
  ASSIGN_OR_RETURN(std::string bytes, ReadFile(file, kLargestReport));
  if (bytes.substr(0, 100).find("\"traceEvents\"") != std::string::npos) {
    return NotFound("{} is a trace, which Perfetto opens", Quote(file));
  }
  absl::StatusOr<AnyReport> report = ParseReport(std::move(bytes));
  if (!report.ok()) return Annotate(report.status(), Quote(file));
  report->source = file;
  if (!keeps_json) report->json = std::string();
  return report;
}

}  // namespace

absl::StatusOr<AnyReport> ParseReport(std::string bytes) {
  const std::string text = RepairUtf8(DecodeText(std::move(bytes)));
  if (text.find("\"xla_dev\"") == std::string::npos) {
    ASSIGN_OR_RETURN(const StoredRun run, ParseRun(text));
    if (run.samples.empty()) return InvalidArgument("it has no benchmarks");
    return AnyReport{BenchRecordFrom(run)};
  }
  const size_t start = FindJsonReport(text).value_or(0);
  SkippingVisitor visitor(text, start);
  RETURN_IF_ERROR(visitor.Visit(JsonVisitor::Rest::kLeft));
  if (const std::optional<size_t> second = FindJsonReport(text, visitor.offset())) {
    return InvalidArgument("{}: a second report begins; xla-dev fleet reads such logs",
                           DescribePosition(text, *second));
  }
  std::string json = text.substr(start, visitor.offset() - start) + "\n";
  ASSIGN_OR_RETURN(AnyReport report,
                   ReportFrom(Json::parse(json, nullptr, /*allow_exceptions=*/false)));
  report.json = std::move(json);
  return report;
}

absl::StatusOr<StoredReports> ReadReports(const std::vector<std::string>& paths) {
  StoredReports stored;
  ASSIGN_OR_RETURN(const std::vector<std::string> files, FindReports(paths, stored));
  std::vector<absl::StatusOr<AnyReport>> read(files.size());
  ForEachInParallel(files.size(), ReadingThreads(),
                    [&](size_t i) { read[i] = ReadReport(files[i], files.size() == 1); });
  for (absl::StatusOr<AnyReport>& report : read) {
    if (absl::IsNotFound(report.status()) && stored.from_folder) {
      stored.warnings.push_back(fmt::format("{}, and is left out.", Message(report.status())));
      continue;
    }
    RETURN_IF_ERROR(report.status());
    stored.reports.push_back(*std::move(report));
  }
  if (stored.reports.empty()) return read.front().status();
  return stored;
}

}  // namespace xla_dev
