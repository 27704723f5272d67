#include <algorithm>

#include <absl/container/flat_hash_set.h>
#include <absl/strings/ascii.h>

#include "reports/importers/read_run.h"
#include "scenarios/gate/sources/source.h"
#include "scenarios/worker/environment.h"
#include "system/filter.h"
#include "system/text_file.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"

namespace xla_dev::gate {
namespace {

std::string FilterFor(Names names) {
  std::vector<std::string> patterns;
  for (const std::string& name : names) patterns.push_back(EscapePattern(name));
  return "^(" + Join(patterns, "|") + ")$";
}

// Matches every ending of `line`. For "abc" the filter is ^(((a)?b)?c)$.
std::string FilterForEndsOf(std::string_view line) {
  constexpr size_t kLongest = 300;
  std::string pattern;
  for (const char letter : line.substr(line.size() - std::min(line.size(), kLongest))) {
    if (!pattern.empty()) pattern += '?';
    pattern = fmt::format("({}{})", pattern,
                          absl::ascii_isprint(letter) ? EscapePattern({&letter, 1}) : ".");
  }
  return "^" + pattern + "$";
}

constexpr const char* kNoName = "^xla-dev asks for no benchmark$";

constexpr const char* kIgnoresFlags =
    "it ignores Google Benchmark's flags: it ran, and did not write the file of --benchmark_out. "
    "Its main must pass all arguments to benchmark::Initialize";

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

bool MatchedNothing(const Launcher::Ended& ended) {
  return ended.errors.find("Failed to match any benchmarks") != std::string::npos;
}

absl::Status NotGoogleBenchmark(std::string_view how_it_shows) {
  return InvalidArgument(
      "{}. If it is no Google Benchmark program, give --harness command or --harness pytest",
      how_it_shows);
}

// A command that takes Google Benchmark's flags, of whichever version.
class BenchmarkProgram final : public Source {
 public:
  BenchmarkProgram(Invocation program, Launcher& launcher, Nanos timeout)
      : program_(std::move(program)), launcher_(launcher), timeout_(timeout) {
    program_.variables[kSurveysVariable] = launcher.NewPath("surveys");
  }

  absl::Status List() {
    Launcher::Ended ended;
    for (const Dialect dialect :
         {Dialect{true, true}, {false, true}, {true, false}, {false, false}}) {
      dialect_ = dialect;
      XLA_DEV_ASSIGN_OR_RETURN(ended, RunListing(std::nullopt));
      // Another dialect would not cure a timeout or a crash.
      if (absl::IsDeadlineExceeded(ended.status) || ended.process.signal != 0) break;
      if (!Understood(ended)) continue;
      names_ = ListedNames(ended.out);
      if (names_.empty()) break;
      XLA_DEV_ASSIGN_OR_RETURN(const Launcher::Ended no_names, RunListing(kNoName));
      chatter_ = ListedNames(no_names.out);
      XLA_DEV_RETURN_IF_ERROR(CheckFollowsFlags(no_names));
      return SeparateNamesFromChatter();
    }
    return NotGoogleBenchmark(ended.status.ok()
                                  ? "it lists no benchmarks when given --benchmark_list_tests=true"
                                  : "asked for its benchmarks, " + ended.Describe());
  }

  std::vector<std::string> names() const override { return names_; }
  bool takes_counts() const override { return dialect_.counts; }

  size_t MostThatFit(Names names) const override {
    // This keeps a filter within xla-dev's own limit, even with every character escaped.
    constexpr size_t kLongest = 4000;
    size_t count = 1;
    for (size_t length = names[0].size(); count < names.size(); ++count) {
      length += names[count].size() + 1;
      if (length > kLongest) break;
    }
    return count;
  }

  absl::StatusOr<std::vector<std::string>> BenchmarksAmong(
      std::vector<std::string> lines) const override {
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

  absl::StatusOr<Measurement> Measure(Names names, const TimingOptions& timing) const override {
    return MeasureMatching(FilterFor(names), timing);
  }

  // `bench` profiles its programs before it lists their cases, and other programs only list.
  absl::StatusOr<std::optional<profile::Ledger>> AskForLedger(
      const std::string& name) const override {
    Invocation program = program_.With({"--benchmark_list_tests=true"});
    program.variables[kLedgersVariable] = launcher_.file_path();
    program.variables[kSurveysVariable] = "";  // The surveys that were kept have no profile.
    XLA_DEV_ASSIGN_OR_RETURN(const Launcher::Ended ended, launcher_.Run(program, timeout_));
    for (auto& [label, ledger] : profile::ParseLedgers(ended.file.value_or(""))) {
      if ((name + "/").find("/module:" + label + "/") != std::string::npos)
        return std::move(ledger);
    }
    return std::nullopt;
  }

 private:
  struct Dialect {
    bool counts;       // From 1.8, a minimum time has a unit, or is a count such as "100x".
    bool writes_file;  // False before 1.1, and from a container or another host.
  };

  absl::StatusOr<Launcher::Ended> RunListing(const std::optional<std::string>& filter) const {
    std::vector<std::string> words =
        FlagsFor({.min_time = kMillisecond, .iterations = dialect_.counts ? 1 : 0});
    // The list of a recent library follows this flag. The oldest ones do not know "console".
    if (dialect_.counts || dialect_.writes_file) words.emplace_back("--benchmark_format=console");
    if (filter) words.push_back("--benchmark_filter=" + *filter);
    words.emplace_back("--benchmark_list_tests=true");
    return launcher_.Run(program_.With(words), timeout_);
  }

  // Any program may print lines, and they must not be taken for names.
  absl::Status CheckFollowsFlags(const Launcher::Ended& no_names) const {
    if (MatchedNothing(no_names) || chatter_.empty()) return absl::OkStatus();
    std::vector<std::string> flags = FlagsFor({.min_time = kMillisecond});
    flags.push_back(std::string("--benchmark_filter=") + kNoName);
    XLA_DEV_ASSIGN_OR_RETURN(const Launcher::Ended ended,
                             launcher_.Run(program_.With(flags), timeout_));
    // xla-dev refuses such a filter, and writes nothing.
    const bool refused = !no_names.status.ok() && chatter_.size() < names_.size();
    if (ended.file || refused || MatchedNothing(ended) ||
        ended.out.find("\"benchmarks\"") != std::string::npos)
      return absl::OkStatus();
    return NotGoogleBenchmark(kIgnoresFlags);
  }

  absl::Status SeparateNamesFromChatter() {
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

  absl::StatusOr<Measurement> MeasureMatching(const std::string& filter,
                                              const TimingOptions& timing) const {
    std::vector<std::string> words = FlagsFor(timing);
    words.push_back("--benchmark_filter=" + filter);
    XLA_DEV_ASSIGN_OR_RETURN(const Launcher::Ended ended,
                             launcher_.Run(program_.With(words), timing.timeout));
    Measurement measurement{.timed_out = absl::IsDeadlineExceeded(ended.status),
                            .wall = ended.wall};
    const std::string report = dialect_.writes_file ? ended.file.value_or("") : ended.out;
    absl::StatusOr<StoredRun> run = ParseRun(report);
    const absl::Status read = run.status();
    if (read.ok()) measurement.run = *std::move(run);

    // xla-dev exits with 1 when a case fails, and its report says which.
    const bool explained = ended.process.exit_code == 1 &&
                           std::ranges::any_of(measurement.run.samples, [](const auto& one) {
                             return one.second.state == Sample::State::kFailed;
                           });
    if (MatchedNothing(ended)) return measurement;
    if (!ended.status.ok() && !explained) {
      measurement.crash = ended.Describe();
    } else if (!read.ok()) {
      measurement.crash = "its report cannot be read: " + Message(read);
      if (dialect_.writes_file && !ended.file) {
        measurement.misfit = Message(NotGoogleBenchmark(kIgnoresFlags));
      } else if (!Trim(report).empty() && report.find("\"context\"") == std::string::npos &&
                 !Trim(report).starts_with('{')) {
        measurement.misfit =
            "it has a reporter of its own, which writes something else where the gate asked for "
            "JSON. Call benchmark::RunSpecifiedBenchmarks without that reporter";
      }
    }
    return measurement;
  }

  std::vector<std::string> FlagsFor(const TimingOptions& timing) const {
    std::vector<std::string> words;
    words.push_back(fmt::format("--benchmark_repetitions={}", timing.repetitions));
    words.push_back(timing.iterations > 0
                        ? fmt::format("--benchmark_min_time={}x", timing.iterations)
                        : fmt::format("--benchmark_min_time={:.9f}{}",
                                      static_cast<double>(timing.min_time) / kSecond,
                                      dialect_.counts ? "s" : ""));
    if (dialect_.writes_file) {
      words.insert(words.end(),
                   {"--benchmark_out=" + launcher_.file_path(), "--benchmark_out_format=json"});
    } else {
      words.emplace_back("--benchmark_format=json");
    }
    return words;
  }

  Invocation program_;
  Launcher& launcher_;
  const Nanos timeout_;  // Of a listing.
  Dialect dialect_{};
  std::vector<std::string> names_;
  std::vector<std::string> chatter_;  // What the program prints even when it lists no benchmark.
};

}  // namespace

absl::StatusOr<std::unique_ptr<Source>> OpenGoogleBenchmark(Invocation program, Launcher& launcher,
                                                            Nanos timeout) {
  auto source = std::make_unique<BenchmarkProgram>(std::move(program), launcher, timeout);
  XLA_DEV_RETURN_IF_ERROR(source->List());
  return source;
}

}  // namespace xla_dev::gate
