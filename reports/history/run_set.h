#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "reports/importers/run.h"
#include "reports/model/quantity.h"
#include "reports/policy/policy.h"
#include "system/filter.h"

// Many runs, each reduced to one value for each benchmark.
namespace xla_dev::history {

// A benchmark, or any other figure that is followed from run to run.
struct Subject {
  // A log cost is the logarithm of a value, signed so that it grows as the value gets worse.
  double LogCost(double value) const;
  double ValueOf(double log_cost) const;

  std::string name;
  std::string label;
  Quantity quantity = Quantity::kTime;
  bool higher_is_better = false;
  double least_step = 0;          // The smallest step to report, as a difference of log costs.
  bool is_suite = false;          // True for the common movement of a program's benchmarks.
  std::optional<BenchmarkId> id;  // What the policy's patterns match. Unset for a suite.
};

// What git knows of a commit.
struct CommitFacts {
  size_t rank = 0;  // The commit's place in git's order, oldest first.
  std::string tree;
};
// Keyed by each commit as the runs spell it. Empty unless git knows every commit.
using KnownCommits = std::map<std::string, CommitFacts>;

struct Run {
  struct Value {
    uint32_t subject;
    uint32_t measure;  // An index into RunSet::measures.
    double value;
  };
  // A benchmark that the run has, and did not measure.
  struct Gap {
    size_t subject;
    bool failed;  // False if the benchmark was skipped.
    std::string message;
  };

  std::string file;
  std::string commit;
  std::string tree;
  std::string date;
  Machine machine;
  std::vector<Value> values;
  std::vector<Gap> gaps;

  // PutInOrder sets these. A control measures an old commit again, after newer ones. It shows
  // whether the machine has changed, and is no point of a series.
  size_t revision = 0;
  bool is_control = false;
  std::string environment;  // SeparateEnvironments sets this.
};

// A point of the series: one commit on one night, or a run that names no commit.
struct Revision {
  // "9dafd68", or the date.
  std::string Name() const;
  bool HasCodeOf(const Revision& other) const;

  std::string commit;
  std::string date;  // The date of the revision's first run.
  std::optional<size_t> rank;
  std::string tree;
};

// The work and the unit behind a value. Values share these by index, since few are distinct.
struct Measure {
  bool operator==(const Measure&) const = default;

  Work work;
  Quantity quantity = Quantity::kTime;
  bool higher_is_better = false;
};

// What `history` judges and `report` draws.
class RunSet {
 public:
  // `policy` and `filter` must outlive the set.
  RunSet(const Policy& policy, const Filter& filter) : policy_(policy), filter_(filter) {}

  // Keeps the value of each benchmark by the metric that the policy gives it.
  void Add(const StoredRun& stored);
  // Adds a report that has readings in place of benchmarks, such as one of `check`.
  void Add(Run run, const std::vector<Reading>& readings);

  // Puts the runs in order and into their environments. Call it after the last Add.
  std::vector<Revision> Arrange(const KnownCommits& commits);

  std::vector<Run> runs;
  std::vector<Subject> subjects;
  std::vector<BenchmarkRules> rules;  // The rules for each subject.
  std::vector<Measure> measures;
  std::vector<BenchmarkId> ids;  // Every benchmark, even those that the filter drops.

 private:
  // Returns nullopt if the filter drops the benchmark.
  std::optional<uint32_t> SubjectOf(const BenchmarkId& id);
  uint32_t IndexOf(const Measure& measure);

  const Policy& policy_;
  const Filter& filter_;
  absl::flat_hash_map<BenchmarkId, std::optional<uint32_t>> by_id_;
};

// Not every tool records a commit or a date. Takes what is lacking from the name of the file or of
// its folder.
void CompleteFromFileName(const std::string& file, std::string& commit, std::string& date);

// The oldest libraries wrote the date in their locale's form. This rewrites those among `dates` as
// ISO 8601, if together they show whether the month or the day is first. Otherwise it says why not.
std::optional<std::string> SettleLocalDates(std::vector<std::string*> dates);

// Sorts the runs by git's order if `commits` is not empty, and otherwise by their dates.
std::vector<Revision> PutInOrder(std::vector<Run>& runs, const KnownCommits& commits);

// Names each run's environment, which has its own series: the hardware, and the software where
// several kinds take turns. Software that replaces an earlier kind continues its series.
void SeparateEnvironments(std::vector<Run>& ordered_runs);

}  // namespace xla_dev::history
