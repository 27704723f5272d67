#include "scenarios/profile/diagnose.h"

#include <algorithm>
#include <filesystem>
#include <ranges>
#include <set>

#include "reports/model/lists.h"
#include "scenarios/engine/choose_engine.h"
#include "scenarios/profile/losses.h"
#include "system/output_file.h"
#include "xla_dev/base/files.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::profile {
namespace {

constexpr int64_t kLargestProfile = 2 * kGiB - 1;  // Protobuf's own limit.
constexpr size_t kMostArrays = 20;

// One process's recording, with the windows that it has closed.
struct Process {
  explicit Process(const Recording& own) : recording(own), reader(own.own_packages) {
    for (const Recording::Window& window : recording.windows) {
      const absl::StatusOr<std::string> bytes = ReadFile(window.file, kLargestProfile);
      absl::StatusOr<pjrt::Capture> capture = bytes.ok() ? reader.Read(*bytes) : bytes.status();
      if (capture.ok()) windows.push_back({*std::move(capture), window.is_whole});
    }
    accounts = Account(recording, windows, reader);
  }

  const Recording& recording;
  pjrt::CaptureReader reader;
  std::vector<ProfiledWindow> windows;
  Accounts accounts;
};

Facts DeviceNamed(const std::string& name) {
  return {{"ordinal", int64_t{0}}, {"name", name}, {"driver", std::string()}};
}

double SecondsInJax(const Recording& recording) {
  double seconds = 0;
  for (const Site& site : recording.sites)
    seconds += site.seconds + site.building() + (site.calls > 2 ? site.after : 0);
  return seconds;
}

void ListOperations(const Accounts& accounts, ProfileReport& report) {
  constexpr size_t kMostListed = 300;
  for (const ProgramTime& program : accounts.programs) {
    if (program.seconds <= 0) continue;
    report.programs.push_back({program.name, std::round(program.calls), program.seconds});
    for (const OperationTime& one : program.operations) {
      const pjrt::InstructionFacts& facts = one.facts;
      const double runs = facts.has_cost && facts.kind != "while" ? one.count : 0;
      report.operations.push_back({program.name,
                                   one.name,
                                   facts.kind,
                                   facts.shape,
                                   one.seconds,
                                   {facts.file, facts.line},
                                   std::round(one.count),
                                   runs * (facts.product_flops + facts.other_flops),
                                   runs * facts.bytes});
    }
  }
  std::ranges::stable_sort(report.programs, std::greater(), &ProgramTotal::seconds);
  std::ranges::stable_sort(report.operations, std::greater(), &OperationTotal::seconds);
  report.programs.resize(std::min(report.programs.size(), kMostListed));
  report.operations.resize(std::min(report.operations.size(), kMostListed));
}

// XLA compiles an operation outside jit once for all lines, so its module has the first line's.
void GiveEagerOperationsTheirLines(const Recording& recording, Accounts& accounts) {
  for (ProgramTime& program : accounts.programs) {
    const Site* busiest = nullptr;
    for (const Site& site : recording.sites) {
      if (!site.launches() || pjrt::FunctionOfProgram(site.name) != program.function) continue;
      if (busiest == nullptr || site.calls > busiest->calls) busiest = &site;
    }
    for (OperationTime& one : program.operations) {
      const bool is_alone =
          program.is_eager && one.facts.runs_once && program.operations.size() < 4;
      if (busiest != nullptr &&
          (is_alone || !pjrt::IsUsersFile(one.facts.file, recording.own_packages)) &&
          !busiest->stack.empty())
        std::tie(one.facts.file, one.facts.line) =
            std::pair(busiest->source().file, busiest->source().line);
    }
  }
}

// The peak is taken to be the most that the script held, with the program that needs the most.
void ListArrays(const Recording& recording,
                const std::vector<pjrt::CaptureReader::Module*>& modules, ProfileReport& report) {
  std::vector<LiveArray> arrays;
  for (const Recording::Array& held : recording.live_arrays)
    arrays.push_back({held.bytes, held.type, held.place.source()});
  report.peak_memory = recording.live_bytes;
  if (!modules.empty()) {
    auto* const largest =
        std::ranges::max(modules, {}, [](auto* one) { return one->facts().peak_bytes; });
    report.peak_memory += largest->facts().peak_bytes;
    for (const auto& [bytes, maker] : largest->facts().arrays)
      arrays.push_back({bytes, maker.shape, {maker.file, maker.line}, largest->name});
  }
  for (const auto& alike : GroupBy(arrays, [](const LiveArray& one) {
         return std::tuple(one.source, one.shape, one.program);
       })) {
    LiveArray& all = report.arrays.emplace_back(*alike.front());
    all.count = std::ssize(alike);
    all.bytes *= static_cast<double>(all.count);
  }
  std::ranges::stable_sort(report.arrays, std::greater(), &LiveArray::bytes);
  report.arrays.resize(std::min(report.arrays.size(), kMostArrays));
}

// With `all`, also those that did not run, as one that found no memory did not.
std::vector<pjrt::CaptureReader::Module*> ModulesOf(const std::vector<ProfiledWindow>& windows,
                                                    pjrt::CaptureReader& reader, bool all) {
  std::vector<pjrt::CaptureReader::Module*> modules;
  for (auto& [id, module] : reader.modules) {
    const auto has_run = [&id](const ProfiledWindow& window) {
      return std::ranges::count(window.capture.programs, id, &pjrt::Capture::Program::id) > 0;
    };
    if (all || std::ranges::any_of(windows, has_run)) modules.push_back(&module);
  }
  return modules;
}

void DrawSteps(const std::vector<ProfiledWindow>& windows, ProfileReport& report) {
  if (windows.empty()) return;
  // A window that shows the heaviest operation again and again is of the loop.
  const auto steps_in = [&](const ProfiledWindow& window) {
    return report.operations.empty()
               ? 0
               : std::ranges::count(window.capture.last_steps, report.operations[0].name,
                                    &pjrt::Capture::Moment::name);
  };
  for (const auto& [lane, name, start, end] :
       std::ranges::max_element(windows, {}, steps_in)->capture.last_steps)
    report.timeline.push_back({lane, name, start, end});
}

absl::StatusOr<engine::Peaks> MeasurePeaks(const Recording& recording) {
  const Engine jax{.kind = EngineKind::kJax,
                   .platform = recording.platform == "cpu" ? "host" : "",
                   .python = recording.python};
  engine::Surveyor surveyor(jax, {.timeout = 60 * kSecond});
  XLA_DEV_RETURN_IF_ERROR(surveyor.Describe().status());
  XLA_DEV_ASSIGN_OR_RETURN(const engine::Peaks peaks, surveyor.MeasurePeaks());
  if (peaks.flops_per_second == 0) return ResourceExhausted("too little memory is free");
  return peaks;
}

void AddGap(LossCause cause, const std::string& reason, ProfileReport& report) {
  if (std::ranges::count(report.gaps, cause, &Gap::cause) == 0)
    report.gaps.push_back({cause, reason});
}

void NoteWhatIsMissing(const Process& process, ProfileReport& report) {
  const Recording& recording = process.recording;
  for (int number = 0; number <= static_cast<int>(kLastCause); ++number) {
    const auto cause = static_cast<LossCause>(number);
    if (const auto error = recording.missing.find(NameOf(cause)); error != recording.missing.end())
      AddGap(cause,
             fmt::format("watching JAX {} for this failed, with {}", recording.jax, error->second),
             report);
  }
  for (const char* part : {"memory", "save"}) {
    if (recording.missing.contains(part))
      report.warnings.push_back(
          fmt::format("Recording for '{}' failed, with {}", part, recording.missing.at(part)));
  }
  double seen = process.accounts.uploading;
  for (const ProgramTime& program : process.accounts.programs) seen += program.seconds;
  if (!IsWorthSaying(process.accounts.time.device - seen, process.accounts, 0.3)) return;
  for (const LossCause cause : {LossCause::kNoDonation, LossCause::kSlowOp})
    AddGap(cause,
           "JAX's profiler saw little of the device's work. It cannot run beside another profiler, "
           "such as the script's own",
           report);
}

void AddLosses(const Process& process, const engine::Peaks& peaks, ProfileReport& report) {
  std::vector<Loss> losses = FindCompileLosses(process.recording, process.accounts);
  std::ranges::move(FindMissingDonations(process.recording, process.accounts),
                    std::back_inserter(losses));
  std::ranges::move(FindHostLosses(process.accounts, losses), std::back_inserter(losses));
  std::ranges::move(FindSlowOperations(process.accounts, peaks, losses),
                    std::back_inserter(losses));
  for (Loss& loss : losses) {
    // Workers that run the same code have the same losses, and at the same time.
    const auto is_same = [&](const Loss& known) {
      return known.cause == loss.cause && known.source == loss.source;
    };
    loss.seconds = std::min(loss.seconds, WorkOf(process.accounts));
    if (std::ranges::none_of(report.findings, is_same)) report.findings.push_back(std::move(loss));
  }
  std::ranges::stable_sort(report.findings, std::greater(), &Loss::seconds);
}

// Python's own start and exit belong to the run, but a long stretch of another program does not.
void AddStartAndExit(const WatchedRun& run, const Recording& recording, ProfileReport& report) {
  constexpr double kLongest = 2;
  const double before = recording.started - run.started;
  const double after = recording.has_ended ? run.ended - recording.now : 0;
  const bool is_launched = recording.pid == run.pid;
  if (!is_launched && before + after > kLongest) {
    report.warnings.push_back(fmt::format(
        "The times are of process {}, which ran for {} of the command's {}.", recording.pid,
        FormatSeconds(report.time.wall), FormatSeconds(run.ended - run.started)));
    return;
  }
  report.time.wall += before + after;
  (before > kLongest ? report.time.host : report.time.importing) += before;
  report.time.host += after;
}

absl::StatusOr<std::string> ReadCapture(const std::string& path) {
  XLA_DEV_ASSIGN_OR_RETURN(std::string bytes, ReadFile(path, kLargestProfile));
  if (bytes.starts_with("\x1f\x8b"))
    return InvalidArgument("{} is compressed; unpack it with gunzip", Quote(path));
  return bytes;
}

}  // namespace

absl::Status DiagnoseRun(const WatchedRun& run, ProfileReport& report) {
  std::vector<const Recording*> recordings;
  for (const Recording& recording : run.recordings) recordings.push_back(&recording);
  std::ranges::sort(recordings, std::greater(),
                    [](const Recording* one) { return SecondsInJax(*one); });
  const Recording& busiest = *recordings.front();
  Process process(busiest);
  GiveEagerOperationsTheirLines(busiest, process.accounts);
  report.context.platform = busiest.platform;
  report.context.devices = {DeviceNamed(busiest.device)};
  report.context.settings = {{"jax", busiest.jax}};
  report.time = process.accounts.time;
  AddStartAndExit(run, busiest, report);
  ListOperations(process.accounts, report);
  DrawSteps(process.windows, report);
  // A script that has caught the error and gone on may only have been probing for a size.
  const Recording::OutOfMemory failure =
      report.context.complete ? Recording::OutOfMemory() : busiest.out_of_memory;
  if (report.context.complete && !busiest.out_of_memory.message.empty())
    report.warnings.push_back(fmt::format("The script ran out of memory at {}, and went on.",
                                          LineOf(busiest.out_of_memory.stack).Short()));
  ListArrays(
      busiest,
      ModulesOf(process.windows, process.reader, !failure.message.empty() || !busiest.has_ended),
      report);
  if (!failure.message.empty())
    report.out_of_memory = fmt::format("At {}: {}", LineOf(failure.stack).Short(), failure.message);
  NoteWhatIsMissing(process, report);

  engine::Peaks peaks;
  if (IsWorthSaying(process.accounts.time.device, process.accounts) && !report.operations.empty()) {
    const absl::StatusOr<engine::Peaks> measured = MeasurePeaks(busiest);
    if (!measured.ok())
      AddGap(LossCause::kSlowOp,
             "the device's peaks could not be measured: " + Message(measured.status()), report);
    peaks = measured.value_or(peaks);
  }
  report.peak_flops = peaks.flops_per_second;
  report.peak_bytes = peaks.bytes_per_second;
  AddLosses(process, peaks, report);
  report.ledger = MakeLedger(process.accounts, report.findings);

  constexpr size_t kMostProcesses = 8;
  std::erase_if(recordings, [&](const Recording* one) {
    return one == &busiest || SecondsInJax(*one) <= SecondsInJax(busiest) / 10;
  });
  for (const Recording* other : recordings | std::views::take(kMostProcesses))
    AddLosses(Process(*other), peaks, report);
  if (!recordings.empty()) {
    report.warnings.push_back(
        fmt::format("{} processes ran JAX. The times and the operations are of the busiest, and "
                    "the losses of up to {} more too.",
                    recordings.size() + 1, kMostProcesses));
  }
  return absl::OkStatus();
}

ProfileReport SummariseRun(const std::vector<Recording>& recordings) {
  Process process(*std::ranges::max_element(recordings, {}, SecondsInJax));
  GiveEagerOperationsTheirLines(process.recording, process.accounts);
  ProfileReport report;
  ListOperations(process.accounts, report);
  AddLosses(process, /*peaks=*/{}, report);
  report.ledger = MakeLedger(process.accounts, report.findings);
  return report;
}

absl::Status DiagnoseCapture(const std::string& path, ProfileReport& report) {
  pjrt::CaptureReader reader;
  std::vector<ProfiledWindow> windows(1);
  {
    XLA_DEV_ASSIGN_OR_RETURN(const std::string bytes, ReadCapture(path));
    absl::StatusOr<pjrt::Capture> read = reader.Read(bytes);
    XLA_DEV_RETURN_IF_ERROR(Annotate(read.status(), Printable(path)));
    windows[0].capture = *std::move(read);
  }
  const pjrt::Capture& capture = windows[0].capture;
  if (capture.programs.empty()) {
    return InvalidArgument(
        "{} has no operation of a device. Capture a step that runs, with host_tracer_level 2 on a "
        "CPU",
        Quote(path));
  }
  const Accounts accounts = Account(capture);
  report.context.devices = {DeviceNamed(capture.device_name.empty() ? "cpu" : capture.device_name)};
  report.time = accounts.time;
  report.peak_flops = capture.peak_flops;
  report.peak_bytes = capture.peak_bytes;
  ListOperations(accounts, report);
  DrawSteps(windows, report);
  ListArrays({}, ModulesOf(windows, reader, /*all=*/false), report);
  report.findings = FindSlowOperations(accounts, {capture.peak_flops, capture.peak_bytes}, {});
  report.ledger = MakeLedger(accounts, {});
  if (std::ranges::any_of(capture.programs,
                          [](const auto& program) { return program.devices > 1; }))
    report.warnings.emplace_back(
        "The times of programs, operations and losses are summed over the devices.");
  for (int number = 0; number <= static_cast<int>(kLastCause); ++number) {
    const auto cause = static_cast<LossCause>(number);
    if (cause != LossCause::kSlowOp || capture.peak_flops == 0)
      AddGap(cause,
             "a capture does not hold what this needs. Run the script itself: xla-dev profile -- "
             "python train.py",
             report);
  }
  return absl::OkStatus();
}

absl::Status KeepHeaviestPrograms(const std::vector<Recording>& recordings,
                                  const std::string& folder, ProfileReport& report) {
  namespace fs = std::filesystem;
  constexpr size_t kMostKept = 3;
  std::vector<std::pair<std::string, std::string>> saved;
  for (const Recording& recording : recordings) {
    for (const auto& [name, path] : recording.saved) saved.emplace_back(name, path);
  }
  const auto place_of = [&](const auto& one) {
    return std::ranges::find(
        report.programs, pjrt::FunctionOfProgram(one.first),
        [](const ProgramTotal& program) { return pjrt::FunctionOfProgram(program.name); });
  };
  std::ranges::stable_sort(saved, {}, place_of);
  std::set<std::string> kept;
  for (const auto& [name, path] : saved) {
    const std::string function = pjrt::FunctionOfProgram(name);
    const fs::path target = fs::path(folder) / (function.empty() ? "program" : function);
    if (report.saved.size() == kMostKept || !kept.insert(function).second) continue;
    std::error_code error;
    fs::path free = target;  // What an earlier run has saved is the user's, and stays.
    for (int number = 2; fs::exists(free, error); ++number)
      free = fmt::format("{}-{}", target.string(), number);
    fs::rename(path, free, error);
    if (error) return InvalidArgument("cannot save {}: {}", Quote(free.string()), error.message());
    report.saved.push_back(free);
  }
  if (report.saved.empty())
    report.warnings.emplace_back("No jitted function ran to its end, so --save wrote nothing.");
  return absl::OkStatus();
}

}  // namespace xla_dev::profile
