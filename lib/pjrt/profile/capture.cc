#include "pjrt/profile/capture.h"

#include <xla.pb.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <queue>
#include <set>

#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <re2/re2.h>

#include "pjrt/profile/xspace.h"
#include "xla_dev/base/status.h"

namespace xla_dev::pjrt {
namespace {

using SpanKind = XSpace::Span::Kind;

constexpr double kSecondsPerNano = 1e-9;

bool HoldsOthers(std::string_view name) {
  static const RE2 kPattern(R"((while|call|conditional|cond)([._][\w.]*)?)", RE2::Latin1);
  return RE2::FullMatch(re2::StringPiece(name.data(), name.size()), kPattern);
}

// A union of stretches of time.
class Coverage {
 public:
  explicit Coverage(std::vector<std::pair<double, double>> stretches) {
    if (!std::ranges::is_sorted(stretches, {}, &std::pair<double, double>::first))
      std::ranges::sort(stretches);
    for (const auto& [start, end] : stretches) {
      if (parts_.empty() || start > parts_.back().end) parts_.push_back({start, start, total()});
      parts_.back().end = std::max(parts_.back().end, end);
    }
  }

  double total() const { return parts_.empty() ? 0 : Until(parts_.back().end); }
  double Within(double start, double end) const { return Until(end) - Until(start); }

 private:
  struct Part {
    double start;
    double end;
    double before;  // The length of all earlier parts.
  };

  double Until(double time) const {
    if (parts_.empty() || time < parts_.front().start) return 0;
    const Part& part = time >= parts_.back().start
                           ? parts_.back()
                           : *std::prev(std::ranges::upper_bound(parts_, time, {}, &Part::start));
    return part.before + std::min(time, part.end) - part.start;
  }

  std::vector<Part> parts_;
};

std::vector<std::pair<double, double>> SpansOf(const XSpace& space, std::set<SpanKind> kinds) {
  std::vector<std::pair<double, double>> stretches;
  for (const XSpace::Span& span : space.spans) {
    if (kinds.contains(span.kind)) stretches.emplace_back(span.start, span.end);
  }
  return stretches;
}

// On an accelerator, an event's own time is its length, less that of the events inside it.
std::vector<double> DeviceTimes(const XSpace& space, const std::vector<bool>& holds) {
  std::vector<double> times(space.events.size());
  std::map<uint16_t, std::vector<size_t>> open;
  for (size_t i = 0; i < times.size(); ++i) {
    const XSpace::Event& event = space.events[i];
    std::vector<size_t>& outer = open[event.lane];
    while (!outer.empty() && space.events[outer.back()].end < event.end) outer.pop_back();
    times[i] = event.end - event.start;
    if (!outer.empty()) times[outer.back()] -= times[i];
    if (holds[event.operation]) outer.push_back(i);
  }
  return times;
}

// On a CPU, each moment is shared among the operations that a thread is in. If there is none, it
// goes to the oldest one that has queued work for other threads, or else to the innermost loop.
class CpuTimes {
 public:
  // `time` gets the event's share.
  void Add(const XSpace::Event& event, bool holds_others, double* time) {
    AdvanceTo(event.start);
    if (holds_others) {
      unfinished_[1].emplace_front(event.latest_end, time);
      return;
    }
    running_.emplace(event.end, share_, time);
    if (event.latest_end > event.end) unfinished_[0].emplace_back(event.latest_end, time);
  }

  void AdvanceTo(double moment) {
    while (!running_.empty()) {
      const auto [end, share_at_start, time] = running_.top();
      const double until = std::min(end, moment);
      share_ += (until - std::exchange(now_, until)) / static_cast<double>(running_.size());
      if (end > moment) return;
      *time += share_ - share_at_start;
      running_.pop();
    }
    for (std::deque<Unfinished>& events : unfinished_) {
      for (; !events.empty() && now_ < moment; events.pop_front()) {
        const auto [end, time] = events.front();
        const double until = std::clamp(end, now_, moment);
        *time += until - std::exchange(now_, until);
        if (until < end) break;
      }
    }
    now_ = moment;
  }

 private:
  using Running = std::tuple<double, double, double*>;  // Its end, `share_` at its start, its time.
  using Unfinished = std::pair<double, double*>;        // Its end and its time.

  double now_ = 0;
  double share_ = 0;  // The time that an operation would have got, had it run all along.
  std::priority_queue<Running, std::vector<Running>, std::greater<>> running_;
  std::array<std::deque<Unfinished>, 2> unfinished_;
};

std::vector<double> TimesOfEvents(const XSpace& space) {
  std::vector<bool> holds;
  for (const XSpace::Operation& one : space.operations) holds.push_back(HoldsOthers(one.name));
  if (!space.is_of_cpu) return DeviceTimes(space, holds);
  std::vector<double> times(space.events.size());
  std::map<uint16_t, CpuTimes> devices;
  for (size_t i = 0; i < times.size(); ++i) {
    const XSpace::Event& event = space.events[i];
    devices[event.device].Add(event, holds[event.operation], &times[i]);
  }
  for (auto& [device, shares] : devices) shares.AdvanceTo(space.end);
  return times;
}

InstructionFacts FactsOf(const XSpace::Operation& operation, CaptureReader::Module* module) {
  const InstructionFacts* const known = module ? module->facts().Find(operation.name) : nullptr;
  InstructionFacts facts = known != nullptr ? *known : InstructionFacts();
  if (operation.category.empty()) return facts;
  // A TPU's own figures come first.
  facts.kind = operation.category;
  facts.has_cost = true;
  facts.product_flops = operation.flops;
  facts.other_flops = 0;
  facts.bytes = operation.bytes;
  const size_t colon = operation.source.rfind(':');
  if (facts.file.empty() && colon != std::string::npos &&
      absl::SimpleAtoi(std::string(operation.source.substr(colon + 1)), &facts.line))
    facts.file = operation.source.substr(0, colon);
  return facts;
}

std::vector<Capture::Program> SumPrograms(const XSpace& space,
                                          std::map<uint64_t, CaptureReader::Module>& modules) {
  const std::vector<double> times = TimesOfEvents(space);
  std::vector<Capture::Operation> sums(space.operations.size());
  std::vector<std::set<uint16_t>> devices(sums.size());
  for (size_t i = 0; i < times.size(); ++i) {
    const XSpace::Event& event = space.events[i];
    Capture::Operation& sum = sums[event.operation];
    const double seconds = std::max(times[i], 0.0) * kSecondsPerNano;
    sum.seconds += seconds;
    sum.longest = std::max(sum.longest, seconds);
    sum.count += 1;
    devices[event.operation].insert(event.device);
  }
  std::map<uint64_t, Capture::Program> programs;
  for (size_t i = 0; i < sums.size(); ++i) {
    if (sums[i].count == 0) continue;
    const XSpace::Operation& operation = space.operations[i];
    const auto found = modules.find(operation.program);
    const bool has_module =
        found != modules.end() && (operation.program != 0 || !operation.program_name.empty());
    Capture::Program& program = programs[operation.program];
    program.id = operation.program;
    if (has_module || program.name.empty())
      program.name = has_module ? found->second.name : operation.program_name;
    program.devices = std::max(program.devices, static_cast<int>(devices[i].size()));
    sums[i].name = operation.name;
    sums[i].facts = FactsOf(operation, has_module ? &found->second : nullptr);
    program.seconds += sums[i].seconds;
    program.operations.push_back(std::move(sums[i]));
  }
  std::vector<Capture::Program> all;
  for (auto& [id, program] : programs) {
    double once = 0;
    for (const Capture::Operation& operation : program.operations) {
      if (!operation.facts.runs_once) continue;
      program.runs += operation.count / program.devices;
      once += 1;
    }
    program.runs /= std::max(once, 1.0);
    all.push_back(std::move(program));
  }
  return all;
}

// JAX records each call twice, one within the other.
std::vector<const XSpace::Span*> OutermostCalls(const XSpace& space) {
  std::vector<const XSpace::Span*> calls;
  std::map<uint16_t, double> in_call_until;
  for (const XSpace::Span& span : space.spans) {
    if (span.kind != SpanKind::kCall) continue;
    double& until = in_call_until.try_emplace(span.lane, span.start).first->second;
    if (span.start < until) continue;
    until = span.end;
    calls.push_back(&span);
  }
  return calls;
}

void SumHostSpans(const XSpace& space, Capture& capture) {
  std::vector<std::pair<double, double>> work;
  for (const XSpace::Event& event : space.events) work.emplace_back(event.start, event.latest_end);
  const auto events = std::ssize(work);
  std::map<uint16_t, std::vector<std::pair<double, double>>> runs;
  for (const XSpace::Span& span : space.spans) {
    if (span.kind != SpanKind::kRun) continue;
    work.emplace_back(span.start, span.end);
    runs[span.lane].emplace_back(span.start, span.end);
  }
  std::inplace_merge(work.begin(), work.begin() + events, work.end(),
                     [](const auto& a, const auto& b) { return a.first < b.first; });
  const Coverage busy(std::move(work));
  const Coverage building(SpansOf(space, {SpanKind::kLowering, SpanKind::kCompiling}));
  capture.busy_seconds = busy.total() * kSecondsPerNano;
  capture.compiling_seconds =
      Coverage(SpansOf(space, {SpanKind::kCompiling})).total() * kSecondsPerNano;
  capture.lowering_seconds = building.total() * kSecondsPerNano - capture.compiling_seconds;
  capture.upload_seconds = Coverage(SpansOf(space, {SpanKind::kUpload})).total() * kSecondsPerNano;

  std::map<uint16_t, Coverage> inline_runs;
  std::map<std::string_view, Capture::Calls*> by_name;
  for (const XSpace::Span* call : OutermostCalls(space)) {
    if (building.Within(call->start, call->end) > 0) continue;
    Capture::Calls*& calls = by_name[call->function];
    if (calls == nullptr) calls = &capture.calls[FunctionOfProgram(call->function)];
    const Coverage& own =
        inline_runs.try_emplace(call->lane, std::move(runs[call->lane])).first->second;
    const double length = call->end - call->start;
    calls->count += 1;
    calls->seconds += length * kSecondsPerNano;
    calls->idle_seconds += (length - busy.Within(call->start, call->end)) * kSecondsPerNano;
    calls->inline_seconds += own.Within(call->start, call->end) * kSecondsPerNano;
  }
}

Timeline MakeTimeline(const XSpace& space, size_t most_spans) {
  const size_t kept = std::min(space.events.size(), most_spans);
  Timeline timeline{.dropped = static_cast<int64_t>(space.events.size() - kept)};
  const auto since_first = [&](double time) {
    return static_cast<Nanos>(std::min(time - space.events.front().start, 1e18));
  };
  // A stream's spans must not overlap, so those inside a loop or a call get a stream of their own.
  std::map<int, std::vector<double>> open_until;
  std::map<std::pair<int, size_t>, int> streams;
  for (const XSpace::Event& event : std::span(space.events).first(kept)) {
    std::vector<double>& ends = open_until[event.lane];
    while (!ends.empty() && ends.back() <= event.start) ends.pop_back();
    ends.push_back(event.end);
    timeline.spans.push_back(
        {.stream = streams.try_emplace({event.lane, ends.size()}, streams.size() + 1).first->second,
         .kind = "kernel",
         .kernel = std::string(space.operations[event.operation].name),
         .start = since_first(event.start),
         .end = since_first(event.end)});
  }
  return timeline;
}

// The last few steps, since a window's first may be a program's first run.
std::vector<Capture::Moment> LastSteps(const XSpace& space) {
  constexpr size_t kSteps = 4;
  constexpr size_t kMostEvents = 400;
  if (space.events.empty()) return {};
  const std::vector<const XSpace::Span*> calls = OutermostCalls(space);
  const uint32_t longest = std::ranges::max(space.events, {}, [](const XSpace::Event& one) {
                             return one.end - one.start;
                           }).operation;
  size_t first = space.events.size();
  for (size_t seen = 0; first > 0 && seen < kSteps && space.events.size() - first < kMostEvents;)
    seen += space.events[--first].operation == longest ? 1 : 0;
  const double origin = space.events[first].start;
  std::vector<Capture::Moment> moments;
  const auto add = [&](std::string lane, std::string_view name, double start, double end) {
    moments.push_back({std::move(lane), std::string(name), (start - origin) * kSecondsPerNano,
                       (end - origin) * kSecondsPerNano});
  };
  for (const XSpace::Span* call : calls) {
    if (call->start >= origin && moments.size() < kMostEvents)
      add("the host's calls", call->function, call->start, call->end);
  }
  std::map<uint16_t, size_t> lanes;
  for (const XSpace::Event& event : std::span(space.events).subspan(first)) {
    const std::string_view name = space.operations[event.operation].name;
    if (HoldsOthers(name)) continue;
    add(fmt::format("{} {}", space.is_of_cpu ? "thread" : "stream",
                    lanes.try_emplace(event.lane, lanes.size() + 1).first->second),
        name, event.start, event.end);
  }
  return moments;
}

}  // namespace

const ModuleFacts& CaptureReader::Module::facts() {
  if (!parsed) parsed = DescribeModule(proto, own_packages);
  return *parsed;
}

absl::StatusOr<Capture> CaptureReader::Read(std::string_view bytes) {
  XLA_DEV_ASSIGN_OR_RETURN(const XSpace space, ReadXSpace(bytes));
  for (const auto& [id, module] : space.modules) {
    if (!modules.contains(id))
      modules[id] = {std::string(module.name), std::string(module.proto), own_packages_};
  }
  Capture capture{.programs = SumPrograms(space, modules),
                  .seconds = (space.end - space.start) * kSecondsPerNano,
                  .device_name = std::string(space.device_name),
                  .peak_flops = space.peak_flops,
                  .peak_bytes = space.peak_bytes,
                  .last_steps = LastSteps(space)};
  SumHostSpans(space, capture);
  return capture;
}

absl::StatusOr<Timeline> ReadTimeline(std::string_view profile, size_t most_spans) {
  XLA_DEV_ASSIGN_OR_RETURN(const XSpace space, ReadXSpace(profile));
  return MakeTimeline(space, most_spans);
}

std::string FunctionOfProgram(std::string_view name) {
  static const RE2 kPrefix(R"(^(jit|pmap)[_(])", RE2::Latin1);
  static const RE2 kMarks(R"([^[:alnum:]]+)", RE2::Latin1);
  static const RE2 kEnds(R"(^_|_$)", RE2::Latin1);
  std::string function(name);
  while (RE2::Replace(&function, kPrefix, "")) continue;
  RE2::GlobalReplace(&function, kMarks, "_");
  RE2::GlobalReplace(&function, kEnds, "");
  return function;
}

std::string WriteProfileOptions() {
  wire::ProfileOptions options;
  options.set_host_level(2);
  options.set_device_level(1);
  options.set_version(1);
  options.set_has_programs(true);
  return options.SerializeAsString();
}

}  // namespace xla_dev::pjrt
