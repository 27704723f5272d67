#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include <absl/container/flat_hash_map.h>

#include "reports/importers/read_run.h"
#include "reports/input/report_file.h"
#include "scenarios/gate/sources/source.h"
#include "system/command_line.h"
#include "xla_dev/base/files.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"

namespace xla_dev::gate {
namespace {

constexpr const char* kPluginModule = "xla_dev_gate";
constexpr const char* kPluginSource =
#include "scenarios/gate/sources/pytest_plugin.inc"
    ;
constexpr const char* kWaitingSource =
#include "scenarios/gate/sources/xla_dev_waiting.inc"
    ;

constexpr const char* kRepeatingSource =
#include "scenarios/gate/sources/xla_dev_repeating.inc"
    ;

// Writes the plug-in, and puts it on every PYTHONPATH, also one that the command sets with `env`.
absl::Status InstallPlugin(const Launcher& launcher, Invocation& program) {
  const std::string file = launcher.PathOf(std::string(kPluginModule) + ".py");
  const std::string folder = std::filesystem::path(file).parent_path();
  for (std::string& word : program.words) {
    if (word.starts_with("PYTHONPATH=")) word += ":" + folder;
  }
  const std::string path = VariableOrEmpty("PYTHONPATH");
  if (!path.ends_with(folder))
    setenv("PYTHONPATH", (path.empty() ? folder : path + ":" + folder).c_str(), /*overwrite=*/1);
  XLA_DEV_RETURN_IF_ERROR(ReplaceFile(launcher.PathOf("xla_dev_waiting.py"), kWaitingSource));
  XLA_DEV_RETURN_IF_ERROR(ReplaceFile(launcher.PathOf("xla_dev_repeating.py"), kRepeatingSource));
  return ReplaceFile(file, kPluginSource);
}

absl::Status WhyNotLoaded(const Launcher::Ended& ended) {
  if (ended.errors.find(fmt::format("No module named '{}'", kPluginModule)) != std::string::npos) {
    return InvalidArgument(
        "--harness pytest gives pytest a plug-in through PYTHONPATH, and the command lost that "
        "variable; add to it, and do not replace it");
  }
  return InvalidArgument("--harness pytest needs a command that runs pytest, and this did not{}",
                         ended.status.ok() ? "" : ": " + ended.Describe());
}

std::string InSeconds(Nanos time) {
  return fmt::format("{:.9f}", static_cast<double>(time) / kSecond);
}

// A command that runs pytest, whose tests with the fixture `benchmark` are the benchmarks. They are
// named by pytest's node IDs.
class PytestSuite final : public Source {
 public:
  PytestSuite(Invocation program, Launcher& launcher)
      : program_(std::move(program)), launcher_(launcher) {}

  absl::Status List(Nanos timeout, bool may_be_broken) {
    XLA_DEV_ASSIGN_OR_RETURN(const Outcome outcome, RunPytest({"--collect-only"}, timeout));
    const Launcher::Ended& ended = outcome.ended;
    if (outcome.answers.empty()) return WhyNotLoaded(ended);
    if (ended.errors.find("unrecognized arguments: --benchmark-only") != std::string::npos)
      return InvalidArgument("--harness pytest needs pytest-benchmark, which this pytest lacks");
    for (const Answer& answer : outcome.answers) {
      if (answer.kind == "name") node_ids_.push_back(answer.name);
      if (answer.kind == "left out")
        left_out_.push_back(
            fmt::format("{} ({})", Printable(answer.name), Printable(answer.message)));
      if (answer.kind == "uncollected" && !may_be_broken)
        return InvalidArgument("pytest cannot collect {}: {}", Quote(answer.name), answer.message);
    }
    constexpr int kNoTests = 5;
    if (!ended.status.ok() && ended.process.exit_code != kNoTests && !outcome.ExplainsFailure())
      return Aborted("asked for its tests, {}", ended.Describe());
    if (node_ids_.empty())
      return InvalidArgument("--harness pytest found no test with the fixture `benchmark`");
    std::ranges::sort(node_ids_);
    node_ids_.erase(std::ranges::unique(node_ids_).begin(), node_ids_.end());
    return absl::OkStatus();
  }

  static void MatchNames(PytestSuite& base, PytestSuite& candidate) {
    for (const std::string& of_base : base.CommonPrefixes()) {
      const std::vector<std::string> known = base.NamesWithout(of_base);
      for (const std::string& of_candidate : candidate.CommonPrefixes()) {
        if (std::ranges::none_of(
                candidate.NamesWithout(of_candidate),
                [&](const std::string& name) { return std::ranges::binary_search(known, name); }))
          continue;
        base.prefix_ = of_base;
        candidate.prefix_ = of_candidate;
        return;
      }
    }
  }

  std::vector<std::string> names() const override { return NamesWithout(prefix_); }
  std::vector<std::string> left_out() const override { return left_out_; }

  absl::StatusOr<Measurement> Measure(Names names, const TimingOptions& timing) const override {
    XLA_DEV_RETURN_IF_ERROR(
        ReplaceFile(launcher_.PathOf("request"), prefix_ + Join(names, "\n" + prefix_)));
    // Without a warm-up, a first call that compiles would be taken for the time of every call.
    XLA_DEV_ASSIGN_OR_RETURN(
        const Outcome outcome,
        RunPytest({"--benchmark-json=" + launcher_.file_path(), "--benchmark-warmup=on",
                   "--benchmark-warmup-iterations=1", "--tb=short",
                   fmt::format("--benchmark-min-rounds={}", timing.repetitions),
                   "--benchmark-min-time=" + InSeconds(timing.min_time),
                   "--benchmark-max-time=" + InSeconds(timing.min_time)},
                  timing.timeout));
    const Launcher::Ended& ended = outcome.ended;
    Measurement measurement{.timed_out = absl::IsDeadlineExceeded(ended.status),
                            .wall = ended.wall};
    // The file is empty if no test got as far as being measured.
    absl::StatusOr<StoredRun> run =
        ended.file.value_or("").empty() ? StoredRun() : ParseRun(*ended.file);
    if (!ended.status.ok() && !outcome.ExplainsFailure()) {
      measurement.crash = ended.Describe();
    } else if (std::ranges::count(outcome.answers, "finished", &Answer::kind) == 0) {
      measurement.crash = "the process ended before pytest had finished";
    } else if (!run.ok()) {
      measurement.crash = "its report cannot be read: " + Message(run.status());
    }
    if (!measurement.crash.empty()) return measurement;

    absl::flat_hash_map<std::string, Sample> by_node;
    for (auto& [id, sample] : run->samples) by_node[id.name] = std::move(sample);
    for (const Answer& answer : outcome.answers) {
      if (const auto timed = by_node.find(answer.name);
          answer.kind == "compilations" && timed != by_node.end())
        timed->second.figures.push_back({kRecompilesFigure, {ToNumber(answer.message)}});
      // A test may fail after it was measured, and then its time is that of a wrong result.
      if (answer.kind == "failed") by_node[answer.name] = {Sample::State::kFailed, answer.message};
      if (answer.kind == "skipped")
        by_node[answer.name] = {Sample::State::kSkipped, answer.message};
    }
    measurement.run.machine = run->machine;
    for (const std::string& name : names) {
      const auto [entry, unmeasured] = by_node.try_emplace(prefix_ + name);
      if (unmeasured) entry->second = {Sample::State::kSkipped, "it did not call `benchmark`"};
      measurement.run.samples.emplace_back(BenchmarkId{name}, std::move(entry->second));
    }
    return measurement;
  }

  absl::StatusOr<int> Record(const std::string& name, const profile::Recorder& recorder, int calls,
                             Nanos timeout) const override {
    XLA_DEV_RETURN_IF_ERROR(ReplaceFile(launcher_.PathOf("request"), prefix_ + name));
    Invocation program = UnderRecorder(program_, recorder);
    program.variables["XLA_DEV_GATE_CALLS"] = std::to_string(calls);
    XLA_DEV_ASSIGN_OR_RETURN(const Launcher::Ended ended, launcher_.Run(program, timeout));
    return ended.status.ok() ? calls : 0;
  }

 private:
  // A line from pytest_plugin.py.
  struct Answer {
    std::string kind;
    std::string name;
    std::string message;
  };
  struct Outcome {
    // Whether pytest exited with 1 for a test or a module that it named.
    bool ExplainsFailure() const {
      return ended.process.exit_code == 1 && std::ranges::any_of(answers, [](const Answer& answer) {
               return answer.kind == "failed" || answer.kind == "uncollected";
             });
    }

    Launcher::Ended ended;
    std::vector<Answer> answers;
  };

  absl::StatusOr<Outcome> RunPytest(const std::vector<std::string>& flags, Nanos timeout) const {
    const std::string answer_file = launcher_.PathOf("answer");
    unlink(answer_file.c_str());
    Outcome outcome;
    XLA_DEV_ASSIGN_OR_RETURN(outcome.ended, launcher_.Run(program_.With(flags), timeout));
    for (const std::string& line :
         Split(ReadFile(answer_file, kLargestReport).value_or(""), '\n')) {
      const std::vector<std::string> fields = Split(line, '\t');
      if (fields.size() == 3) outcome.answers.push_back({fields[0], fields[1], fields[2]});
    }
    return outcome;
  }

  std::vector<std::string> NamesWithout(const std::string& prefix) const {
    std::vector<std::string> names;
    for (const std::string& id : node_ids_) names.push_back(id.substr(prefix.size()));
    return names;
  }

  // The paths that every node ID begins with, shortest first.
  std::vector<std::string> CommonPrefixes() const {
    const std::string& first = node_ids_.front();
    std::vector<std::string> prefixes = {""};
    for (size_t length = 1; length < first.size() && !prefixes.back().ends_with("::"); ++length) {
      std::string prefix = first.substr(0, length);
      if (!node_ids_.back().starts_with(prefix)) break;  // The IDs are sorted.
      if (prefix.ends_with('/') || prefix.ends_with("::")) prefixes.push_back(std::move(prefix));
    }
    return prefixes;
  }

  const Invocation program_;
  Launcher& launcher_;
  std::vector<std::string> node_ids_;
  std::vector<std::string> left_out_;
  std::string prefix_;  // What every node ID begins with, and the names leave out.
};

}  // namespace

absl::StatusOr<std::unique_ptr<Source>> OpenPytestSuite(Invocation program, Launcher& launcher,
                                                        Nanos timeout, bool may_be_broken) {
  XLA_DEV_RETURN_IF_ERROR(InstallPlugin(launcher, program));
  // A project's own options must not turn the benchmarks off, end the run at a failure, or leave
  // files in its tree.
  program.words.insert(
      program.words.end(),
      {"-p", kPluginModule, "--benchmark-only", "--benchmark-enable", "--maxfail=0",
       "--continue-on-collection-errors", "--override-ini=cache_dir=" + launcher.PathOf("cache"),
       "--benchmark-storage=file://" + launcher.PathOf("storage")});
  auto suite = std::make_unique<PytestSuite>(std::move(program), launcher);
  XLA_DEV_RETURN_IF_ERROR(suite->List(timeout, may_be_broken));
  return suite;
}

const char* PluginThatWaits() { return kWaitingSource; }

void MatchPytestNames(Source& base, Source& candidate) {
  PytestSuite::MatchNames(dynamic_cast<PytestSuite&>(base), dynamic_cast<PytestSuite&>(candidate));
}

}  // namespace xla_dev::gate
