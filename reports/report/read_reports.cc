#include <algorithm>
#include <filesystem>

#include "reports/any_report.h"
#include "reports/input/report_file.h"
#include "reports/report/reports.h"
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

void ReadLocalDates(StoredReports& stored) {
  std::vector<std::string*> dates;
  for (AnyReport& report : stored.reports) {
    if (!report.IsInTrend())
      std::visit([&](auto& body) { dates.push_back(&body.context.date); }, report.body);
  }
  const size_t without_any =
      std::erase_if(dates, [](const std::string* date) { return date->empty(); });
  const std::optional<std::string> why_not = history::SettleLocalDates(dates);
  if (!stored.from_folder) return;
  if (why_not) {
    stored.warnings.push_back(
        fmt::format("The trend leaves out {}: {}.", FormatCount(dates.size(), "report"), *why_not));
  }
  if (without_any > 0)
    stored.warnings.push_back(
        fmt::format("The trend leaves out {} with no date.", FormatCount(without_any, "report")));
}

void RankRuns(StoredReports& stored, const CommitRanker& rank_commits) {
  std::vector<std::string> commits;
  for (const AnyReport& report : stored.reports) {
    if (report.stored_run) commits.push_back(report.context().commit);
  }
  const history::KnownCommits known = rank_commits(commits);
  for (AnyReport& report : stored.reports) {
    if (report.stored_run && !known.empty()) report.commit = known.at(report.context().commit);
  }
}

// NotFound if the file may be left out.
absl::StatusOr<std::vector<AnyReport>> ReadReportsOfFile(const InputFile& input, bool keeps_json) {
  XLA_DEV_ASSIGN_OR_RETURN(const ReportFile file, ReportFile::ReadOne(input));
  XLA_DEV_ASSIGN_OR_RETURN(std::vector<AnyReport> reports, ParseReports(file.first()));
  for (AnyReport& report : reports) {
    report.source = input.path;
    if (auto* const run = std::get_if<bench::Report>(&report.body); run != nullptr && !input.named)
      history::CompleteFromFileName(input.path, run->context.commit, run->context.date);
    if (keeps_json && !file.first().kind.empty())
      report.json = std::string(file.first().text) + "\n";
  }
  return reports;
}

}  // namespace

absl::StatusOr<StoredReports> ReadReports(const std::vector<std::string>& paths, bool keeps_json,
                                          const CommitRanker& rank_commits) {
  XLA_DEV_ASSIGN_OR_RETURN(std::vector<InputFile> files,
                           ListInputs(paths, {".json"}, 20 * kMostReports));
  DropCompanions(files);
  XLA_DEV_RETURN_IF_ERROR(CheckLimits(files));
  std::vector<absl::StatusOr<std::vector<AnyReport>>> read(files.size());
  ForEachInParallel(files.size(), ReadingThreads(),
                    [&](size_t i) { read[i] = ReadReportsOfFile(files[i], keeps_json); });

  StoredReports stored{.from_folder = !std::ranges::all_of(files, &InputFile::named)};
  LeftOutFiles left_out;
  for (size_t i = 0; i < files.size(); ++i) {
    XLA_DEV_ASSIGN_OR_RETURN(const bool was_read,
                             left_out.WasRead(files[i].path, read[i].status()));
    if (!was_read) continue;
    stored.from_folder = stored.from_folder || read[i]->size() > 1;
    std::ranges::move(*read[i], std::back_inserter(stored.reports));
  }
  if (stored.reports.empty())
    return left_out.NothingRemains(Quote(Join(paths, ", ")) + " holds no report");
  left_out.AddWarning(stored.warnings);
  if (rank_commits) RankRuns(stored, rank_commits);
  ReadLocalDates(stored);
  return stored;
}

}  // namespace xla_dev
