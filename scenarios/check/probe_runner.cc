#include "scenarios/check/probe_runner.h"

#include <algorithm>

#include "scenarios/check/judges.h"
#include "system/stop_signal.h"
#include "xla_dev/base/status.h"

namespace xla_dev {
namespace {

// The mean since `before`, or the last reading if there has been none since.
std::optional<double> MeanSince(const GaugeLog& before, const GaugeLog& now) {
  if (now.readings == 0) return std::nullopt;
  if (now.readings == before.readings) return now.last;
  return (now.sum - before.sum) / static_cast<double>(now.readings - before.readings);
}

}  // namespace

absl::Status Examination::Run() {
  std::vector<std::string> names;
  for (const Dossier& dossier : dossiers_) {
    const DeviceDescription& device = dossier.device;
    names.push_back(device.uuid.empty() ? fmt::format("{}{}", options_.platform, device.ordinal)
                                        : device.uuid);
    if (!device.uuid.empty()) watched_.push_back(device.ordinal);
  }
  Show("waiting for other ranks");
  ASSIGN_OR_RETURN(const Turnstile turnstile, Turnstile::Enter(options_.rank, names));

  turnstile.Beside([&] {
    ReadGauges(kGauges);  // Before the workers count as processes on the devices.
    for (const char* probe : {"open", "launch", "ordering", "arithmetic", "copies", "recovery"})
      Probe(Sound(), probe);
  });
  if (options_.level >= 2) RunLevel2(turnstile);
  if (options_.level >= 3) RunBurnIn(turnstile);
  for (const int device : Sound()) {
    const absl::Status status = workers_.Dismiss(device);
    if (StopSignal() == 0) DossierOf(device).Add(JudgeProbe("release", status));
  }
  // Last, because a device in exclusive mode takes one process at a time.
  if (options_.level >= 2) turnstile.Alone([&] { CopyBetweenPeers(); });
  ReadGauges(kGauges);
  return absl::OkStatus();
}

double Examination::MemoryShare(const Dossier& dossier) const {
  const bool shared = dossier.device.runs_on_host || dossier.log(Gauge::kProcesses).first > 0;
  return options_.memory_share.value_or(shared ? kSharedMemoryShare : kUsualMemoryShare);
}

void Examination::RunLevel2(const Turnstile& turnstile) {
  std::map<double, std::vector<int>> by_share;
  for (const int device : Sound()) by_share[MemoryShare(DossierOf(device))].push_back(device);
  turnstile.Beside([&] {
    for (const auto& [share, devices] : by_share)
      Probe(devices, "memory_pattern", {{"share", share}});
  });
  turnstile.Alone([&] {
    for (const int device : Sound()) {
      Probe({device}, "memory_bandwidth");
      Probe({device}, "launch_latency");
      if (DossierOf(device).device.runs_on_host) continue;
      for (const char* probe : {"upload_bandwidth", "download_bandwidth", "duplex_bandwidth"})
        Probe({device}, probe);
      ReadGauges(kQuickGauges);
    }
    for (const char* probe : {"upload_together", "download_together", "duplex_together"}) {
      if (Sound().size() > 1) Probe(Sound(), probe, {{"nanos", 400 * kMillisecond}});
    }
  });
}

void Examination::RunBurnIn(const Turnstile& turnstile) {
  const Nanos stretch = std::clamp(options_.duration / 40, 50 * kMillisecond, 10 * kSecond);
  turnstile.Beside([&] { Probe(Sound(), "burn_in"); });  // Sets it up.
  constexpr int kFewestStretches = 4;                    // To tell a slowdown by.
  Nanos burnt = 0;
  for (int done = 0; burnt < options_.duration || done < kFewestStretches; ++done) {
    if (Sound().empty() || StopSignal() != 0) return;
    const std::vector<Dossier> before = dossiers_;
    turnstile.Beside([&] {
      Probe(Sound(), "burn_in", {{"nanos", std::min(stretch, options_.duration - burnt)}});
    });
    // By the workers' own count, which leaves out any time that they were stopped.
    std::vector<double> loaded;
    for (const int device : Sound())
      loaded.push_back(DossierOf(device).Figure("burn_in", "nanos").value_or(0));
    if (!loaded.empty()) burnt += static_cast<Nanos>(std::ranges::min(loaded));
    ReadGauges(0);
    for (size_t i = 0; i < dossiers_.size() && StopSignal() == 0; ++i) {
      const Dossier& now = dossiers_[i];
      const auto mean = [&](Gauge gauge) {
        return MeanSince(before[i].log(gauge), now.log(gauge));
      };
      if (!now.stopped_by.empty()) continue;
      report_.burn_in.push_back({now.device.ordinal, static_cast<double>(burnt) / kSecond,
                                 *now.Figure("burn_in"), mean(Gauge::kCelsius), mean(Gauge::kWatts),
                                 mean(Gauge::kCoreMegahertz)});
    }
  }
}

void Examination::CopyBetweenPeers() {
  const std::vector<int> devices = Sound();
  Crew crew(options_.platform, options_.timeout);
  // Each hang costs a whole timeout, and three are enough to tell whose it is.
  std::map<int, int> hangs;
  for (const int from : devices) {
    for (const int to : devices) {
      if (from == to || hangs[from] > 2 || hangs[to] > 2) continue;
      Show(fmt::format("peer copy from {} to {}", from, to));
      const absl::StatusOr<Reply> reply = crew.AskAbout({from, to}, "peer");
      if (StopSignal() != 0) return;
      if (reply.ok()) {
        report_.peers.push_back(
            {from, to, reply->values.at("direct") != 0, reply->values.at("value")});
        continue;
      }
      report_.peers.push_back({.from = from, .to = to, .error = Message(reply.status())});
      for (const int device : {from, to})
        hangs[device] += absl::IsDeadlineExceeded(reply.status()) ? 1 : 0;
    }
  }
  // Killing a process that holds a device can itself log an Xid.
  crew.Dismiss(Crew::kNoDevice).IgnoreError();
}

void Examination::Probe(std::vector<int> devices, const std::string& probe,
                        const HelperValues& values) {
  std::erase_if(devices, [&](int device) { return !DossierOf(device).stopped_by.empty(); });
  Show(probe);
  for (auto& [device, reply] : workers_.Ask(devices, probe, values)) {
    Dossier& dossier = DossierOf(device);
    if (!reply.ok()) dossier.stopped_by = probe;
    if (!reply.ok() || reply->values.empty()) dossier.Add(JudgeProbe(probe, reply.status()));
    if (reply.ok()) dossier.figures[probe] = std::move(reply->values);
    if (reply.ok() && probe == "open") dossier.device = reply->survey.devices.at(0);
  }
}

void Examination::ReadGauges(int gauges) {
  for (auto& [device, reply] : monitors_.Ask(watched_, "gauges", {{"gauges", gauges}})) {
    std::vector<GaugeLog>& logs = DossierOf(device).gauges;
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

std::vector<int> Examination::Sound() const {
  std::vector<int> devices;
  for (const Dossier& dossier : dossiers_) {
    if (dossier.stopped_by.empty()) devices.push_back(dossier.device.ordinal);
  }
  return devices;
}

Dossier& Examination::DossierOf(int device) {
  return *std::ranges::find(dossiers_, device,
                            [](const Dossier& one) { return one.device.ordinal; });
}

// By the time that a level usually takes, since the probes' own times are not known beforehand.
void Examination::Show(const std::string& activity) const {
  const Nanos usual =
      (options_.level == 1 ? 5 : 60) * kSecond + (options_.level == 3 ? options_.duration : 0);
  options_.progress(std::min(0.99, static_cast<double>(elapsed()) / static_cast<double>(usual)),
                    activity);
}

}  // namespace xla_dev
