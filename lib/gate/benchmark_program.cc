#include "gate/benchmark_program.h"

#include <algorithm>

#include <absl/container/flat_hash_set.h>

#include "base/status.h"
#include "base/text.h"
#include "reports/compare/read_run.h"
#include "system/command_line.h"
#include "system/text_file.h"

namespace xla_dev {
namespace {

std::string FilterFor(std::span<const std::string> names) {
  std::string pattern;
  for (const std::string& name : names) {
    if (!pattern.empty()) pattern += '|';
    for (const char letter : name) {
      if (std::string_view(".[\\()*+?{|^$").find(letter) != std::string_view::npos) pattern += '\\';
      pattern += letter;
    }
  }
  return "^(" + pattern + ")$";
}

// Old versions complain of a flag, or print their usage, and may still exit with 0.
bool Understood(const Launcher::Ended& ended) {
  return ended.status.ok() && ended.errors.find("expected to be a double") == std::string::npos &&
         ended.out.find("[--benchmark_list_tests") == std::string::npos;
}

std::vector<std::string> ListedNames(const std::string& listing) {
  std::vector<std::string> names;
  absl::flat_hash_set<std::string> seen;
  for (std::string& line : Split(RepairUtf8(listing), '\n')) {
    if (line.ends_with('\r')) line.pop_back();
    if (!Trim(line).empty() && seen.insert(line).second) names.push_back(std::move(line));
  }
  return names;
}

}  // namespace

absl::StatusOr<BenchmarkProgram> BenchmarkProgram::Open(const std::string& command,
                                                        const Launcher& launcher, Nanos timeout) {
  BenchmarkProgram program(launcher);
  ASSIGN_OR_RETURN(program.words_, SplitWords(command));
  ASSIGN_OR_RETURN(program.executable_, FindExecutable(program.words_.front()));

  Launcher::Ended ended;
  for (const Dialect dialect :
       {Dialect{true, true}, {false, true}, {true, false}, {false, false}}) {
    program.dialect_ = dialect;
    std::vector<std::string> words =
        program.WordsFor({.min_time = kMillisecond, .iterations = dialect.counts ? 1 : 0});
    words.emplace_back("--benchmark_list_tests=true");
    ASSIGN_OR_RETURN(ended, launcher.Run(program.executable_, words, timeout));
    // Other flags would not have helped with these.
    if (absl::IsDeadlineExceeded(ended.status) ||
        Message(ended.status).find("signal") != std::string::npos)
      break;
    if (!Understood(ended)) continue;
    program.names_ = ListedNames(ended.out);
    if (!program.names_.empty()) return program;
    break;
  }
  if (!ended.status.ok()) return Aborted("asked for its benchmarks, {}", ended.Describe());
  return InvalidArgument("it lists no benchmarks when given --benchmark_list_tests=true");
}

std::vector<std::string> BenchmarkProgram::WordsFor(const Pacing& pacing) const {
  std::vector<std::string> words = words_;
  words.push_back(fmt::format("--benchmark_repetitions={}", pacing.repetitions));
  words.push_back(pacing.iterations > 0
                      ? fmt::format("--benchmark_min_time={}x", pacing.iterations)
                      : fmt::format("--benchmark_min_time={:.9f}{}",
                                    static_cast<double>(pacing.min_time) / kSecond,
                                    dialect_.counts ? "s" : ""));
  if (dialect_.writes_file) {
    words.insert(words.end(),
                 {"--benchmark_out=" + launcher_->file_path(), "--benchmark_out_format=json"});
  } else {
    words.emplace_back("--benchmark_format=json");
  }
  return words;
}

absl::StatusOr<BenchmarkProgram::Measurement> BenchmarkProgram::Measure(
    std::span<const std::string> names, const Pacing& pacing) const {
  std::vector<std::string> words = WordsFor(pacing);
  words.push_back("--benchmark_filter=" + FilterFor(names));
  ASSIGN_OR_RETURN(const Launcher::Ended ended, launcher_->Run(executable_, words, pacing.timeout));
  Measurement measurement{.timed_out = absl::IsDeadlineExceeded(ended.status), .wall = ended.wall};
  const std::string& report = dialect_.writes_file ? ended.file : ended.out;
  absl::StatusOr<StoredRun> run = ParseRun(report);
  const absl::Status read = run.status();
  if (read.ok()) measurement.run = *std::move(run);

  // xla-dev exits with 1 when a case fails, and its report says which.
  const bool explained = Message(ended.status) == "exited with status 1" &&
                         std::ranges::any_of(measurement.run.samples, [](const auto& one) {
                           return one.second.state == Sample::State::kFailed;
                         });
  const bool matched_nothing =
      ended.errors.find("Failed to match any benchmarks") != std::string::npos;
  if (matched_nothing) return measurement;
  if (!ended.status.ok() && !explained) {
    measurement.crash = ended.Describe();
  } else if (!read.ok()) {
    measurement.crash = "its report cannot be read: " + Message(read);
  }
  return measurement;
}

size_t BenchmarkProgram::MostThatFit(std::span<const std::string> names) {
  // Within xla-dev's own limit on a filter, with every character escaped.
  constexpr size_t kLongest = 4000;
  size_t count = 1;
  for (size_t length = names[0].size(); count < names.size(); ++count) {
    length += names[count].size() + 1;
    if (length > kLongest) break;
  }
  return count;
}

}  // namespace xla_dev
