#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <absl/container/flat_hash_set.h>
#include <absl/status/statusor.h>

#include "reports/gate/samples.h"
#include "scenarios/gate/sources/source.h"

namespace xla_dev::gate {

using Samples = std::vector<std::pair<BenchmarkId, Sample>>;

// One program on one side. It takes and gives the names that the report has.
class Runner {
 public:
  // A null `source` has no benchmarks. `side` learns the machines and commits that it reports.
  Runner(std::string role, std::unique_ptr<Source> source, Side& side);

  // Puts `suffix` after each of `shared`, the names that other programs have too.
  void Qualify(const absl::flat_hash_set<std::string>& shared, const std::string& suffix);

  const std::string& role() const { return role_; }
  const std::vector<std::string>& names() const { return names_; }
  bool takes_counts() const { return source_ && source_->takes_counts(); }
  Nanos last_wall() const { return last_wall_; }

  size_t MostThatFit(Names names) const { return source_->MostThatFit(names); }
  absl::StatusOr<std::vector<std::string>> BenchmarksAmong(Names lines) const;

  // After a crash, reruns each of `names` alone and blames those that crash again, or else all.
  absl::StatusOr<Samples> Measure(Names names, const TimingOptions& timing);

  // The program's own name for one of names().
  std::string OwnName(const std::string& name) const;

 private:
  std::vector<std::string> OwnNames(Names names) const;

  std::string role_;
  std::unique_ptr<Source> source_;
  Side* side_;
  std::vector<std::string> names_;
  absl::flat_hash_set<std::string> qualified_;
  std::string suffix_;
  bool has_reported_ = false;
  Nanos last_wall_ = 0;
};

}  // namespace xla_dev::gate
