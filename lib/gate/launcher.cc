#include "gate/launcher.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <limits>

#include "base/input_file.h"
#include "base/status.h"
#include "base/text.h"
#include "reports/input/report_file.h"
#include "system/stop_signal.h"
#include "system/subprocess.h"

namespace xla_dev {

std::string Launcher::Ended::Describe() const {
  const std::string_view said = Trim(errors);
  const std::string_view last = said.substr(said.rfind('\n') + 1);
  return "the process " + Message(status) + (last.empty() ? "" : ", after saying " + Quote(last));
}

absl::StatusOr<Launcher> Launcher::Create(Nanos budget) {
  ASSIGN_OR_RETURN(std::unique_ptr<TemporaryFolder> folder, TemporaryFolder::Create());
  return Launcher(std::move(folder),
                  budget > 0 ? Now() + budget : std::numeric_limits<Nanos>::max());
}

absl::StatusOr<Launcher::Ended> Launcher::Run(const std::string& executable,
                                              const std::vector<std::string>& words,
                                              Nanos timeout) const {
  // Files, since reading a pipe would take a core from the measurement.
  const std::string out_path = folder_->PathOf("out");
  const std::string errors_path = folder_->PathOf("errors");
  for (const std::string& path : {out_path, errors_path, file_path()}) unlink(path.c_str());
  const UniqueFd out(open(out_path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  const UniqueFd errors(open(errors_path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  if (!out.valid() || !errors.valid()) {
    return ResourceExhausted("cannot make a temporary file: {}", ErrnoText(errno));
  }

  const Nanos start = Now();
  ASSIGN_OR_RETURN(std::unique_ptr<Subprocess> process,
                   Subprocess::StartCaptured(executable, words, {out.get(), errors.get()}));
  std::optional<absl::Status> ending;
  while (!ending) {
    ending = process->Wait(50 * kMillisecond);
    if (StopSignal() != 0 || Now() > deadline_) return absl::CancelledError();
    if (!ending && Now() - start > timeout) {
      ending =
          DeadlineExceeded("outlasted --timeout, {}", FormatDuration(static_cast<double>(timeout)));
    }
  }
  const Nanos wall = Now() - start;
  process.reset();
  const auto read = [](const std::string& path) {
    return ReadFile(path, kLargestReport).value_or("");
  };
  return Ended{*ending, read(out_path), read(errors_path), read(file_path()), wall};
}

}  // namespace xla_dev
