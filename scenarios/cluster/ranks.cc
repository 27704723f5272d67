#include "scenarios/cluster/ranks.h"

#include <algorithm>
#include <cerrno>
#include <numeric>

#include <absl/strings/numbers.h>

#include "system/command_line.h"
#include "xla_dev/base/text.h"

namespace xla_dev {
namespace {

// The number that `text` starts with, or `otherwise`.
int Leading(const std::string& text, int otherwise) {
  int number = 0;
  return absl::SimpleAtoi(text.substr(0, text.find_first_not_of("0123456789")), &number)
             ? number
             : otherwise;
}

// Slurm writes "2(x3),1" for three nodes of two tasks and then one of one.
int TasksOnNode(const std::string& counts, int node) {
  for (const std::string& run : Split(counts, ',')) {
    const size_t times = run.find("(x");
    node -= times == std::string::npos ? 1 : Leading(run.substr(times + 2), 1);
    if (node < 0) return Leading(run, 1);
  }
  return 1;
}

}  // namespace

Rank Rank::FromEnvironment() {
  const auto number = [](const char* name, int otherwise) {
    return Leading(VariableOrEmpty(name), otherwise);
  };
  const bool by_srun = !VariableOrEmpty("SLURM_STEP_TASKS_PER_NODE").empty();
  Rank rank;
  // mpirun comes first: inside an allocation, Slurm's variables are those of its daemons.
  if (number("OMPI_COMM_WORLD_RANK", -1) >= 0) {
    rank = {true,
            number("OMPI_COMM_WORLD_RANK", 0),
            number("OMPI_COMM_WORLD_SIZE", 1),
            number("OMPI_COMM_WORLD_LOCAL_RANK", 0),
            number("OMPI_COMM_WORLD_LOCAL_SIZE", 1),
            VariableOrEmpty("PMIX_NAMESPACE")};
  } else if (number("MPI_LOCALRANKID", -1) >= 0) {
    rank = {true, number("PMI_RANK", 0), number("PMI_SIZE", 1), number("MPI_LOCALRANKID", 0),
            number("MPI_LOCALNRANKS", 1)};
  } else if (const int plain = number("RANK", number("JOB_COMPLETION_INDEX", -1));
             plain >= 0 && number("WORLD_SIZE", 0) > 0 &&
             (!by_srun || number("LOCAL_WORLD_SIZE", 0) > 0)) {
    // torchrun may itself run under srun. Its default id is "none".
    const std::string job = VariableOrEmpty("TORCHELASTIC_RUN_ID");
    rank = {true,
            plain,
            number("WORLD_SIZE", 1),
            number("LOCAL_RANK", 0),
            number("LOCAL_WORLD_SIZE", 1),
            job == "none" ? "" : job};
  } else if (by_srun) {
    rank = {true,
            number("SLURM_PROCID", 0),
            number("SLURM_STEP_NUM_TASKS", 1),
            number("SLURM_LOCALID", 0),
            TasksOnNode(VariableOrEmpty("SLURM_STEP_TASKS_PER_NODE"), number("SLURM_NODEID", 0)),
            VariableOrEmpty("SLURM_JOB_ID") + "." + VariableOrEmpty("SLURM_STEP_ID"),
            true};
  } else if (number("SLURM_PROCID", -1) >= 0) {
    rank = {.launched = true,
            .number = number("SLURM_PROCID", 0)};  // A batch script, which is alone.
  }
  rank.count_on_node = std::max(rank.count_on_node, rank.on_node + 1);
  return rank;
}

std::vector<int> Rank::ChooseDevices(int visible, int installed) const {
  std::vector<int> devices(visible);
  std::iota(devices.begin(), devices.end(), 0);
  if (visible < installed || visible == 0) return devices;
  const int takers = std::min(count_on_node, visible);
  std::erase_if(devices, [&](int device) { return device % takers != on_node % takers; });
  return devices;
}

}  // namespace xla_dev
