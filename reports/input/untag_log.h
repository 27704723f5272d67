#pragma once

#include <string>
#include <string_view>

// Logs in which a launcher or a container runtime has marked each line.
namespace xla_dev {

// Whether a log's tag stands inside `report`.
bool HasLogTags(std::string_view report);

// What the programs wrote, one program after another, with lines that the log cut joined again.
// Knows the JSON lines of Docker and of log collectors, containerd's files, time stamps, and the
// tags of srun, mpirun, torchrun, pdsh, kubectl, Docker Compose and syslog.
std::string UntagLog(std::string_view log);

}  // namespace xla_dev
