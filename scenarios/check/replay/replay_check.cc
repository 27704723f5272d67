#include "scenarios/check/replay/replay_check.h"

#include <algorithm>
#include <span>

#include "system/running_clock.h"
#include "system/stop_signal.h"
#include "xla_dev/base/units.h"

namespace xla_dev::check {
namespace {

class ReplayRunner {
 public:
  ReplayRunner(const CheckOptions& options, const std::function<void()>& between_turns)
      : options_(options), replay_(*options.replay), between_turns_(between_turns) {}

  // No two of `sets` may share a device.
  void Run(std::span<ReplaySet> sets, Nanos duration) {
    const std::string& platform = options_.platform;
    // Only one process at a time can open a TPU, or any device of which nothing is known.
    if (sets.size() > 1 && platform != "host" && platform != "cuda" && platform != "rocm") {
      for (ReplaySet& set : sets) Run({&set, 1}, duration / std::ssize(sets));
      return;
    }
    // A CPU's devices share its cores, so they take short turns.
    const size_t at_once = platform == "host" ? 1 : sets.size();
    const Nanos turn = platform == "host"
                           ? 100 * kMillisecond
                           : std::clamp(duration / 20, 100 * kMillisecond, 5 * kSecond);
    Nanos start = RunningTime();
    for (int turns = 0; StopSignal() == 0 && NeedsMore(sets, RunningTime() - start < duration);
         ++turns) {
      options_.progress(std::min(0.99, static_cast<double>(RunningTime() - start) /
                                           static_cast<double>(duration)),
                        "running " + replay_.label);
      for (size_t i = 0; i < sets.size(); i += at_once)
        TakeTurn(sets.subspan(i, at_once), turns == 0 ? 0 : turn);
      between_turns_();
      if (turns == 0) start = RunningTime();  // Compiling does not count.
    }
    for (ReplaySet& set : sets) {
      // Killing a process that holds a device can itself log an Xid.
      if (set.worker) std::exchange(set.worker, nullptr)->Finish(options_.timeout).IgnoreError();
    }
  }

 private:
  // It takes a few rounds to tell a device that slipped once from a program that never repeats.
  static bool NeedsMore(std::span<const ReplaySet> sets, bool has_time) {
    return std::ranges::any_of(sets, [&](const ReplaySet& set) {
      return set.error.ok() && (has_time || set.seen.rounds < (set.is_steady() ? 3 : 6));
    });
  }

  void TakeTurn(std::span<ReplaySet> sets, Nanos turn) {
    std::vector<ReplaySet*> busy;
    for (ReplaySet& set : sets) {
      if (!set.error.ok()) continue;
      ReplayRequest request{
          {replay_.engine, set.first, set.count}, {}, replay_.steps, turn, options_.timeout};
      if (!set.worker) {
        auto started = WorkerProcess::Start(kReplayService, replay_.engine);
        set.error = started.status();
        if (!started.ok()) continue;
        set.worker = *std::move(started);
        request.source = replay_.source;
      }
      set.worker->Send(request, options_.timeout);
      busy.push_back(&set);
    }
    // A signal that is sent to every process ends a worker through no fault of its device.
    while (!busy.empty() && StopSignal() == 0) {
      std::vector<WorkerProcess*> workers;
      for (const ReplaySet* set : busy) workers.push_back(set->worker.get());
      WorkerProcess::AwaitAny(workers);
      std::erase_if(busy, [](ReplaySet* set) { return TakeReply(*set); });
    }
    for (ReplaySet* set : busy) set->worker.reset();
  }

  static bool TakeReply(ReplaySet& set) {
    absl::StatusOr<std::optional<ReplayReply>> reply = set.worker->Poll<ReplayReply>();
    if (StopSignal() != 0 || (reply.ok() && !*reply)) return false;
    if (!reply.ok()) {
      set.error = reply.status();
      set.worker.reset();
      return true;
    }
    set.seen = **std::move(reply);
    constexpr size_t kMostTimes = 1024;
    size_t place = 0;
    if (set.step_times.size() == kMostTimes)
      std::erase_if(set.step_times, [&](double) { return place++ % 2 == 0; });
    set.step_times.push_back(set.seen.step_time);
    return true;
  }

  const CheckOptions& options_;
  const ReplayOptions& replay_;
  const std::function<void()>& between_turns_;
};

bool AllAgree(const std::vector<ReplaySet>& sets) {
  return std::ranges::all_of(sets, [&](const ReplaySet& set) { return set.AgreesWith(sets[0]); });
}

// On a CPU, where a process's memory happens to lie can cost it a tenth of its speed. So a
// straggler is given fresh processes in which to catch up.
void RetimeOnCpu(ReplayRunner& runner, std::vector<ReplaySet>& sets, Nanos duration) {
  constexpr int kMostRetries = 4;
  const auto fastest = [](const ReplaySet& set) { return std::ranges::min(set.step_times); };
  for (int retry = 0; retry < kMostRetries && StopSignal() == 0 && !sets.empty() &&
                      std::ranges::all_of(sets, &ReplaySet::has_run);
       ++retry) {
    const auto [best, worst] = std::ranges::minmax_element(sets, {}, fastest);
    if (fastest(*best) >= kLeastShareOfSiblings * fastest(*worst)) return;
    std::vector<ReplaySet> again;
    for (const ReplaySet& set : sets) again.push_back({set.first, set.count});
    runner.Run(again, duration / kMostRetries);
    for (size_t i = 0; i < sets.size() && StopSignal() == 0; ++i) {
      std::ranges::copy(sets[i].step_times, std::back_inserter(again[i].step_times));
      // The earlier results stand, unless they were steady and the new process has other ones.
      if (!sets[i].is_steady() || again[i].AgreesWith(sets[i])) again[i].seen = sets[i].seen;
      sets[i] = std::move(again[i]);
    }
  }
}

}  // namespace

void CheckProgram(const CheckOptions& options, std::vector<DeviceResults>& all_results,
                  CheckReport& report, const std::function<void()>& between_turns) {
  const ReplayOptions& replay = *options.replay;
  const int count = replay.source.program.devices();
  std::set<int> sound;
  for (const DeviceResults& results : all_results) {
    if (!results.stopped_by) sound.insert(results.device.ordinal);
  }
  // XLA is given a set as its first device and a count.
  std::set<int> untried;
  for (const int first : sound) {
    if (std::distance(sound.find(first), sound.lower_bound(first + count)) == count)
      untried.insert(first);
  }
  if (untried.empty() && !sound.empty() && sound.size() == all_results.size())
    report.program_error =
        fmt::format("it needs {} with consecutive numbers, and this check has {}",
                    FormatCount(count, "device"), sound.size());

  std::vector<ReplaySet> sets;
  std::set<int> unchecked = sound;
  ReplayRunner runner(options, between_turns);
  // Sets that overlap the first ones cover the devices that are left over, and narrow a fault down.
  for (Nanos duration = replay.duration; StopSignal() == 0; duration = replay.duration / 4) {
    const bool narrows = !AllAgree(sets) && std::ranges::any_of(sets, &ReplaySet::has_run);
    const size_t earlier = sets.size();
    int free_from = 0;
    for (const int first : std::set(untried)) {
      const bool is_new = unchecked.contains(first + count - 1) &&
                          (earlier > 0 ? !untried.contains(first + 1) : true);
      if (first < free_from || !(narrows || is_new)) continue;
      sets.push_back({first, count});
      untried.erase(first);
      free_from = first + count;
      std::erase_if(unchecked, [&](int device) { return sets.back().Has(device); });
    }
    if (sets.size() == earlier) break;
    runner.Run(std::span(sets).subspan(earlier),
               earlier > 0 && narrows ? duration : replay.duration);
  }
  if (options.platform == "host") RetimeOnCpu(runner, sets, replay.duration);
  JudgeReplays(sets, options, all_results, report);
}

}  // namespace xla_dev::check
