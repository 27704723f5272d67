#include "reports/report/read_reports.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include <absl/time/time.h>

#include "reports/any_report.h"
#include "reports/input/report_file.h"
#include "system/for_each.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"

namespace xla_dev {
namespace {

constexpr size_t kMostReports = 1000;
constexpr int64_t kMostReportBytes = kGiB;

absl::Status CheckLimits(const std::vector<InputFile>& files) {
  size_t count = 0;
  uintmax_t bytes = 0;
  for (const InputFile& file : files) {
    std::error_code error;
    const uintmax_t size = std::filesystem::file_size(file.path, error);
    if (!file.must_hold_report) continue;
    ++count;
    bytes += error ? 0 : size;
  }
  if (count <= kMostReports && bytes <= kMostReportBytes) return absl::OkStatus();
  return InvalidArgument(
      "{} of {} are more than the limit of {} and {}; for many machines, use xla-dev fleet",
      FormatCount(count, "report"), FormatBytes(static_cast<int64_t>(bytes)), kMostReports,
      FormatBytes(kMostReportBytes));
}

// The oldest libraries wrote the date in their locale's form. Whether the month or the day comes
// first is settled by all the reports together.
void ReadLocalDates(StoredReports& stored) {
  std::vector<RunContext*> undated;
  for (AnyReport& report : stored.reports) {
    if (!report.IsInTrend())
      std::visit([&](auto& body) { undated.push_back(&body.context); }, report.body);
  }
  const size_t without_any =
      std::erase_if(undated, [](const RunContext* one) { return one->date.empty(); });
  std::set<std::vector<absl::Time>> readings;
  for (const char* format : {"%m/%d/%y %H:%M:%S", "%d/%m/%y %H:%M:%S", "%m/%d/%E4Y %H:%M:%S",
                             "%d/%m/%E4Y %H:%M:%S", "%d.%m.%y %H:%M:%S", "%d.%m.%E4Y %H:%M:%S"}) {
    std::vector<absl::Time> times;
    if (std::ranges::all_of(undated, [&](const RunContext* one) {
          return absl::ParseTime(format, one->date, &times.emplace_back(), nullptr);
        }))
      readings.insert(times);
  }
  for (size_t i = 0; readings.size() == 1 && i < undated.size(); ++i) {
    undated[i]->date =
        absl::FormatTime("%Y-%m-%d %H:%M:%S", readings.begin()->at(i), absl::UTCTimeZone());
  }
  if (!stored.from_folder) return;
  if (readings.size() != 1) {
    stored.warnings.push_back(
        fmt::format("The trend leaves out {}: a date such as {} {}.",
                    FormatCount(undated.size(), "report"), Quote(undated[0]->date),
                    readings.empty() ? "cannot be read" : "may have the month or the day first"));
  }
  if (without_any > 0)
    stored.warnings.push_back(
        fmt::format("The trend leaves out {} with no date.", FormatCount(without_any, "report")));
}

void RankRuns(StoredReports& stored, const CommitRanker& rank_commits) {
  std::vector<std::string> commits;
  for (const AnyReport& report : stored.reports) {
    if (report.kind() == "bench") commits.push_back(report.context().commit);
  }
  const std::map<std::string, size_t> ranks = rank_commits(commits);
  for (AnyReport& report : stored.reports) {
    if (report.kind() == "bench" && !ranks.empty())
      report.commit_rank = ranks.at(report.context().commit);
  }
}

// NotFound if the file may be left out.
absl::StatusOr<AnyReport> ReadReport(const InputFile& input, bool keeps_json) {
  XLA_DEV_ASSIGN_OR_RETURN(const ReportFile file, ReportFile::ReadOne(input));
  XLA_DEV_ASSIGN_OR_RETURN(AnyReport report, ParseReport(file.first()));
  report.source = input.path;
  if (auto* const run = std::get_if<bench::Report>(&report.body); run != nullptr && !input.named)
    history::CompleteFromFileName(input.path, run->context.commit, run->context.date);
  if (keeps_json && !file.first().kind.empty()) report.json = std::string(file.first().text) + "\n";
  return report;
}

}  // namespace

absl::StatusOr<StoredReports> ReadReports(const std::vector<std::string>& paths, bool keeps_json,
                                          const CommitRanker& rank_commits) {
  XLA_DEV_ASSIGN_OR_RETURN(std::vector<InputFile> files,
                           ListInputs(paths, {".json"}, 20 * kMostReports));
  DropCsvTwins(files);
  XLA_DEV_RETURN_IF_ERROR(CheckLimits(files));
  std::vector<absl::StatusOr<AnyReport>> read(files.size());
  ForEachInParallel(files.size(), ReadingThreads(),
                    [&](size_t i) { read[i] = ReadReport(files[i], keeps_json); });

  StoredReports stored{.from_folder = !std::ranges::all_of(files, &InputFile::named)};
  LeftOutFiles left_out;
  for (size_t i = 0; i < files.size(); ++i) {
    XLA_DEV_ASSIGN_OR_RETURN(const bool was_read,
                             left_out.WasRead(files[i].path, read[i].status()));
    if (was_read) stored.reports.push_back(*std::move(read[i]));
  }
  if (stored.reports.empty())
    return left_out.NothingRemains(Quote(Join(paths, ", ")) + " holds no report");
  left_out.AddWarning(stored.warnings);
  if (rank_commits) RankRuns(stored, rank_commits);
  ReadLocalDates(stored);
  return stored;
}

}  // namespace xla_dev
