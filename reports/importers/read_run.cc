#include "reports/importers/read_run.h"

#include <map>

#include <absl/hash/hash.h>

#include "reports/importers/google_benchmark/readers.h"
#include "reports/importers/importer.h"
#include "reports/model/context.h"
#include "system/for_each.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"

namespace xla_dev {
namespace {

// NotFound if the file may be left out.
absl::StatusOr<std::vector<StoredRun>> ReadRunsOfFile(const InputFile& input) {
  XLA_DEV_ASSIGN_OR_RETURN(const ReportFile file, ReportFile::ReadOne(input));
  if (!input.named && file.first().kind == kHistoryKind)
    return NotFound("it is a report of history");
  XLA_DEV_ASSIGN_OR_RETURN(std::vector<StoredRun> runs, ParseRuns(file.first()));
  std::erase_if(runs, [](const StoredRun& run) { return run.samples.empty(); });
  if (runs.empty()) return InvalidArgument("it has no benchmarks, so there is nothing to compare");
  for (StoredRun& run : runs) run.file = input.path;
  return runs;
}

}  // namespace

absl::StatusOr<std::vector<StoredRun>> ParseRuns(const FoundReport& report) {
  using enum FoundReport::Syntax;
  if (report.kind == kGateKind || report.kind == kCompareKind) {
    return FailedPrecondition("it is a {} report, which has both sides: give it to compare alone",
                              report.kind);
  }
  if (!report.kind.empty() && report.kind != kBenchKind) {
    return InvalidArgument("it is a report of {}, and has no benchmarks", Quote(report.kind));
  }
  std::vector<StoredRun> runs;
  if (report.syntax == kJson || report.syntax == kCsv) {
    XLA_DEV_ASSIGN_OR_RETURN(runs.emplace_back(), report.syntax == kCsv ? ParseCsvRun(report.text)
                                                                        : ParseJsonRun(report));
  } else {
    XLA_DEV_ASSIGN_OR_RETURN(runs, ImportRuns(report));
  }
  // A file of many runs may be an earlier state of another, so there each run has its own hash.
  for (StoredRun& run : runs) {
    run.text_hash = report.syntax == kBenchmarkAction
                        ? absl::Hash<std::tuple<std::string, std::string, Machine, size_t>>()(
                              {run.date, run.commit, run.machine, run.samples.size()})
                        : std::hash<std::string_view>()(report.text);
  }
  return runs;
}

absl::StatusOr<StoredRun> ParseRun(std::string text) {
  XLA_DEV_ASSIGN_OR_RETURN(const ReportFile file, ReportFile::ParseOne(std::move(text)));
  XLA_DEV_ASSIGN_OR_RETURN(std::vector<StoredRun> runs, ParseRuns(file.first()));
  if (runs.size() != 1) return InvalidArgument("it holds {} runs, and not one", runs.size());
  return std::move(runs.front());
}

absl::StatusOr<RunFiles> ForEachRun(const std::vector<std::string>& paths, size_t most_files,
                                    absl::FunctionRef<void(StoredRun)> take) {
  XLA_DEV_ASSIGN_OR_RETURN(std::vector<InputFile> inputs,
                           ListInputs(paths, {".json", ".csv"}, most_files));
  DropCompanions(inputs);
  RunFiles files;
  LeftOutFiles left_out;
  std::map<size_t, std::string> path_by_hash;
  const auto add = [&](const std::string& path, absl::StatusOr<std::vector<StoredRun>> runs) {
    const absl::StatusOr<bool> was_read = left_out.WasRead(path, runs.status());
    if (!was_read.ok()) files.damaged.push_back({path, was_read.status()});
    if (!runs.ok()) return;
    files.paths.push_back(path);
    for (StoredRun& run : *runs) {
      const auto [first, is_new] = path_by_hash.emplace(run.text_hash, path);
      if (is_new) {
        take(std::move(run));
      } else if (runs->size() == 1) {
        left_out.Add(path,
                     fmt::format("it is a copy of {}, which counts once", Quote(first->second)));
      }
    }
  };
  // Files are read in batches, so that memory need not hold every run at once.
  const size_t threads = ReadingThreads();
  for (size_t start = 0; start < inputs.size(); start += 8 * threads) {
    std::vector<absl::StatusOr<std::vector<StoredRun>>> read(
        std::min(8 * threads, inputs.size() - start));
    ForEachInParallel(read.size(), threads,
                      [&](size_t i) { read[i] = ReadRunsOfFile(inputs[start + i]); });
    for (size_t i = 0; i < read.size(); ++i) add(inputs[start + i].path, std::move(read[i]));
  }
  if (files.paths.empty() && !files.damaged.empty()) return files.damaged.front().error;
  if (files.paths.empty())
    return left_out.NothingRemains(Quote(Join(paths, ", ")) + " holds no report of a run");
  left_out.AddWarning(files.warnings);
  return files;
}

absl::StatusOr<StoredRuns> ReadRuns(const std::string& path) {
  constexpr size_t kMostFiles = 10'000;
  StoredRuns stored{.source = path};
  XLA_DEV_ASSIGN_OR_RETURN(stored.files, ForEachRun({path}, kMostFiles, [&](StoredRun run) {
                             stored.runs.push_back(std::move(run));
                           }));
  if (!stored.files.damaged.empty()) return stored.files.damaged.front().error;
  const auto twin =
      std::ranges::adjacent_find(stored.runs, [](const StoredRun& one, const StoredRun& next) {
        return one.file == next.file && one.commit != next.commit;
      });
  if (twin == stored.runs.end()) return stored;
  return InvalidArgument("{} holds the runs of several commits; give it to xla-dev history",
                         Quote(twin->file));
}

}  // namespace xla_dev
