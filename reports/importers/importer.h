#pragma once

#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "reports/formats/json_fwd.h"
#include "reports/importers/run.h"
#include "reports/input/find_reports.h"

// The readers of other tools' JSON.
namespace xla_dev {

// The runs of a report in any syntax but Google Benchmark's. A "context" with a "commit" or a
// "date", which a job may add to any file, replaces the tool's own fields.
absl::StatusOr<std::vector<StoredRun>> ImportRuns(const FoundReport& report);

// Each leaves the numbering of equal names and the checking of its samples to ImportRuns.
absl::StatusOr<StoredRun> ImportAsv(const Json& file);
absl::StatusOr<StoredRun> ImportHyperfine(const Json& file);
StoredRun ImportNvbench(const Json& file);
StoredRun ImportPytestBenchmark(const Json& file);
std::vector<StoredRun> ImportBenchmarkAction(const Json& file);

// The value at a path such as "stats/median", or null.
const Json& ValueAt(const Json& json, std::string_view path);
// These give an empty list, an empty text or NaN for what is absent or of another type.
const Json& ListAt(const Json& json, std::string_view path);
std::string TextAt(const Json& json, std::string_view path);
double NumberAt(const Json& json, std::string_view path);

// "real_time", from times in seconds. A long list of them is replaced by its median and mean.
Figure TimeFigure(const std::vector<double>& seconds, double median, double mean);

// A date of ISO 8601, from milliseconds since 1970. Empty if that is no date.
std::string DateFromMillis(double millis);

}  // namespace xla_dev
