#include "reports/gate/samples.h"

#include <algorithm>
#include <set>

#include <absl/container/flat_hash_map.h>

#include "reports/model/context.h"
#include "reports/model/document.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::gate {
namespace {

std::vector<std::string> ValuesOf(const Side& side, const std::string& fact) {
  std::set<std::string> values;
  for (const Machine& machine : side.machines) {
    if (const auto found = machine.find(fact); found != machine.end()) values.insert(found->second);
  }
  return {values.begin(), values.end()};
}

// The reported clock speed varies, so only a wide gap indicates another CPU.
bool Differ(const std::string& fact, const std::vector<std::string>& base,
            const std::vector<std::string>& candidate) {
  if (fact != kClockFact) {
    return base.size() > 1 || candidate.size() > 1 ||
           (!base.empty() && !candidate.empty() && base != candidate);
  }
  if (base.empty() || candidate.empty()) return false;
  const auto highest = [](const std::vector<std::string>& values) {
    double most = 0;
    for (const std::string& value : values) most = std::max(most, ToNumber(value));
    return most;
  };
  constexpr double kGap = 1.1;
  return highest(base) > kGap * highest(candidate) || highest(candidate) > kGap * highest(base);
}

std::vector<std::string> FindSharedRun(const StoredRuns& base, const StoredRuns& candidate) {
  std::map<size_t, std::string> base_files;
  for (const StoredRun& run : base.runs) {
    if (!run.file.empty()) base_files.emplace(run.text_hash, run.file);
  }
  for (const StoredRun& run : candidate.runs) {
    if (base_files.contains(run.text_hash)) return {base_files[run.text_hash], run.file};
  }
  return {};
}

// A folder may hold the runs of several programs. Runs that share a benchmark are of one program,
// and only a program's own runs can lack one of its benchmarks.
class Collator {
 public:
  explicit Collator(GateSamples& samples) : samples_(samples) {}

  void Add(StoredRuns stored, Side& side, std::vector<Sample> BenchmarkSamples::* samples) {
    side.source = stored.source;
    std::ranges::copy(stored.files.warnings, std::back_inserter(samples_.warnings));
    std::map<size_t, size_t> runs_of_program;
    for (StoredRun& run : stored.runs) {
      side.AddMachine(run.machine);
      side.AddCommit(run.commit);
      const size_t program = ProgramOf(run);
      ++runs_of_program[program];
      for (auto& [id, sample] : run.samples) {
        const auto [entry, unseen] = index_.try_emplace(id, samples_.benchmarks.size());
        if (unseen) {
          samples_.benchmarks.push_back({std::move(id)});
          programs_.push_back(program);
        }
        (samples_.benchmarks[entry->second].*samples).push_back(std::move(sample));
      }
    }
    for (size_t i = 0; i < programs_.size(); ++i) {
      std::vector<Sample>& found = samples_.benchmarks[i].*samples;
      if (found.empty()) continue;
      found.resize(std::max(found.size(), runs_of_program[programs_[i]]), {Sample::State::kAbsent});
    }
  }

 private:
  size_t ProgramOf(const StoredRun& run) const {
    for (const auto& sample : run.samples) {
      if (const auto known = index_.find(sample.first); known != index_.end())
        return programs_[known->second];
    }
    return programs_.size();
  }

  GateSamples& samples_;
  absl::flat_hash_map<BenchmarkId, size_t> index_;
  std::vector<size_t> programs_;  // The program of each benchmark.
};

}  // namespace

void Side::AddMachine(const Machine& machine) {
  if (std::ranges::count(machines, machine) == 0) machines.push_back(machine);
}

void Side::AddCommit(const std::string& one) {
  if (commit.find(one) == std::string::npos) commit += (commit.empty() ? "" : " ") + one;
}

std::string Side::DescribeCommit() const {
  std::vector<std::string> commits = Split(commit, ' ');
  for (std::string& one : commits) one = ShortCommit(one);
  return NameFirstFew(commits) + (commit_note.empty() ? "" : ", " + commit_note);
}

std::string BenchmarkSamples::label() const {
  for (const std::vector<Sample>* side : {&candidate, &base}) {
    for (const Sample& sample : *side) {
      if (!sample.label.empty()) return sample.label;
    }
  }
  return "";
}

GateSamples Collate(StoredRuns base, StoredRuns candidate) {
  GateSamples samples{.shared_run = FindSharedRun(base, candidate)};
  Collator collator(samples);
  collator.Add(std::move(base), samples.base, &BenchmarkSamples::base);
  collator.Add(std::move(candidate), samples.candidate, &BenchmarkSamples::candidate);
  return samples;
}

GateSamples Collate(const profile::ProfileReport& base, const profile::ProfileReport& candidate) {
  const auto sample_of = [](const profile::ProfileReport& report) {
    // A run that --duration has ended says nothing of how long the work takes.
    if (!report.ending.empty())
      return Sample{Sample::State::kCrashed, "the command " + report.ending};
    double compilations = 0;
    for (const profile::Cost& cost : report.ledger.costs)
      compilations += cost.cause == profile::LossCause::kCompile ? cost.count : 0;
    return Sample{.iterations = 1,
                  .figures = {{"real_time", {report.time.wall * kSecond}},
                              {kCompilationsFigure, {compilations}}}};
  };
  GateSamples samples{.base = {base.subject}, .candidate = {candidate.subject}};
  BenchmarkSamples& run = samples.benchmarks.emplace_back(
      BenchmarkSamples{{candidate.subject}, {sample_of(base)}, {sample_of(candidate)}});
  run.explanation = profile::Explain(base.ledger, candidate.ledger, /*is_confirmed=*/false);
  return samples;
}

absl::Status CheckComparable(const GateSamples& samples) {
  if (Differ(kConcurrencyFact, ValuesOf(samples.base, kConcurrencyFact),
             ValuesOf(samples.candidate, kConcurrencyFact))) {
    return InvalidArgument(
        "some runs measured their devices all at once and others in turn, and those cannot be "
        "compared. Give --concurrent to both sides or to neither");
  }
  const std::vector<std::string> base = ValuesOf(samples.base, kPlatformFact);
  const std::vector<std::string> candidate = ValuesOf(samples.candidate, kPlatformFact);
  if (!Differ(kPlatformFact, base, candidate)) return absl::OkStatus();
  return InvalidArgument(
      "BASE was measured on {} and NEW on {}, and different platforms cannot be compared. "
      "Name one with --platform on both sides",
      Join(base, " and "), Join(candidate, " and "));
}

std::string PlatformOf(const GateSamples& samples) {
  return Join(ValuesOf(samples.candidate, kPlatformFact), ",");
}

bool FollowsBasesCores(const GateSamples& samples, const std::string& name) {
  constexpr std::string_view kMark = "/threads:";
  const size_t at = name.rfind(kMark);
  if (at == std::string::npos) return false;
  const double threads = ToNumber(Split(name.substr(at + kMark.size()), '/').front());
  // `bench pool` always tries 2 threads, and goes up to twice the number of cores. On a GPU it
  // counts only the cores near the device.
  const bool ours = name.starts_with("pool/");
  const auto calls_for_it = [&](const Side& side) {
    for (const char* fact : {kCoresFact, kNearCpusFact}) {
      for (const std::string& cores : ValuesOf(side, fact)) {
        if (ours && threads == 2 * ToNumber(cores)) return true;
        if (threads == ToNumber(cores) && (!ours || threads > 2)) return true;
      }
    }
    return false;
  };
  return threads > 1 && !ValuesOf(samples.candidate, kCoresFact).empty() &&
         calls_for_it(samples.base) && !calls_for_it(samples.candidate);
}

std::vector<std::string> DescribeDifferences(const GateSamples& samples) {
  std::set<std::string> facts;
  std::vector<std::string> sentences;
  for (const Side* side : {&samples.base, &samples.candidate}) {
    for (const Machine& machine : side->machines) {
      for (const auto& fact : machine) facts.insert(fact.first);
    }
  }
  if (std::ranges::count(samples.base.machines, Machine()) +
          std::ranges::count(samples.candidate.machines, Machine()) >
      0) {
    sentences.emplace_back(
        "A report does not describe its machine, as no CSV does, so a change of machine would go "
        "unseen.");
  }
  for (const std::string& fact : facts) {
    const std::vector<std::string> base = ValuesOf(samples.base, fact);
    const std::vector<std::string> candidate = ValuesOf(samples.candidate, fact);
    // Shards may run on different machines, but each pair runs on one.
    if (!Differ(fact, base, candidate) || (samples.shard.suite_size > 0 && base == candidate))
      continue;
    sentences.push_back(fmt::format("Different {}: {} in BASE, {} in NEW.", fact,
                                    base.empty() ? "unknown" : Join(base, " and "),
                                    candidate.empty() ? "unknown" : Join(candidate, " and ")));
  }
  return sentences;
}

}  // namespace xla_dev::gate
