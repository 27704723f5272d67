#include "scenarios/gate/sources/launcher.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <limits>

#include "reports/input/report_file.h"
#include "system/command_line.h"
#include "system/running_clock.h"
#include "system/stop_signal.h"
#include "xla_dev/base/files.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::gate {
namespace {

// A pipe from a program, of which the beginning and the end are kept.
class BoundedPipe {
 public:
  static absl::StatusOr<BoundedPipe> Create(size_t limit) {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0)
      return ResourceExhausted("cannot make a pipe: {}", ErrnoText(errno));
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    // With this much room, the reader seldom has to take a core from the measurement.
    fcntl(ends[0], F_SETPIPE_SZ, static_cast<int>(kMiB));
    return BoundedPipe(UniqueFd(ends[0]), UniqueFd(ends[1]), limit);
  }

  int write_end() const { return write_end_.get(); }

  // Reads what has arrived, and returns how many bytes that was.
  size_t Drain() {
    std::array<char, kEndBytes> buffer;  // NOLINT(*-member-init): read fills it.
    size_t total = 0;
    while (total < 4 * kMiB) {
      const ssize_t count = read(read_end_.get(), buffer.data(), buffer.size());
      if (count <= 0) break;
      total += count;
      text_.append(buffer.data(), count);
      if (text_.size() > limit_ + kEndBytes) text_.erase(limit_, text_.size() - limit_ - kEndBytes);
    }
    return total;
  }

  std::string Take() {
    Drain();
    return std::move(text_);
  }

 private:
  static constexpr size_t kEndBytes = 64 * kKiB;

  BoundedPipe(UniqueFd read_end, UniqueFd write_end, size_t limit)
      : read_end_(std::move(read_end)), write_end_(std::move(write_end)), limit_(limit) {}

  UniqueFd read_end_;
  UniqueFd write_end_;
  size_t limit_;
  std::string text_;
};

}  // namespace

absl::StatusOr<Invocation> Invocation::Parse(const std::string& command,
                                             const std::string& folder) {
  Invocation program{.folder = folder};
  XLA_DEV_ASSIGN_OR_RETURN(program.words, SplitWords(command));
  XLA_DEV_ASSIGN_OR_RETURN(program.executable, FindExecutable(program.words.front(), folder));
  return program;
}

Invocation Invocation::With(const std::vector<std::string>& more_words) const {
  Invocation longer = *this;
  longer.words.insert(longer.words.end(), more_words.begin(), more_words.end());
  return longer;
}

std::string Launcher::Ended::Describe() const {
  const std::string_view said = Trim(errors);
  const std::string_view last = said.substr(said.rfind('\n') + 1);
  return "the process " + Message(status) + (last.empty() ? "" : ", after saying " + Quote(last));
}

absl::StatusOr<Launcher> Launcher::Create(Nanos budget) {
  XLA_DEV_ASSIGN_OR_RETURN(std::unique_ptr<TemporaryFolder> folder, TemporaryFolder::Create());
  return Launcher(std::move(folder),
                  budget > 0 ? RunningTime() + budget : std::numeric_limits<Nanos>::max());
}

absl::StatusOr<Launcher::Ended> Launcher::Time(const Invocation& program, Nanos timeout) {
  if (tracer_) {
    XLA_DEV_ASSIGN_OR_RETURN(Ended ended, Run(program, timeout));
    ended.usage.wall = ended.wall;
    return ended;
  }
  XLA_DEV_ASSIGN_OR_RETURN(const Stopwatch stopwatch, Stopwatch::Create());
  XLA_DEV_ASSIGN_OR_RETURN(Ended ended, RunWithoutPause(program, timeout, &stopwatch));
  if (!ended.status.ok()) return ended;
  if (stopwatch.exec_error() != 0) {
    return InvalidArgument("cannot run {}: {}", Quote(program.words.front()),
                           ErrnoText(stopwatch.exec_error()));
  }
  ended.process = ProcessEnding::FromWaitStatus(stopwatch.wait_status());
  ended.status = ended.process.ToStatus();
  ended.usage = stopwatch.usage();
  return ended;
}

absl::StatusOr<std::set<std::string>> Launcher::Trace(absl::FunctionRef<absl::Status()> work) {
  XLA_DEV_ASSIGN_OR_RETURN(tracer_, FileTracer::Create());
  const absl::Status status = work();
  std::set<std::string> files = tracer_->Files();
  tracer_.reset();
  XLA_DEV_RETURN_IF_ERROR(status);
  return files;
}

absl::StatusOr<Launcher::Ended> Launcher::RunWithoutPause(const Invocation& program, Nanos timeout,
                                                          const Stopwatch* stopwatch) {
  while (true) {
    const Nanos stopped = StoppedTime();
    absl::StatusOr<Ended> ended = RunOnce(program, timeout, stopwatch);
    std::set<std::string> killed = orphans_.KillAll();
    if (ended.ok() && ended->status.ok() && !tracer_) killed_.merge(killed);
    // A process that was suspended has measured the pause.
    if (!ended.ok() || StoppedTime() == stopped) return ended;
  }
}

absl::StatusOr<std::unique_ptr<Subprocess>> Launcher::Start(const Invocation& program,
                                                            const Subprocess::Capture& capture,
                                                            const Stopwatch* stopwatch) const {
  const auto under = [&](const auto& supervisor) {
    return Subprocess::StartSupervised(
        program.executable, program.words, capture,
        [&](auto... what_to_run) { supervisor.RunAndExit(what_to_run...); });
  };
  if (tracer_) return under(*tracer_);
  if (stopwatch != nullptr) return under(*stopwatch);
  return Subprocess::StartCaptured(program.executable, program.words, capture);
}

absl::StatusOr<Launcher::Ended> Launcher::RunOnce(const Invocation& program, Nanos timeout,
                                                  const Stopwatch* stopwatch) const {
  unlink(file_path().c_str());
  XLA_DEV_ASSIGN_OR_RETURN(BoundedPipe out, BoundedPipe::Create(32 * kMiB));
  XLA_DEV_ASSIGN_OR_RETURN(BoundedPipe errors, BoundedPipe::Create(kMiB));
  const UniqueFd nothing(open("/dev/null", O_RDWR | O_CLOEXEC));
  const Subprocess::Capture capture{stopwatch != nullptr ? nothing.get() : out.write_end(),
                                    errors.write_end(), nothing.get(), program.folder,
                                    program.variables};

  const Nanos start = RunningTime();
  XLA_DEV_ASSIGN_OR_RETURN(std::unique_ptr<Subprocess> process, Start(program, capture, stopwatch));
  std::optional<ProcessEnding> exited;
  std::optional<absl::Status> ending;
  std::error_code no_file;
  for (size_t printed = 0; !ending; printed = out.Drain() + errors.Drain()) {
    exited = process->Wait(printed >= 32 * kKiB ? kMillisecond : 20 * kMillisecond);
    if (exited) ending = exited->ToStatus();
    if (StopSignal() != 0 || RunningTime() > deadline_) return absl::CancelledError();
    if (const uintmax_t size = std::filesystem::file_size(file_path(), no_file);
        !no_file && size > kLargestReport) {
      ending =
          ResourceExhausted("wrote a report of over {}, the limit", FormatBytes(kLargestReport));
    } else if (!ending && RunningTime() - start > timeout) {
      ending =
          DeadlineExceeded("outlasted --timeout, {}", FormatDuration(static_cast<double>(timeout)));
    }
  }
  Ended ended{.status = *ending,
              .process = exited.value_or(ProcessEnding()),
              .wall = RunningTime() - start};
  process.reset();
  ended.out = out.Take();
  ended.errors = errors.Take();
  if (!no_file) ended.file = ReadFile(file_path(), kLargestReport).value_or("");
  return ended;
}

}  // namespace xla_dev::gate
