#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "reports/bench/report.h"
#include "reports/bench/rows.h"
#include "reports/formats/csv.h"
#include "reports/formats/junit.h"
#include "reports/model/chart.h"
#include "reports/model/document.h"
#include "xla_dev/base/timeline.h"

namespace xla_dev {

// A run of benchmarks as a report holds it: `bench`'s, or that of a Google Benchmark program.
struct BenchRecord {
  struct Entry {
    // The median of the repetitions.
    std::optional<double> Typical(const std::string& figure) const;
    std::optional<double> Summary(const std::string& figure) const;

    // Its name without the scenario's, and with sizes as people read them.
    std::string ShortName() const;

    std::string name;
    std::string scenario;
    Facts params;
    std::optional<std::string> error;
    std::vector<Row> rows;
    std::map<std::string, double> summary;
  };

  // Nothing unless something went wrong: measuring is no test that could be passed.
  std::optional<Verdict> verdict() const;

  RunContext context;
  std::vector<Entry> entries;
  std::vector<Skipped> skipped;
  std::vector<Finding> findings;
  std::vector<Finding> notes;
  std::vector<std::string> warnings;
  std::vector<Timeline> timelines;
};

Document MakeDocument(const BenchRecord& record);
std::vector<Chart> MakeCharts(const BenchRecord& record);
std::vector<JunitCase> MakeJunitCases(const BenchRecord& record);
std::vector<Reading> MakeReadings(const BenchRecord& record);

// Google Benchmark's columns, and then one for each further figure.
Sheet MakeSheet(const BenchRecord& record);

}  // namespace xla_dev
