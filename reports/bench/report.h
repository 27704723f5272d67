#pragma once

#include <map>
#include <optional>

#include "reports/formats/exports.h"
#include "reports/importers/run.h"
#include "reports/model/chart.h"
#include "reports/model/context.h"
#include "reports/model/document.h"
#include "reports/profile/explanation.h"
#include "reports/stats/statistics.h"
#include "xla_dev/base/timeline.h"

namespace xla_dev::bench {

// The half-width, as a share, past which an interval is too wide to act on.
inline constexpr double kWideInterval = 0.2;
inline constexpr int64_t kFewestSamplesForP99 = 100;

// The parameter that names a case's engine, unless that is the runtime.
inline constexpr const char* kRuntimeParam = "runtime";

// The parameter that says what a program's results were compared with. The two values below mean
// the same compiler's results, so they show only that a result repeats.
inline constexpr const char* kCheckedAgainstParam = "checked_against";
inline constexpr const char* kFirstRun = "first run";
inline constexpr const char* kDefaultFlags = "default flags";

// Present if the comparison could not judge some results: "few" or "many".
inline constexpr const char* kUnjudgedParam = "unjudged";
// Where a program's inputs came from: "files" or "random".
inline constexpr const char* kInputsParam = "inputs";

// A scenario has a table and a question for each engine: "transfer", or "transfer on JAX".
inline std::string TopicOf(const std::string& scenario, EngineKind engine) {
  return scenario + NamesOf(engine).suffix;
}

// A row as Google Benchmark has them: one repetition, or an aggregate of the repetitions.
struct Row {
  std::string name;
  std::string aggregate;  // Empty for a repetition.
  int64_t repetition_index = 0;
  int64_t iterations = 0;
  int64_t samples = 0;
  int64_t batch = 1;
  // The values are finite. "real_time" and "cpu_time" are always there, and 0 for a failed case.
  std::map<std::string, double> figures;
};

// One case, or one benchmark of another program.
struct Entry {
  // The median of the repetitions.
  std::optional<double> Typical(const std::string& figure) const;
  // A throughput, as the estimate of its time gives it.
  std::optional<double> Rate(const std::string& figure) const;
  std::optional<double> Summary(std::string_view key) const { return FactNumber(summary, key); }
  // The case's name without the scenario's, and with sizes as people read them.
  std::string ShortName() const;
  EngineKind engine() const { return EngineOfWord(FactText(params, kRuntimeParam)); }
  std::string Topic() const { return TopicOf(scenario, engine()); }
  // Whether the case's data was checked against something other than its own compiler's results.
  bool IsVerified() const;

  std::string name;
  std::string scenario;
  int device = 0;
  Facts params;
  std::optional<std::string> error;
  std::vector<Row> rows;
  std::string label;
  Facts summary;  // Latencies, noise and the ratio to the baseline, over all repetitions.
};

// One sentence that a scenario concludes. Without a ratio, it is shown as a note.
struct Finding {
  std::string text;
  std::optional<Ratio> ratio;
  Facts values;
  bool is_answer = false;  // It answers the scenario's question, so the short output shows it.
  std::string advice;      // What to do about an answer.
  std::string scenario;
  int device = 0;
  EngineKind engine = EngineKind::kRuntime;
  bool unsettled = false;  // The text says why the figures do not answer the question.

  std::string Topic() const { return TopicOf(scenario, engine); }
};

struct Skipped {
  std::string name;
  std::string reason;
};

// The columns of a scenario's table, besides the time and the latencies that every table has.
struct TableLayout {
  struct Column {
    std::string header;
    std::string figure;
    Quantity quantity;
  };

  std::vector<std::string> params;  // From the slowest changing to the fastest.
  std::vector<Column> figures;
  bool shows_throughput = true;
  std::string speed_header;  // Heads the ratio to the baseline. If empty, that column is omitted.
  bool speed_as_share = false;
  std::string caption;
  std::string question;
  std::map<std::string, Quantity> param_quantities;  // Filled in from the cases.
};

// A run of `bench`, or of another benchmark program.
struct Report {
  static constexpr ReportTraits kTraits{.kinds = {kBenchKind}, .is_run = true};
  static absl::StatusOr<Report> FromJson(const Json& json);

  // Returns nullopt unless something went wrong, because a measurement is not a test to pass.
  std::optional<Verdict> verdict() const;
  Conclusion conclusion() const { return ConclusionOf(verdict().value_or(Verdict::kPass)); }

  RunContext context;
  std::vector<Entry> entries;
  std::vector<Skipped> skipped;
  std::vector<Finding> findings;
  // Why one program or engine is slower than another. Absent unless two were profiled.
  std::optional<profile::Explanation> explanation;
  std::vector<std::string> warnings;
  std::vector<Timeline> timelines;
  std::map<std::string, TableLayout> tables;  // By topic. Other topics get a general table.
};

// A sentence that says which engines the run measured.
std::string DescribeEngines(const RunContext& context, bool has_runtime);

// " on cuda:1", or nothing if the run had one device.
std::string OnDevice(const Report& report, int device);

// Strict JSON, and a superset of Google Benchmark's. report.schema.json describes it.
std::string RenderJson(const Report& report);
Report ReportFrom(const StoredRun& run);

// What `bench` prints of one scenario, whose part of the report is `section`. The short form has
// only the answers, the failures and why cases were skipped. The long form adds everything else.
std::vector<Document::Block> MakeSection(const std::string& title, const Report& section,
                                         bool is_long);
// "3 measured, 0 skipped, 0 failed", after "Interrupted: " if the run was.
std::string RenderTally(const Report& report);

Document MakeDocument(const Report& report);
std::vector<Chart> MakeCharts(const Report& report);
std::vector<JunitCase> MakeJunitCases(const Report& report);
std::vector<Reading> MakeReadings(const Report& report);
// Google Benchmark's columns, and then one for each further figure.
Sheet MakeSheet(const Report& report);

}  // namespace xla_dev::bench
