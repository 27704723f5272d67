#pragma once

#include <sys/types.h>

#include <future>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include "xla_dev/base/clock.h"
#include "xla_dev/base/files.h"

// Child processes, and the files and links by which their parent talks to them.
namespace xla_dev {

// A file without a name, for what a child process reads or writes. Unlike a pipe, it needs nobody
// to wake up and drain it.
class MemoryFile {
 public:
  static absl::StatusOr<MemoryFile> Create(std::string_view contents = "");

  int fd() const { return fd_.get(); }
  // A path by which a child can open the file.
  std::string path() const;

  // The last `most` bytes, or all if there are fewer.
  std::string ReadEnd(size_t most = std::string::npos) const;

 private:
  explicit MemoryFile(UniqueFd fd) : fd_(std::move(fd)) {}

  UniqueFd fd_;
};

struct ProcessEnding {
  static ProcessEnding FromWaitStatus(int status);

  // OK for exit status 0. An error's message is worded to follow "the process".
  absl::Status ToStatus() const;

  int exit_code = 0;
  int signal = 0;  // The signal that ended the process, or 0.
};

// A child process that never outlives this object or the thread that started it. It has a process
// group of its own, so Ctrl-C reaches the parent alone, and its standard output goes to standard
// error, so it cannot damage a report. The rest of its group ends with it.
class Subprocess {
 public:
  static constexpr int kFirstPassedFd = 3;

  // `arguments` include the program's name. The child finds `fds` from kFirstPassedFd upwards.
  static absl::StatusOr<std::unique_ptr<Subprocess>> Start(const std::string& executable,
                                                           std::vector<std::string> arguments,
                                                           const std::vector<int>& fds) {
    return Spawn(executable, std::move(arguments), fds, std::nullopt);
  }

  // For other people's programs: the child writes to `out` and `errors`, and has the
  // usual response to every signal.
  struct Capture {
    int out;
    int errors;
    int in = -1;                                   // By default the child reads nothing.
    std::string folder;                            // By default the current one.
    std::map<std::string, std::string> variables;  // Added to those of this process.
  };
  static absl::StatusOr<std::unique_ptr<Subprocess>> StartCaptured(
      const std::string& executable, std::vector<std::string> arguments, const Capture& capture) {
    return Spawn(executable, std::move(arguments), {}, capture);
  }
  // As StartCaptured, with `supervisor` between this process and the program. The supervisor is
  // called just after fork, and must start the program and exit. `capture` must give all three
  // files.
  using Supervisor = absl::FunctionRef<void(const char* executable, char* const* arguments,
                                            char* const* environment)>;
  static absl::StatusOr<std::unique_ptr<Subprocess>> StartSupervised(
      const std::string& executable, std::vector<std::string> arguments, const Capture& capture,
      Supervisor supervisor);

  Subprocess(const Subprocess&) = delete;
  Subprocess& operator=(const Subprocess&) = delete;
  ~Subprocess();

  // Gives nothing if the child still runs after `limit`.
  std::optional<ProcessEnding> Wait(Nanos limit);
  // As Wait, but a stop signal ends the waiting too.
  std::optional<ProcessEnding> WaitUnlessStopped(Nanos limit = INT64_MAX);

 private:
  explicit Subprocess(pid_t pid);
  static absl::StatusOr<std::unique_ptr<Subprocess>> Spawn(const std::string& executable,
                                                           std::vector<std::string> arguments,
                                                           const std::vector<int>& fds,
                                                           const std::optional<Capture>& capture);

  const pid_t pid_;
  std::future<ProcessEnding> ended_;
  std::optional<ProcessEnding> ending_;
};

// Finds what a child left running, even in a session of its own: the kernel hands such processes
// to this one.
class Orphans {
 public:
  // Spares the children that exist now: after a shell's `exec`, they are the shell's.
  Orphans();

  // Ends every other child, so call this while no Subprocess runs. Returns the names of those that
  // had not ended by themselves.
  std::set<std::string> KillAll() const;

 private:
  std::vector<pid_t> spared_;
};

// One end of a two-way link between processes that carries lines of text.
class Channel {
 public:
  static absl::StatusOr<std::pair<Channel, Channel>> CreatePair();

  explicit Channel(UniqueFd socket) : socket_(std::move(socket)) {}

  // `line` ends with its line break.
  absl::Status Send(const std::string& line);

  // Waits for a line. Gives nothing once the other end has closed.
  std::optional<std::string> Receive() { return Next(/*wait=*/true); }

  // A line that has already arrived, if any.
  std::optional<std::string> TryReceive() { return Next(/*wait=*/false); }

  // Whether a receive has found that the other end is closed.
  bool closed() const { return closed_; }

  // Tells the other end that no more lines will come.
  void FinishSending();

  int fd() const { return socket_.get(); }

 private:
  std::optional<std::string> Next(bool wait);

  UniqueFd socket_;
  std::string received_;
  bool closed_ = false;
};

}  // namespace xla_dev
