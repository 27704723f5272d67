#include "scenarios/check/probe_runner.h"

#include <algorithm>

#include "scenarios/check/judges.h"
#include "scenarios/check/network/all_reduce.h"
#include "system/stop_signal.h"
#include "xla_dev/base/status.h"

namespace xla_dev::check {
namespace {

using enum Probe;

// The mean since `before`, or the last reading if there has been none since.
std::optional<double> MeanSince(const GaugeLog& before, const GaugeLog& now) {
  if (now.readings == 0) return std::nullopt;
  if (now.readings == before.readings) return now.last;
  return (now.sum - before.sum) / static_cast<double>(now.readings - before.readings);
}

}  // namespace

absl::Status ProbeRunner::Run() {
  std::vector<std::string> names;
  for (const DeviceResults& results : results_) {
    const DeviceDescription& device = results.device;
    names.push_back(device.uuid.empty() ? fmt::format("{}{}", options_.platform, device.ordinal)
                                        : device.uuid);
    if (!device.uuid.empty()) watched_.push_back(device.ordinal);
  }
  Show("waiting for other ranks");
  XLA_DEV_ASSIGN_OR_RETURN(const NodeLock lock, NodeLock::Enter(options_.rank, names));

  lock.Shared([&] {
    ReadGauges(kGauges);  // Before the workers count as processes on the devices.
    for (const Probe probe : {kOpen, kLaunch, kOrdering, kArithmetic, kCopies, kRecovery})
      Ask(Sound(), {.probe = probe, .timeout = options_.quick_timeout});
  });
  if (options_.level >= 2) RunLevel2(lock);
  if (options_.level >= 3) RunBurnIn(lock);
  for (const int device : Sound()) {
    const absl::Status status = workers_.Dismiss(device);
    if (StopSignal() == 0) ResultsOf(device).Add(*JudgeProbe(kRelease, status));
  }
  // Last, because a device in exclusive mode takes one process at a time.
  if (options_.level >= 2)
    lock.Exclusive([&] {
      CopyBetweenPeers();
      ReduceOverAll();
    });
  ReadGauges(kGauges);
  return absl::OkStatus();
}

double ProbeRunner::MemoryShare(const DeviceResults& results) const {
  const bool shared = results.device.runs_on_host || results.log(Gauge::kProcesses).first > 0;
  return options_.memory_share.value_or(shared ? kSharedMemoryShare : kUsualMemoryShare);
}

void ProbeRunner::RunLevel2(const NodeLock& lock) {
  std::map<double, std::vector<int>> by_share;
  for (const int device : Sound()) by_share[MemoryShare(ResultsOf(device))].push_back(device);
  lock.Shared([&] {
    for (const auto& [share, devices] : by_share)
      Ask(devices, {.probe = kMemoryPattern, .memory_share = share});
  });
  lock.Exclusive([&] {
    for (const int device : Sound()) {
      Ask({device}, {kMemoryBandwidth});
      Ask({device}, {kLaunchLatency});
      if (ResultsOf(device).device.runs_on_host) continue;
      for (const Probe probe : {kUpload, kDownload, kDuplex}) Ask({device}, {probe});
      ReadGauges(kQuickGauges);
    }
    for (const Probe probe : {kUploadTogether, kDownloadTogether, kDuplexTogether}) {
      if (Sound().size() > 1) Ask(Sound(), {.probe = probe, .duration = 400 * kMillisecond});
    }
  });
}

void ProbeRunner::RunBurnIn(const NodeLock& lock) {
  const Nanos stretch = std::clamp(options_.duration / 40, 50 * kMillisecond, 10 * kSecond);
  // The first request sets it up. In exclusive mode a device must be open for its own worker first.
  const std::vector<int> ring = Sound();
  lock.Shared([&] { Ask(ring, {.probe = kBurnIn, .devices = ring}); });
  constexpr int kFewestStretches = 4;  // To tell a slowdown by.
  Nanos burnt = 0;
  for (int done = 0; burnt < options_.duration || done < kFewestStretches; ++done) {
    if (Sound().empty() || StopSignal() != 0) return;
    const std::vector<DeviceResults> before = results_;
    lock.Shared([&] {
      Ask(Sound(), {.probe = kBurnIn, .duration = std::min(stretch, options_.duration - burnt)});
    });
    // By the workers' own count, which leaves out any time that they were stopped.
    std::vector<Nanos> loaded;
    for (const int device : Sound()) {
      if (ResultsOf(device).Figure(kBurnIn))
        loaded.push_back(ResultsOf(device).figures[kBurnIn].elapsed);
    }
    if (!loaded.empty()) burnt += std::ranges::min(loaded);
    ReadGauges(0);
    for (size_t i = 0; i < results_.size() && StopSignal() == 0; ++i) {
      const DeviceResults& now = results_[i];
      const auto mean = [&](Gauge gauge) {
        return MeanSince(before[i].log(gauge), now.log(gauge));
      };
      if (!now.stopped_by.empty()) continue;
      const Figures& figures = now.figures.at(kBurnIn);
      for (const auto& [type, rate] : figures.tensor_rates)
        results_[i].tensor_rates[type].push_back(rate);
      if (const int self = now.device.ordinal;
          !figures.peer_error.empty() &&
          std::ranges::count(report_.peers, self, &PeerCopy::from) == 0) {
        report_.peers.push_back({.from = self,
                                 .to = NextInRing(ring, self),
                                 .error = "during the burn-in, " + figures.peer_error});
      }
      report_.burn_in.push_back({now.device.ordinal, static_cast<double>(burnt) / kSecond,
                                 *now.Figure(kBurnIn), mean(Gauge::kCelsius), mean(Gauge::kWatts),
                                 mean(Gauge::kCoreMegahertz)});
    }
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
      const absl::StatusOr<Reply> reply =
          pool.AskAbout({.probe = kPeer, .ordinal = from, .peer = to});
      if (StopSignal() != 0) return;
      if (reply.ok()) {
        report_.peers.push_back(
            {from, to, reply->figures.direct, reply->figures.value, reply->figures.nvlink_rate});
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
    share = std::min(share, MemoryShare(ResultsOf(device)));
  }
  const bool copies_work =
      std::ranges::all_of(report_.peers, [](const PeerCopy& copy) { return copy.error.empty(); });
  CheckResult result = CheckResult::NotApplicable(
      NameOf(kAllReduce), copies_work ? "it needs two sound devices" : "a peer copy failed");
  if (devices.size() > 1 && copies_work) {
    Show(result.name);
    WorkerPool pool(options_.platform, options_.timeout);
    const absl::StatusOr<Reply> reply = pool.AskAbout({.probe = kAllReduce,
                                                       .memory_share = share,
                                                       .devices = devices,
                                                       .clique = {.timeout = options_.timeout}});
    if (StopSignal() != 0) return;
    pool.Dismiss(WorkerPool::kNoDevice).IgnoreError();
    result = JudgeAllReduce(reply.ok() ? absl::StatusOr<Figures>(reply->figures) : reply.status(),
                            sound);
    result.waived = sound.front()->limits.Waives(result);
  }
  if (!result.applies && results_.size() > 1)
    report_.not_tested.push_back("an all-reduce over the node's devices, as " + result.message);
  report_.checks.push_back(result);
}

void ProbeRunner::Ask(std::vector<int> devices, const Request& request) {
  std::erase_if(devices, [&](int device) { return !ResultsOf(device).stopped_by.empty(); });
  Show(NameOf(request.probe));
  for (const auto& [device, reply] : workers_.Ask(devices, request)) {
    DeviceResults& results = ResultsOf(device);
    const std::optional<CheckResult> result = JudgeProbe(request.probe, reply.status());
    if (result) results.Add(*result);
    if (!reply.ok()) results.stopped_by = result->name;
    if (reply.ok()) results.figures[request.probe] = reply->figures;
    if (reply.ok() && request.probe == kOpen) results.device = reply->found.devices.at(0);
  }
}

void ProbeRunner::ReadGauges(int gauges) {
  for (auto& [device, reply] : monitors_.Ask(watched_, {.probe = kHealth, .gauges = gauges})) {
    std::vector<GaugeLog>& logs = ResultsOf(device).gauges;
    if (reply.ok()) {
      logs = std::move(reply->gauges);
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
    if (results.stopped_by.empty()) devices.push_back(results.device.ordinal);
  }
  return devices;
}

DeviceResults& ProbeRunner::ResultsOf(int device) {
  return *std::ranges::find(results_, device,
                            [](const DeviceResults& one) { return one.device.ordinal; });
}

// By the time that a level usually takes, since the probes' own times are not known beforehand.
void ProbeRunner::Show(const std::string& activity) const {
  const Nanos usual =
      (options_.level == 1 ? 5 : 60) * kSecond + (options_.level == 3 ? options_.duration : 0);
  if (StopSignal() != 0) return;
  options_.progress(std::min(0.99, static_cast<double>(elapsed()) / static_cast<double>(usual)),
                    activity);
}

}  // namespace xla_dev::check
