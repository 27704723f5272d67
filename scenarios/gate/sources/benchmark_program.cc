#include "scenarios/gate/sources/benchmark_program.h"

#include <algorithm>

#include <absl/container/flat_hash_set.h>
#include <absl/strings/ascii.h>

#include "reports/importers/read_run.h"
#include "system/command_line.h"
#include "system/text_file.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"

namespace xla_dev::gate {
namespace {

std::string Escaped(std::string_view name) {
  std::string pattern;
  for (const char letter : name) {
    if (std::string_view(".[\\()*+?{|^$").find(letter) != std::string_view::npos) pattern += '\\';
    pattern += letter;
  }
  return pattern;
}

std::string FilterFor(std::span<const std::string> names) {
  std::vector<std::string> patterns;
  for (const std::string& name : names) patterns.push_back(Escaped(name));
  return "^(" + Join(patterns, "|") + ")$";
}

// For "abc" it is ^(((a)?b)?c)$.
std::string FilterForEndsOf(std::string_view line) {
  constexpr size_t kLongest = 300;
  std::string pattern;
  for (const char letter : line.substr(line.size() - std::min(line.size(), kLongest))) {
    if (!pattern.empty()) pattern += '?';
    pattern =
        fmt::format("({}{})", pattern, absl::ascii_isprint(letter) ? Escaped({&letter, 1}) : ".");
  }
  return "^" + pattern + "$";
}

constexpr const char* kNoName = "^xla-dev asks for no benchmark$";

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
  BenchmarkProgram program(launcher, timeout);
  XLA_DEV_ASSIGN_OR_RETURN(program.words_, SplitWords(command));
  XLA_DEV_ASSIGN_OR_RETURN(program.executable_, FindExecutable(program.words_.front()));

  Launcher::Ended ended;
  for (const Dialect dialect :
       {Dialect{true, true}, {false, true}, {true, false}, {false, false}}) {
    program.dialect_ = dialect;
    XLA_DEV_ASSIGN_OR_RETURN(ended, program.RunListing(std::nullopt));
    // Other flags would not have helped with these.
    if (absl::IsDeadlineExceeded(ended.status) || ended.process.signal != 0) break;
    if (!Understood(ended)) continue;
    program.names_ = ListedNames(ended.out);
    if (program.names_.empty()) break;
    XLA_DEV_RETURN_IF_ERROR(program.SeparateNamesFromChatter());
    return program;
  }
  if (!ended.status.ok()) return Aborted("asked for its benchmarks, {}", ended.Describe());
  return InvalidArgument("it lists no benchmarks when given --benchmark_list_tests=true");
}

absl::StatusOr<Launcher::Ended> BenchmarkProgram::RunListing(
    const std::optional<std::string>& filter) const {
  std::vector<std::string> words =
      WordsFor({.min_time = kMillisecond, .iterations = dialect_.counts ? 1 : 0});
  // The list of a recent library follows this flag. The oldest ones do not know "console".
  if (dialect_.counts || dialect_.writes_file) words.emplace_back("--benchmark_format=console");
  if (filter) words.push_back("--benchmark_filter=" + *filter);
  words.emplace_back("--benchmark_list_tests=true");
  return launcher_->Run(executable_, words, timeout_);
}

absl::Status BenchmarkProgram::SeparateNamesFromChatter() {
  XLA_DEV_ASSIGN_OR_RETURN(const Launcher::Ended no_names, RunListing(kNoName));
  chatter_ = ListedNames(no_names.out);
  // Words that a program prints with no newline run into the name that follows them.
  constexpr size_t kMostLines = 4;
  size_t tried = 0;
  for (std::string& line : std::span(names_).first(std::min(chatter_.size(), names_.size()))) {
    if (std::ranges::count(chatter_, line) > 0 || ++tried > kMostLines) continue;
    XLA_DEV_ASSIGN_OR_RETURN(
        const Measurement probe,
        MeasureMatching(FilterForEndsOf(line), {.min_time = kMillisecond, .timeout = timeout_}));
    std::string longest;
    for (const auto& [id, sample] : probe.run.samples) {
      if (id.name.size() > longest.size() && line.ends_with(id.name) &&
          (id.name == line || std::ranges::count(names_, id.name) == 0))
        longest = id.name;
    }
    if (!longest.empty()) line = longest;
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<std::string>> BenchmarkProgram::BenchmarksAmong(
    std::vector<std::string> lines) const {
  std::erase_if(lines,
                [&](const std::string& line) { return std::ranges::count(chatter_, line) > 0; });
  if (lines.empty()) return lines;
  lines.resize(MostThatFit(lines));
  XLA_DEV_ASSIGN_OR_RETURN(const Launcher::Ended ended, RunListing(FilterFor(lines)));
  const std::vector<std::string> listed = ListedNames(ended.out);
  std::erase_if(lines,
                [&](const std::string& line) { return std::ranges::count(listed, line) == 0; });
  return lines;
}

std::vector<std::string> BenchmarkProgram::WordsFor(const TimingOptions& timing) const {
  std::vector<std::string> words = words_;
  words.push_back(fmt::format("--benchmark_repetitions={}", timing.repetitions));
  words.push_back(timing.iterations > 0
                      ? fmt::format("--benchmark_min_time={}x", timing.iterations)
                      : fmt::format("--benchmark_min_time={:.9f}{}",
                                    static_cast<double>(timing.min_time) / kSecond,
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
    std::span<const std::string> names, const TimingOptions& timing) const {
  return MeasureMatching(FilterFor(names), timing);
}

absl::StatusOr<BenchmarkProgram::Measurement> BenchmarkProgram::MeasureMatching(
    const std::string& filter, const TimingOptions& timing) const {
  std::vector<std::string> words = WordsFor(timing);
  words.push_back("--benchmark_filter=" + filter);
  XLA_DEV_ASSIGN_OR_RETURN(const Launcher::Ended ended,
                           launcher_->Run(executable_, words, timing.timeout));
  Measurement measurement{.timed_out = absl::IsDeadlineExceeded(ended.status), .wall = ended.wall};
  const std::string report = dialect_.writes_file ? ended.file.value_or("") : ended.out;
  absl::StatusOr<StoredRun> run = ParseRun(report);
  const absl::Status read = run.status();
  if (read.ok()) measurement.run = *std::move(run);

  // xla-dev exits with 1 when a case fails, and its report says which.
  const bool explained = ended.process.exit_code == 1 &&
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
    if (dialect_.writes_file && !ended.file) {
      measurement.misfit =
          "it ignores Google Benchmark's flags: it ran, and did not write the file of "
          "--benchmark_out. Pass all of its arguments to benchmark::Initialize";
    } else if (!Trim(report).empty() && report.find("\"context\"") == std::string::npos &&
               !Trim(report).starts_with('{')) {
      measurement.misfit =
          "it has a reporter of its own, which writes something else where the gate asked for "
          "JSON. Call benchmark::RunSpecifiedBenchmarks without that reporter";
    }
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

}  // namespace xla_dev::gate
