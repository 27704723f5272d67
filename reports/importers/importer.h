#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/status/statusor.h>

#include "reports/importers/run.h"
#include "reports/input/find_reports.h"
#include "reports/input/path_visitor.h"

namespace xla_dev {

// What the readers of other tools' JSON share.
class Importer : public PathVisitor {
 public:
  explicit Importer(const FoundReport& report) : PathVisitor(report.text, report.origin) {}

  // A "context" with a "commit" or a "date", which a job may add to any file, replaces the tool's
  // own fields.
  absl::StatusOr<StoredRun> Import();

 protected:
  absl::Status Add(const std::string& name, Sample sample);

  // "real_time", from times in seconds. A long list of them is replaced by its median and mean.
  static Figure TimeFigure(const std::vector<double>& seconds, double median, double mean);

  StoredRun& run() { return run_; }

 private:
  virtual void Read(std::string_view path, const Scalar& value) = 0;
  void Value(std::string_view path, const Scalar& value) final;

  StoredRun run_;
  std::string added_commit_;
  std::string added_date_;
  absl::flat_hash_map<std::string, int> occurrences_;
};

absl::StatusOr<StoredRun> ImportHyperfine(const FoundReport& report);
absl::StatusOr<StoredRun> ImportPytestBenchmark(const FoundReport& report);
absl::StatusOr<StoredRun> ImportNvbench(const FoundReport& report);

}  // namespace xla_dev
