#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "reports/history/runs.h"
#include "reports/model/chart.h"
#include "reports/model/document.h"

// The steps in each benchmark's series. docs/history.md gives the rules and the reasons.
namespace xla_dev::history {

struct Step {
  // From worst to best.
  enum class Status : uint8_t {
    kHolds,
    kSuspect,      // Seen on too few commits, and larger than any stray value.
    kUnconfirmed,  // Seen on too few commits, and no larger than stray values have been.
    kAccepted,
    kRecovered,
    kImproved
  };

  bool is_confirmed() const { return status != Status::kSuspect && status != Status::kUnconfirmed; }

  Status status = Status::kHolds;
  size_t subject = 0;
  std::string hardware;
  size_t revision = 0;  // The first at the new level.
  size_t previous = 0;  // The last at the old one.
  double ratio = 1;     // Of the costs, so above 1 is worse whichever way the value runs.
  double before = 0;
  double after = 0;
  double now = 0;  // The latest level on this hardware.
  bool is_gradual = false;
  std::string note;
};

const char* NameOf(Step::Status status);

// The first run on a kind of hardware, against the kind before it.
struct HardwareChange {
  size_t revision = 0;
  std::string from;
  std::string to;
  std::string effect;  // A sentence. Empty if they share no benchmark.
};

// A subject's values on one kind of hardware. Each is the median of a revision's runs.
struct Line {
  size_t subject = 0;
  std::string hardware;
  std::vector<size_t> revisions;
  std::vector<double> values;
};

struct History {
  // Worst first: by status, and then by size.
  void RankSteps();
  // Those with steps, in the steps' order, and then the others by how far their last value moved.
  std::vector<size_t> RankSubjects() const;

  // "7.1× slower since 9dafd68".
  std::string Describe(const Step& step) const;

  std::vector<Revision> revisions;
  std::vector<Subject> subjects;
  std::vector<Line> lines;
  std::vector<Step> steps;
  std::vector<HardwareChange> hardware_changes;
};

// Leaves `runs` in order, as PutInOrder does.
History FindSteps(std::vector<Subject> subjects, std::vector<Run>& runs);

// The ranked table of steps, their notes, and the changes of hardware.
std::vector<Document::Block> MakeBlocks(const History& history);

// One for each subject that has a line, in their ranking, with its steps marked.
std::vector<Chart> MakeCharts(const History& history);

// The last value over the median of those before it, on the line where that is furthest from 1.
std::vector<std::optional<double>> LatestChanges(const History& history);

// "7.1× slower", for a ratio of costs.
std::string DescribeRatio(double ratio, Quantity quantity, bool higher_is_better);

}  // namespace xla_dev::history
