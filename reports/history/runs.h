#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "reports/importers/run.h"
#include "reports/model/quantity.h"

// Many runs, reduced to one value for each benchmark, and put in order.
namespace xla_dev::history {

// A benchmark, or any other figure that is followed from run to run.
struct Subject {
  // Grows as the value gets worse.
  double LogCost(double value) const;
  double ValueOf(double log_cost) const;

  std::string name;
  std::string label;
  Quantity quantity = Quantity::kTime;
  bool higher_is_better = false;
  double least_step = 0;  // A difference of log costs. Smaller ones are not reported.
};

struct Run {
  struct Value {
    size_t subject;
    double value;
  };

  std::string file;
  std::string commit;
  std::string date;
  std::optional<size_t> rank;  // Its commit's place in git's order, oldest first.
  std::string hardware;
  double mhz = 0;   // 0 if not known.
  Machine machine;  // Tells what else changed at a step.
  std::vector<Value> values;

  size_t revision = 0;  // Set by PutInOrder.
};

// Not every tool records a commit or a date. Takes what is lacking from the name of the file or of
// its folder.
void CompleteFromFileName(const std::string& file, std::string& commit, std::string& date);

// A commit, or a run that names none.
struct Revision {
  // "9dafd68", or the date.
  std::string Name() const;

  std::string commit;
  std::string date;  // Of its first run.
  std::optional<size_t> rank;
};

// By their ranks if all have one. Otherwise all must have a date, and a commit stands where its
// first run does.
std::vector<Revision> PutInOrder(std::vector<Run>& runs);

// Adds the clock to the hardware where it tells machines apart: it holds for three runs or more at
// a time, and then moves by over a tenth. On most machines it is a reading of the moment.
void TellHardwareByClock(std::vector<Run>& ordered_runs);

}  // namespace xla_dev::history
