#include "scenarios/gate/runner.h"

#include <algorithm>

#include "xla_dev/base/status.h"

namespace xla_dev::gate {

Runner::Runner(std::string role, std::unique_ptr<Source> source, Side& side)
    : role_(std::move(role)), source_(std::move(source)), side_(&side) {
  if (source_) names_ = source_->names();
}

void Runner::Qualify(const absl::flat_hash_set<std::string>& shared, const std::string& suffix) {
  suffix_ = suffix;
  for (std::string& name : names_) {
    if (shared.contains(name)) qualified_.insert(name += suffix);
  }
}

std::string Runner::OwnName(const std::string& name) const {
  return qualified_.contains(name) ? name.substr(0, name.size() - suffix_.size()) : name;
}

std::vector<std::string> Runner::OwnNames(Names names) const {
  std::vector<std::string> own;
  for (const std::string& name : names) own.push_back(OwnName(name));
  return own;
}

absl::StatusOr<std::vector<std::string>> Runner::BenchmarksAmong(Names lines) const {
  if (lines.empty()) return std::vector<std::string>();
  return source_->BenchmarksAmong(OwnNames(lines));
}

absl::StatusOr<Samples> Runner::Measure(Names names, const TimingOptions& timing) {
  absl::StatusOr<Source::Measurement> result = source_->Measure(OwnNames(names), timing);
  XLA_DEV_RETURN_IF_ERROR(Annotate(result.status(), role_));
  last_wall_ = result->wall;
  if (!result->misfit.empty() && !has_reported_)
    return InvalidArgument("{}: {}", role_, result->misfit);
  if (StoredRun& run = result->run; result->crash.empty()) {
    has_reported_ = has_reported_ || !run.samples.empty();
    if (!run.machine.empty()) side_->AddMachine(run.machine);
    if (side_->commit.empty()) side_->commit = run.commit;
    for (auto& [id, sample] : run.samples) {
      if (qualified_.contains(id.name + suffix_)) id.name += suffix_;
    }
    return std::move(run.samples);
  }
  Samples samples;
  Nanos wall = 0;
  for (size_t i = 0; names.size() > 1 && i < names.size(); ++i) {
    XLA_DEV_ASSIGN_OR_RETURN(Samples alone, Measure(names.subspan(i, 1), timing));
    std::ranges::move(alone, std::back_inserter(samples));
    wall += last_wall_;
  }
  if (wall > 0) last_wall_ = wall;
  const auto crashed = [](const auto& one) { return one.second.state == Sample::State::kCrashed; };
  // The time limit is for one benchmark, so several may outlast it together.
  if (std::ranges::any_of(samples, crashed) || (result->timed_out && !samples.empty()))
    return samples;
  samples.clear();
  for (const std::string& name : names)
    samples.push_back({{name}, {Sample::State::kCrashed, result->crash}});
  return samples;
}

}  // namespace xla_dev::gate
