#include "reports/importers/importer.h"

#include <cmath>

#include <absl/container/flat_hash_map.h>
#include <absl/time/time.h>
#include <nlohmann/json.hpp>

#include "reports/importers/google_benchmark/readers.h"
#include "reports/input/json_visitor.h"
#include "system/checksum.h"
#include "xla_dev/base/clock.h"
#include "xla_dev/base/text.h"

namespace xla_dev {
namespace {

absl::StatusOr<StoredRun> ImportOneRun(FoundReport::Syntax syntax, const ForeignJson& file) {
  using enum FoundReport::Syntax;
  if (syntax == kAsv) return ImportAsv(file);
  if (syntax == kHyperfine) return ImportHyperfine(file);
  return syntax == kNvbench ? ImportNvbench(file) : ImportPytestBenchmark(file);
}

absl::Status FinishRun(StoredRun& run) {
  std::erase_if(run.machine, [](const auto& fact) { return fact.second.empty(); });
  absl::flat_hash_map<std::string, int> occurrences;
  for (auto& [id, sample] : run.samples) {
    if (id.name.empty()) return InvalidArgument("a benchmark has no name");
    id.occurrence = ++occurrences[id.name];
    const bool has_result = std::ranges::any_of(
        std::array{"real_time", kCostFigure, kScoreFigure}, [&, &one = sample](const char* name) {
          const Figure* const figure = one.Find(name);
          return figure != nullptr && !std::isnan(figure->repetitions.front());
        });
    if (sample.measured() && !has_result) return InvalidArgument("{} has no time", Quote(id.name));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<StoredRun>> ImportRuns(const FoundReport& report) {
  // Python writes a number that is not finite as a bare word.
  std::string text(report.text);
  RepairJsonWords(text);
  XLA_DEV_RETURN_IF_ERROR(SyntaxChecker(text, report.origin).Visit());
  const ForeignJson file =
      ForeignJson::parse(text, nullptr, /*allow_exceptions=*/false, /*ignore_comments=*/true);
  std::vector<StoredRun> runs;
  if (report.syntax == FoundReport::Syntax::kBenchmarkAction) {
    runs = ImportBenchmarkAction(file);
  } else {
    XLA_DEV_ASSIGN_OR_RETURN(StoredRun run, ImportOneRun(report.syntax, file));
    if (std::string commit = TextAt(file, "context/commit"); !commit.empty()) run.commit = commit;
    if (std::string date = TextAt(file, "context/date"); !date.empty()) run.date = date;
    runs.push_back(std::move(run));
  }
  for (StoredRun& run : runs) XLA_DEV_RETURN_IF_ERROR(FinishRun(run));
  return runs;
}

const ForeignJson& ValueAt(const ForeignJson& json, std::string_view path) {
  static const ForeignJson null;
  const ForeignJson* value = &json;
  while (!path.empty()) {
    const std::string_view key = path.substr(0, path.find('/'));
    const auto found = value->find(key);
    if (found == value->end()) return null;
    value = &*found;
    path.remove_prefix(std::min(key.size() + 1, path.size()));
  }
  return *value;
}

const ForeignJson& ListAt(const ForeignJson& json, std::string_view path) {
  static const ForeignJson empty = ForeignJson::array();
  const ForeignJson& value = ValueAt(json, path);
  return value.is_array() ? value : empty;
}

std::string TextAt(const ForeignJson& json, std::string_view path) {
  const ForeignJson& value = ValueAt(json, path);
  return value.is_string() ? value.get<std::string>() : "";
}

double NumberAt(const ForeignJson& json, std::string_view path) {
  const ForeignJson& value = ValueAt(json, path);
  return value.is_number() ? value.get<double>() : NAN;
}

Figure TimeFigure(const std::vector<double>& seconds, double median, double mean) {
  constexpr size_t kMostKept = 100;
  if (seconds.empty() || seconds.size() > kMostKept)
    return {"real_time", {median * kSecond}, mean * kSecond};
  Figure figure{"real_time"};
  for (const double time : seconds) figure.repetitions.push_back(time * kSecond);
  return figure;
}

Figure VersionFigure(const std::string& version) {
  const uint32_t checksum = Checksum(version);
  return {kVersionFigure, {static_cast<double>(checksum)}};
}

std::string DateFromMillis(double millis) {
  constexpr double kYear9999 = 2.5e14;
  constexpr double kYear1980 = 3.2e11;  // An earlier date would be a number of seconds.
  if (!(millis > kYear1980 && millis < kYear9999)) return "";
  return absl::FormatTime("%Y-%m-%dT%H:%M:%S%Ez", absl::FromUnixMillis(std::llround(millis)),
                          absl::UTCTimeZone());
}

}  // namespace xla_dev
