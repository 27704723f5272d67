#include "scenarios/check/probe_runner.h"

#include <algorithm>
#include <ranges>

#include "scenarios/check/device/execution.h"
#include "scenarios/check/device/memory.h"
#include "scenarios/check/device/pcie.h"
#include "scenarios/check/device/peers.h"
#include "scenarios/check/network/all_reduce.h"
#include "scenarios/check/replay/replay_check.h"
#include "system/stop_signal.h"
#include "xla_dev/base/status.h"

namespace xla_dev::check {
namespace {

// The mean since `before`, or the last reading if there has been none since.
std::optional<double> MeanSince(const GaugeLog& before, const GaugeLog& now) {
  if (now.readings == 0) return std::nullopt;
  if (now.readings == before.readings) return now.last;
  return (now.sum - before.sum) / static_cast<double>(now.readings - before.readings);
}

}  // namespace

template <typename Probe>
std::map<int, typename Probe::Reply> ProbeRunner::Ask(std::vector<int> devices, const Probe& probe,
                                                      Nanos timeout) {
  std::erase_if(devices, [&](int device) { return ResultsOf(device).stopped_by.has_value(); });
  const ProbeWords words = probe.words();
  Show(NameOf(words.check));
  std::map<int, typename Probe::Reply> replies;
  for (const auto& [device, reply] : workers_.Ask(devices, probe, timeout)) {
    DeviceResults& results = ResultsOf(device);
    if (!reply.ok()) {
      results.stopped_by = results.Add(JudgeProbeError(words, reply.status())).id;
      continue;
    }
    if (words.passed != nullptr) results.Pass(words.check, words.passed);
    if constexpr (requires { &Probe::Judge; })
      judgements_.push_back([probe, figures = *reply, &results] { probe.Judge(figures, results); });
    replies.emplace(device, *reply);
  }
  return replies;
}

absl::Status ProbeRunner::Run(int installed) {
  std::vector<std::string> names;
  for (const DeviceResults& results : results_) {
    const DeviceDescription& device = results.device;
    names.push_back(device.uuid.empty() ? fmt::format("{}{}", options_.platform, device.ordinal)
                                        : device.uuid);
    if (!device.uuid.empty()) watched_.push_back(device.ordinal);
  }
  Show("waiting for other ranks");
  XLA_DEV_ASSIGN_OR_RETURN(const NodeLock lock, NodeLock::Enter(options_.rank, names));

  lock.Shared([&] { RunLevel1(); });
  if (options_.level >= 2) RunLevel2(lock);
  if (options_.level >= 3) RunBurnIn(lock);
  Release();
  // Last, because a device in exclusive mode takes one process at a time.
  if (options_.level >= 2)
    lock.Exclusive([&] {
      CopyBetweenPeers();
      ReduceOverAll();
    });
  if (!options_.replay) ReadGauges(kGauges);
  Judge(installed);
  if (!options_.replay) return absl::OkStatus();
  lock.Shared([&] { CheckProgram(options_, results_, report_, [&] { ReadGauges(0); }); });
  ReadGauges(kGauges);
  return absl::OkStatus();
}

void ProbeRunner::RunLevel1() {
  ReadGauges(kGauges);  // Before the workers count as processes on the devices.
  const Nanos timeout = options_.quick_timeout;
  for (const auto& [device, description] : Ask(Sound(), OpenProbe(), timeout)) {
    DeviceResults& results = ResultsOf(device);
    results.device = description;
    results.limits = options_.limits.For(results.FactsForLimits());  // Its link is known by now.
  }
  Ask(Sound(), LaunchProbe(), timeout);
  Ask(Sound(), OrderingProbe(), timeout);
  Ask(Sound(), ArithmeticProbe(), timeout);
  Ask(Sound(), CopiesProbe(), timeout);
  Ask(Sound(), RecoveryProbe(), timeout);
}

void ProbeRunner::RunLevel2(const NodeLock& lock) {
  std::map<double, std::vector<int>> by_share;
  for (const int device : Sound()) by_share[MemoryShare(device)].push_back(device);
  lock.Shared([&] {
    for (const auto& [share, devices] : by_share)
      Ask(devices, MemoryPatternProbe{share, options_.memory_share.has_value()});
  });
  lock.Exclusive([&] {
    for (const int device : Sound()) {
      Ask({device}, MemoryBandwidthProbe());
      Ask({device}, LaunchLatencyProbe());
      if (ResultsOf(device).device.runs_on_host) continue;
      for (const auto direction : LinkProbe::kDirections) Ask({device}, LinkProbe{direction});
      ReadGauges(kQuickGauges);
    }
    for (const auto direction : LinkProbe::kDirections) {
      if (Sound().size() > 1) Ask(Sound(), LinkProbe{direction, /*together=*/true});
    }
  });
}

void ProbeRunner::RunBurnIn(const NodeLock& lock) {
  const Nanos duration = options_.duration;
  const Nanos stretch = std::clamp(duration / 40, 50 * kMillisecond, 10 * kSecond);
  // The first request sets it up. In exclusive mode a device must be open for its own worker first.
  const std::vector<int> ring = Sound();
  lock.Shared([&] { Ask(ring, BurnInProbe{ring}); });
  constexpr int kFewestStretches = 4;  // To tell a slowdown by.
  bool needs_peak = !watched_.empty();
  Nanos burnt = 0;
  for (int done = 0; burnt < duration || done < kFewestStretches; ++done) {
    if (Sound().empty() || StopSignal() != 0) return;
    // The peak comes in the middle, away from the two quarters that a slowdown is told by.
    if (needs_peak && 3 * burnt >= duration) {
      needs_peak = false;
      burnt += RunStretch({ring, std::min(duration / 3, 10 * kSecond), /*holds_peak=*/true}, burnt,
                          lock);
    }
    burnt += RunStretch({ring, std::min(stretch, duration - burnt)}, burnt, lock);
  }
}

Nanos ProbeRunner::RunStretch(const BurnInProbe& probe, Nanos burnt, const NodeLock& lock) {
  std::map<int, std::vector<GaugeLog>> before;
  for (const DeviceResults& results : results_) before[results.device.ordinal] = results.gauges;
  std::map<int, BurnInStretch> replies;
  lock.Shared([&] { replies = Ask(Sound(), probe); });
  ReadGauges(0);
  if (replies.empty() || StopSignal() != 0) return 0;
  // By the workers' own count, which leaves out any time that they were stopped.
  const Nanos loaded =
      std::ranges::min(replies | std::views::values, {}, &BurnInStretch::elapsed).elapsed;
  if (probe.holds_peak) return loaded;
  for (const auto& entry : replies) {
    const auto& [device, reply] = entry;
    stretches_[device].push_back(reply);
    if (!reply.peer_error.empty() &&
        std::ranges::count(report_.peers, device, &PeerCopy::from) == 0) {
      report_.peers.push_back({.from = device,
                               .to = probe.NextInRing(device),
                               .error = "during the burn-in, " + reply.peer_error});
    }
    const auto mean = [&](Gauge gauge) {
      return MeanSince(before[entry.first][static_cast<size_t>(gauge)],
                       ResultsOf(entry.first).log(gauge));
    };
    report_.burn_in.push_back({device, static_cast<double>(burnt + loaded) / kSecond,
                               reply.flops_per_second, mean(Gauge::kCelsius), mean(Gauge::kWatts),
                               mean(Gauge::kCoreMegahertz)});
  }
  return loaded;
}

void ProbeRunner::Release() {
  for (const int device : Sound()) {
    const absl::Status status = workers_.Dismiss(device);
    if (StopSignal() != 0) return;
    ResultsOf(device).Add(status.ok() ? CheckResult{Check::kRelease, CheckStatus::kPass,
                                                    "the device is released cleanly"}
                                      : JudgeProbeError({Check::kRelease, "releasing it"}, status));
  }
}

void ProbeRunner::CopyBetweenPeers() {
  const std::vector<int> devices = Sound();
  WorkerPool pool(options_.platform, options_.timeout);
  // Each hang costs a whole timeout, and three are enough to tell whose it is.
  std::map<int, int> hangs;
  for (const int from : devices) {
    for (const int to : devices) {
      if (from == to || hangs[from] > 2 || hangs[to] > 2) continue;
      Show(fmt::format("peer copy from {} to {}", from, to));
      const absl::StatusOr<PeerCopy> reply = pool.AskAbout(PeerProbe{to}, from);
      if (StopSignal() != 0) return;
      if (reply.ok()) {
        report_.peers.push_back(*reply);
        continue;
      }
      report_.peers.push_back({.from = from, .to = to, .error = Message(reply.status())});
      for (const int device : {from, to})
        hangs[device] += absl::IsDeadlineExceeded(reply.status()) ? 1 : 0;
    }
  }
  // Killing a process that holds a device can itself log an Xid.
  pool.Dismiss(WorkerPool::kNoDevice).IgnoreError();
}

void ProbeRunner::ReduceOverAll() {
  const std::vector<int> devices = Sound();
  std::vector<const DeviceResults*> sound;
  double share = 1;
  for (const int device : devices) {
    sound.push_back(&ResultsOf(device));
    share = std::min(share, MemoryShare(device));
  }
  const bool copies_work =
      std::ranges::all_of(report_.peers, [](const PeerCopy& copy) { return copy.error.empty(); });
  CheckResult result = CheckResult::NotApplicable(
      Check::kAllReduce, copies_work ? "it needs two sound devices" : "a peer copy failed");
  if (devices.size() > 1 && copies_work) {
    Show(result.name());
    WorkerPool pool(options_.platform, options_.timeout);
    const auto reply = pool.AskAbout(AllReduceProbe{
        .devices = devices, .memory_share = share, .clique = {.timeout = options_.timeout}});
    if (StopSignal() != 0) return;
    pool.Dismiss(WorkerPool::kNoDevice).IgnoreError();
    result = JudgeAllReduce(reply, sound);
  }
  if (!result.applies && results_.size() > 1)
    report_.not_tested.push_back("an all-reduce over the node's devices, as " + result.message);
  report_.checks.push_back(result);
}

void ProbeRunner::Judge(int installed) {
  const bool is_complete = StopSignal() == 0;
  for (const std::function<void()>& judge : judgements_) judge();
  BlamePlatformForSlowLinks(results_);
  for (DeviceResults& results : results_) {
    if (is_complete) JudgeBurnIn(results, report_.burn_in);
    if (results.device.runs_on_host) continue;
    if (is_complete) JudgeTensorCores(results, stretches_[results.device.ordinal]);
    if (results.Figure(Check::kUploadBandwidth)) JudgeLoadedLink(results, RunningTime() - start_);
    for (const auto direction : LinkProbe::kDirections) {
      const Check check = LinkProbe{direction, /*together=*/true}.words().check;
      if (installed <= 1) results.NotApplicable(check, "it is the only device");
    }
  }
  if (options_.level >= 2) JudgeSiblings(results_);
  if (is_complete) JudgePeers(results_, report_.peers, installed);
}

void ProbeRunner::ReadGauges(int gauges) {
  for (auto& [device, reply] : monitors_.Ask(watched_, GaugeProbe{gauges})) {
    std::vector<GaugeLog>& logs = ResultsOf(device).gauges;
    if (reply.ok()) {
      logs = *std::move(reply);
      continue;
    }
    std::erase(watched_, device);
    for (GaugeLog& log : logs) {
      log.code = absl::StatusCode::kDataLoss;
      log.error = "reading the device's health failed: " + Message(reply.status());
    }
  }
}

std::vector<int> ProbeRunner::Sound() const {
  std::vector<int> devices;
  for (const DeviceResults& results : results_) {
    if (!results.stopped_by) devices.push_back(results.device.ordinal);
  }
  return devices;
}

DeviceResults& ProbeRunner::ResultsOf(int device) {
  return *std::ranges::find(results_, device,
                            [](const DeviceResults& one) { return one.device.ordinal; });
}

double ProbeRunner::MemoryShare(int device) {
  const DeviceResults& results = ResultsOf(device);
  const bool shared = results.device.runs_on_host || results.log(Gauge::kProcesses).first > 0;
  return options_.memory_share.value_or(shared ? kSharedMemoryShare : kUsualMemoryShare);
}

// By the time that a level usually takes, since the probes' own times are not known beforehand.
void ProbeRunner::Show(const std::string& activity) const {
  const Nanos usual =
      (options_.level == 1 ? 5 : 60) * kSecond + (options_.level == 3 ? options_.duration : 0);
  if (StopSignal() != 0) return;
  options_.progress(
      std::min(0.99, static_cast<double>(RunningTime() - start_) / static_cast<double>(usual)),
      activity);
}

}  // namespace xla_dev::check
