#pragma once

#include <string>
#include <vector>

#include <absl/status/statusor.h>
#include <nlohmann/json_fwd.hpp>

#include "reports/importers/run.h"
#include "reports/input/find_reports.h"

// The readers of other tools' JSON.
namespace xla_dev {

// Unlike Json, this type does not keep the order of keys, which takes quadratic time.
using ForeignJson = nlohmann::json;

// The runs of a report in any syntax but Google Benchmark's. A "context" with a "commit" or a
// "date", which a job may add to any file, replaces the tool's own fields.
absl::StatusOr<std::vector<StoredRun>> ImportRuns(const FoundReport& report);

// One reader for each tool. ImportRuns then numbers equal names and checks the samples.
absl::StatusOr<StoredRun> ImportAsv(const ForeignJson& file);
absl::StatusOr<StoredRun> ImportHyperfine(const ForeignJson& file);
StoredRun ImportNvbench(const ForeignJson& file);
StoredRun ImportPytestBenchmark(const ForeignJson& file);
std::vector<StoredRun> ImportBenchmarkAction(const ForeignJson& file);

// The value at a path such as "stats/median", or null.
const ForeignJson& ValueAt(const ForeignJson& json, std::string_view path);
// These give an empty list, an empty text or NaN for what is absent or of another type.
const ForeignJson& ListAt(const ForeignJson& json, std::string_view path);
std::string TextAt(const ForeignJson& json, std::string_view path);
double NumberAt(const ForeignJson& json, std::string_view path);

// Makes "real_time" from times in seconds. A long list is replaced by its median and mean.
Figure TimeFigure(const std::vector<double>& seconds, double median, double mean);

// Makes kVersionFigure, a checksum of `version`. Runs in which it differs are not compared.
Figure VersionFigure(const std::string& version);

// An ISO 8601 date from milliseconds since 1970. Empty if the number is not a plausible date.
std::string DateFromMillis(double millis);

}  // namespace xla_dev
