#include "scenarios/profile/accounts.h"

#include <algorithm>
#include <set>

#include <re2/re2.h>

namespace xla_dev::profile {
namespace {

using Calls = pjrt::Capture::Calls;

double RatioOf(double part, double whole) { return whole > 0 ? part / whole : 0; }

// Most scripts drive JAX from their main thread, and some leave that to others.
bool IsDrivenByMainThread(const Recording& recording) {
  double lead = 0;
  for (const Site& site : recording.sites) {
    const bool drives = site.kind == Site::Kind::kCall || site.kind == Site::Kind::kWait;
    const double weight = drives ? site.seconds + site.building() + site.after : site.seconds;
    lead += site.in_main_thread ? site.seconds + site.building() + (site.calls > 2 ? site.after : 0)
                                : -weight / 2;
  }
  return lead >= 0;
}

void SplitCalls(const Calls* seen, SiteTime& time) {
  const Site& site = *time.site;
  if (site.kind == Site::Kind::kWait) {
    time.host = site.ready_seconds;
  } else if (!site.launches() || seen == nullptr) {
    time.host = site.kind == Site::Kind::kCall ? 0 : site.seconds;
  } else {
    // The profiler slows a call, and a window may see calls that wait more or less than most do.
    time.host = std::min(site.seconds * RatioOf(seen->idle_seconds, seen->seconds),
                         site.calls * RatioOf(seen->idle_seconds, seen->count));
    // A host that keeps the device waiting is never held up by it.
    if (seen->idle_seconds > 0.15 * seen->seconds)
      time.entering = site.seconds * (1 - RatioOf(seen->inline_seconds, seen->seconds));
  }
  time.host = std::max(time.host, std::min(site.starved, site.seconds));
  if (site.setting == "jax_disable_jit" && site.launches()) time.host = site.seconds;
  time.entering = std::max(time.entering, time.host);
  time.device = site.seconds - time.host;
}

// Shares the time after a site's calls among the lines that were seen in it. Gives the part that
// went to imports.
double SplitHostTime(SiteTime& time) {
  const Site& site = *time.site;
  double weights = 0;
  for (const HostSample& sample : site.samples) weights += sample.idle + sample.busy;
  if (weights == 0) {
    time.lines.push_back({site.stack, site.library, site.after});
    return 0;
  }
  const double scale = site.after / weights;
  double importing = 0;
  for (const HostSample& sample : site.samples) {
    if (sample.is_importing) {
      importing += scale * (sample.idle + sample.busy);
    } else {
      time.lines.push_back({sample.stack, sample.library, scale * sample.idle, scale * sample.busy,
                            scale * sample.blocked});
    }
  }
  return importing;
}

// What the windows saw of one function, on each of its devices.
struct Seen {
  ProgramTime program;
  double whole_seconds = 0;  // Of the windows that had whole runs of it.
  double whole_runs = 0;
  double typical_run() const { return RatioOf(whole_seconds, whole_runs); }
};

void AddOperations(const pjrt::Capture::Program& from, double share, ProgramTime& to) {
  using Key = std::tuple<std::string, std::string, int>;
  std::map<Key, size_t> places;
  for (const OperationTime& known : to.operations)
    places.emplace(Key(known.name, known.facts.file, known.facts.line), places.size());
  for (const pjrt::Capture::Operation& one : from.operations) {
    const auto [place, is_new] =
        places.try_emplace({one.name, one.facts.file, one.facts.line}, places.size());
    if (is_new) to.operations.push_back({one.name, one.facts});
    to.operations[place->second].seconds += share * one.seconds;
    to.operations[place->second].count += share * one.count;
  }
  to.seconds += share * from.seconds;
}

// What all windows saw of one compiled program. Its `runs` are only the whole ones.
pjrt::Capture::Program MergeWindows(const std::vector<ProfiledWindow>& windows, uint64_t id) {
  pjrt::Capture::Program merged{.id = id};
  std::vector<std::pair<const pjrt::Capture::Program*, bool>> parts;
  for (const ProfiledWindow& window : windows) {
    const auto found = std::ranges::find(window.capture.programs, id, &pjrt::Capture::Program::id);
    if (found == window.capture.programs.end()) continue;
    const bool is_whole = found->runs >= 1.5 || (window.is_whole && found->runs > 0);
    parts.emplace_back(&*found, is_whole);
    merged.name = found->name;
    merged.devices = std::max(merged.devices, found->devices);
    merged.runs += is_whole ? found->runs : 0;
  }
  std::map<std::string, pjrt::Capture::Operation> operations;
  for (const auto& [part, is_whole] : parts) {
    for (const pjrt::Capture::Operation& one : part->operations) {
      // Only whole runs say how many rounds a loop has.
      if (!one.facts.runs_once && !is_whole && merged.runs > 0) continue;
      pjrt::Capture::Operation& sum = operations[one.name];
      sum = {one.name, one.facts, sum.seconds + one.seconds, sum.count + one.count,
             std::max(sum.longest, one.longest)};
    }
  }
  for (auto& [name, one] : operations) {
    // An operation's first run also starts threads and libraries, so the slowest is left out.
    const double typical =
        one.count > 1 ? (one.seconds - one.longest) / (one.count - 1) : one.seconds;
    // A window that cuts a run short sees some of its operations once more than others.
    if (one.facts.runs_once && merged.runs > 0) one.count = merged.runs * merged.devices;
    one.seconds = typical * one.count;
    merged.seconds += one.seconds;
    merged.operations.push_back(std::move(one));
  }
  return merged;
}

std::map<std::string, Seen> SumWindows(const std::vector<ProfiledWindow>& windows,
                                       pjrt::CaptureReader& reader) {
  std::set<uint64_t> ids;
  for (const ProfiledWindow& window : windows) {
    for (const pjrt::Capture::Program& program : window.capture.programs) {
      if (!program.name.empty()) ids.insert(program.id);
    }
  }
  std::map<std::string, Seen> functions;
  for (const uint64_t id : ids) {
    const pjrt::Capture::Program program = MergeWindows(windows, id);
    const std::string function = pjrt::FunctionOfProgram(program.name);
    Seen& seen = functions.try_emplace(function, Seen{{function, program.name}}).first->second;
    AddOperations(program, 1.0 / program.devices, seen.program);
    seen.whole_seconds += program.runs > 0 ? program.seconds / program.devices : 0;
    seen.whole_runs += program.runs;
    if (const auto module = reader.modules.find(id); module != reader.modules.end())
      seen.program.temporary_bytes = module->second.facts().peak_bytes;
  }
  return functions;
}

// The device's time goes to the functions by their calls and their typical runs. What those leave
// goes to the functions that no window saw a whole run of, such as a long loop.
void ShareDeviceTime(const Recording& recording, std::map<std::string, Seen> functions,
                     double upload_share, Accounts& accounts) {
  for (const Site& site : recording.sites) {
    const auto found = functions.find(pjrt::FunctionOfProgram(site.name));
    if (!site.launches() || found == functions.end()) continue;
    ProgramTime& program = found->second.program;
    program.is_eager = site.kind == Site::Kind::kEager && (program.is_eager || program.calls == 0);
    program.calls += std::max(site.calls, 1.0);
  }
  double expected = 0;
  double partial = 0;
  for (auto& [function, seen] : functions) {
    if (seen.program.calls == 0) seen.program.calls = seen.whole_runs;
    expected += seen.program.calls * seen.typical_run();
    partial += seen.whole_runs > 0 ? 0 : seen.program.seconds;
  }
  accounts.uploading = accounts.time.device * upload_share;
  const double available = accounts.time.device - accounts.uploading;
  // Time that is far beyond what was seen belongs to something that no window saw.
  const double scale =
      std::min(RatioOf(available, expected + partial), partial > 0.1 * expected ? 1.0 : 3.0);
  const double left = std::min(available - scale * expected,
                               partial > 0.1 * expected ? available : scale * partial);
  for (auto& [function, seen] : functions) {
    ProgramTime& program = accounts.programs.emplace_back(std::move(seen.program));
    const bool is_whole = seen.whole_runs > 0;
    const double growth = is_whole ? RatioOf(program.calls * seen.typical_run(), program.seconds)
                                   : RatioOf(left, partial);
    const double stretch = is_whole ? scale * growth : growth;
    program.seconds *= stretch;
    for (OperationTime& operation : program.operations) {
      operation.seconds *= stretch;
      operation.count *= growth;
    }
  }
}

double CollectiveSeconds(const std::vector<ProgramTime>& programs) {
  double seconds = 0;
  for (const ProgramTime& program : programs) {
    for (const OperationTime& one : program.operations)
      seconds += IsCollective(one) ? one.seconds : 0;
  }
  return seconds;
}

}  // namespace

bool IsCollective(const OperationTime& operation) {
  static const RE2 kPattern(
      "all-reduce|all-gather|all-to-all|reduce-scatter|collective-|nccl|^send|^recv");
  return RE2::PartialMatch(operation.facts.kind + " " + operation.name, kPattern);
}

double SiteTime::idle_after() const {
  double idle = 0;
  for (const HostLine& line : lines) idle += line.idle;
  return idle;
}

const ProgramTime* Accounts::ProgramOf(const Site& site) const {
  const auto found =
      std::ranges::find(programs, pjrt::FunctionOfProgram(site.name), &ProgramTime::function);
  return found == programs.end() ? nullptr : &*found;
}

Accounts Account(const Recording& recording, const std::vector<ProfiledWindow>& windows,
                 pjrt::CaptureReader& reader) {
  std::map<std::string, Calls> calls;
  double uploading = 0;
  double working = 0;
  for (const ProfiledWindow& window : windows) {
    uploading += window.capture.upload_seconds;
    working += window.capture.upload_seconds + window.capture.busy_seconds;
    for (const auto& [function, seen] : window.capture.calls) {
      Calls& sum = calls[function];
      sum = {sum.count + seen.count, sum.seconds + seen.seconds,
             sum.idle_seconds + seen.idle_seconds, sum.inline_seconds + seen.inline_seconds};
    }
  }

  Accounts accounts;
  Division& total = accounts.time;
  const bool by_main_thread = IsDrivenByMainThread(recording);
  for (const Site& site : recording.sites) {
    // The main thread's start has the imports, whichever thread drives JAX.
    const bool is_start = site.in_main_thread && site.kind == Site::Kind::kStart;
    if (site.in_main_thread != by_main_thread && !is_start) continue;
    SiteTime time{&site};
    const auto seen = calls.find(pjrt::FunctionOfProgram(site.name));
    SplitCalls(seen == calls.end() ? nullptr : &seen->second, time);
    total.importing += SplitHostTime(time);
    if (site.in_main_thread != by_main_thread) continue;
    total.tracing += site.tracing + site.lowering;
    total.compiling += site.compiling;
    total.host += time.host + time.idle_after();
    total.device += time.device;
    accounts.waiting += time.device;
    for (const HostLine& line : time.lines) {
      total.device += line.busy;
      // In older releases, dropping a donated array waits for the step that has taken it.
      if (line.source() == site.source() && line.library.empty()) accounts.waiting += line.busy;
    }
    accounts.sites.push_back(std::move(time));
  }
  total.wall = recording.now - recording.started;
  total.importing += recording.importing;
  total.host += recording.work_before_import;
  total.recording = recording.own_seconds;
  // Threads that work at the same time have more than the wall time between them.
  const double of_threads = total.tracing + total.compiling + total.device + total.host;
  const double fit =
      std::min(RatioOf(total.wall - total.importing - total.recording, of_threads), 1.0);
  for (double* part : {&total.tracing, &total.compiling, &total.device, &total.host})
    *part *= std::max(fit, 0.0);
  ShareDeviceTime(recording, SumWindows(windows, reader), RatioOf(uploading, working), accounts);
  total.collectives = CollectiveSeconds(accounts.programs);
  return accounts;
}

Accounts Account(const pjrt::Capture& capture) {
  Accounts accounts{.time = {.wall = capture.seconds, .device = capture.busy_seconds}};
  Division& time = accounts.time;
  time.compiling = std::min(capture.compiling_seconds, time.wall - time.device);
  time.tracing = std::min(capture.lowering_seconds, time.wall - time.device - time.compiling);
  time.host = time.wall - time.device - time.compiling - time.tracing;
  int devices = 1;
  for (const pjrt::Capture::Program& program : capture.programs) {
    devices = std::max(devices, program.devices);
    ProgramTime& total = accounts.programs.emplace_back(
        ProgramTime{.name = program.name.empty() ? "outside any program" : program.name,
                    .calls = program.runs});
    AddOperations(program, 1, total);
  }
  accounts.waiting = time.device * devices;
  time.collectives = CollectiveSeconds(accounts.programs) / devices;
  return accounts;
}

}  // namespace xla_dev::profile
