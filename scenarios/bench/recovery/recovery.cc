#include <algorithm>

#include "scenarios/bench/catalog.h"
#include "scenarios/bench/recovery/fault_fixture.h"
#include "scenarios/bench/shared/queries.h"
#include "xla_dev/base/units.h"

namespace xla_dev::bench {
namespace {

constexpr const char* kDetect = "detect_ns";
constexpr const char* kBefore = "bytes_per_second_before";
constexpr const char* kAfter = "bytes_per_second_after";
constexpr const char* kFailedChunks = "failed_chunks";

void NoteEpisode(const Episode& episode, bool has_fault, Turn& turn) {
  if (has_fault) turn.Note(kDetect, static_cast<double>(episode.detected - episode.faulted));
  turn.Note(kBefore, episode.bytes_per_second_before);
  turn.Note(kAfter, episode.bytes_per_second_after);
  turn.Note(kFailedChunks, static_cast<double>(episode.failed_chunks));
}

// One operation is one fault, from the moment it strikes to the first verified result.
class StreamFaults final : public Workload {
 public:
  StreamFaults(FaultFixture& fixture, Fault fault) : fixture_(fixture), fault_(std::move(fault)) {}

  absl::Status TakeTurn(Turn& turn) override {
    for (int64_t i = 0; i < turn.count(); ++i) {
      XLA_DEV_ASSIGN_OR_RETURN(const Episode episode,
                               fixture_.Run(fault_, turn, Pattern(turn.seed() + i)));
      NoteEpisode(episode, fault_.stream != "none", turn);
    }
    return absl::OkStatus();
  }

 private:
  FaultFixture& fixture_;
  const Fault fault_;
};

// One process loses its device, and when it has gone, another starts.
class Restarts final : public Workload {
 public:
  explicit Restarts(RuntimeTestbed& group) : group_(group) {}

  absl::Status TakeTurn(Turn& turn) override {
    for (int64_t i = 0; i < turn.count(); ++i) {
      XLA_DEV_RETURN_IF_ERROR(
          turn.Measure([&](std::vector<double>& laps) -> absl::StatusOr<Turn::Span> {
            XLA_DEV_ASSIGN_OR_RETURN(HelperValues victim, group_.RunHelper("victim"));
            XLA_DEV_ASSIGN_OR_RETURN(HelperValues successor, group_.RunHelper("successor"));
            for (const char* note : {kDetect, kBefore, kFailedChunks})
              turn.Note(note, victim[note]);
            turn.Note(kAfter, successor[kAfter]);
            laps.push_back(successor["recovered"] - victim["faulted"]);
            return Turn::Span{static_cast<Nanos>(laps.back()), 1};
          }));
    }
    return absl::OkStatus();
  }

 private:
  RuntimeTestbed& group_;
};

absl::StatusOr<HelperValues> Helper(RuntimeTestbed& group, const std::string& role) {
  XLA_DEV_ASSIGN_OR_RETURN(FaultFixture* const fixture, group.Shared(FaultFixture::Create, group));
  XLA_DEV_ASSIGN_OR_RETURN(const Episode episode,
                           role == "victim" ? fixture->KillDevice() : fixture->RunUnharmed());
  return HelperValues{{"faulted", static_cast<double>(episode.faulted)},
                      {"recovered", static_cast<double>(episode.recovered)},
                      {kDetect, static_cast<double>(episode.detected - episode.faulted)},
                      {kBefore, episode.bytes_per_second_before},
                      {kAfter, episode.bytes_per_second_after},
                      {kFailedChunks, static_cast<double>(episode.failed_chunks)}};
}

absl::StatusOr<std::vector<Group>> PlanRecovery(const PlanRequest& request) {
  Group streams;
  Group sticky{.long_turn = 10 * kSecond};
  for (const Param& fault :
       request.choices.Words("fault", {"none", "compute", "h2d", "d2h", "pool"})) {
    if (fault.word == "none") {
      streams.cases.push_back({.params = {{fault}}, .is_baseline = true});
    } else if (fault.word == "sticky") {
      sticky.cases.push_back(
          {.params = {{fault, Word("via", "trap")}}, .skip_reason = request.device.trap_refusal});
    } else {
      std::vector<std::string> ways = {"callback"};
      if (fault.word == "compute") ways.emplace_back("launch");
      for (const Param& via : request.choices.Words("via", ways)) {
        streams.cases.push_back({{{fault, via}}});
      }
    }
  }
  return std::vector{streams, sticky};
}

absl::StatusOr<std::unique_ptr<Workload>> SetUpRecovery(RuntimeTestbed& group,
                                                        const Params& params) {
  if (params.word("fault") == "sticky") return std::make_unique<Restarts>(group);
  XLA_DEV_ASSIGN_OR_RETURN(FaultFixture* const fixture, group.Shared(FaultFixture::Create, group));
  return std::make_unique<StreamFaults>(
      *fixture, Fault{std::string(params.word("fault")), params.word("via") == "launch"});
}

// `faults` are all of streams, or all of the device.
Finding Summarise(const Measured& faults) {
  const CaseResult* const slowest = std::ranges::max(faults, {}, &CaseResult::Time);
  const std::string_view fault = slowest->params.word("fault");
  const bool sticky = fault == "sticky";
  const std::string detect = FormatDuration(slowest->TypicalNote(kDetect));
  const std::string outage = FormatDuration(slowest->Time());
  std::string text =
      sticky
          ? fmt::format(
                "A dead context is seen after {}, and a new process gives a right result after {}.",
                detect, outage)
          : fmt::format(
                "{} failed {} stream is seen after {}, and a right result follows after {}.",
                faults.size() > 1 ? "At worst, a" : "A", fault, detect, outage);
  const std::optional<Ratio> ratio =
      slowest->independent
          ? PairedRatio(slowest->NoteByRepetition(kAfter), slowest->NoteByRepetition(kBefore))
          : std::nullopt;
  if (ratio) {
    text += fmt::format(" Throughput then {} {} of what it was.",
                        IsClear(*ratio) ? "is" : "shows no clear difference:", FormatShare(*ratio));
  }
  return AsAnswer(
      {text, ratio},
      sticky ? "Plan checkpoints around that time, and your program's own start."
             : "Replace the stream and submit again; only a dead context needs a new process.");
}

std::vector<Finding> ConcludeRecovery(const Measured& cases, const DeviceDescription& /*device*/) {
  const Measured sticky = Where(cases, {{"fault", "sticky"}});
  Measured streams = Where(cases, {{"via", "callback"}});
  std::ranges::copy(Where(cases, {{"via", "launch"}}), std::back_inserter(streams));
  std::vector<Finding> findings;
  for (const Measured& faults : {streams, sticky}) {
    if (!faults.empty()) findings.push_back(Summarise(faults));
  }
  if (findings.empty()) return {NothingCompared("a fault")};
  return findings;
}

}  // namespace

Scenario RecoveryScenario() {
  return {
      .name = "recovery",
      .question = "How soon does work go on after a stream fails?",
      .axes = {{.name = "fault",
                .help =
                    "the stream that fails; sticky kills the context, and never runs by default",
                .words = {"none", "compute", "h2d", "d2h", "pool", "sticky"}},
               {.name = "via",
                .help = "a callback's error, or a launch that is rejected",
                .words = {"callback", "launch"}}},
      .table = {.params = {"fault", "via"},
                .figures = {{"detect", kDetect, Quantity::kTime},
                            {"before", kBefore, Quantity::kByteRate},
                            {"after", kAfter, Quantity::kByteRate},
                            {"chunks lost", kFailedChunks, Quantity::kNone}},
                .shows_throughput = false,
                .caption = "Latency runs from the fault to the first verified result of a chunk "
                           "submitted after the error was seen."},
      .plan = PlanRecovery,
      .set_up = SetUpRecovery,
      .conclude = ConcludeRecovery,
      .helper = Helper,
  };
}

}  // namespace xla_dev::bench
