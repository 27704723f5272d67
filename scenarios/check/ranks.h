#pragma once

#include <functional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "xla_dev/base/files.h"

// Being one of several processes that mpirun or srun has started.
namespace xla_dev {

struct Rank {
  // From the launcher's variables: Open MPI's, MPICH's or Slurm's.
  static Rank FromEnvironment();

  // The ranks of a node share its devices out, if each sees all of them. One that sees fewer may
  // have been given its own, so it takes them all.
  std::vector<int> ChooseDevices(int visible, int installed) const;

  bool launched = false;
  int number = 0;
  int count = 1;
  int on_node = 0;
  int count_on_node = 1;
  std::string job;
  bool by_srun = false;
};

// Keeps the ranks of one node out of each other's way, by locks on files. For a rank that is alone
// it does nothing. A stop signal ends any wait.
class NodeLock {
 public:
  // Waits until no other rank has one of `devices`, which are names such as UUIDs, and keeps them.
  static absl::StatusOr<NodeLock> Enter(const Rank& rank, std::vector<std::string> devices);

  // Runs `work` while others work too, or with the node's links and memory to itself.
  void Shared(const std::function<void()>& work) const { Hold(false, work); }
  void Exclusive(const std::function<void()>& work) const { Hold(true, work); }

 private:
  void Hold(bool exclusive, const std::function<void()>& work) const;

  std::vector<UniqueFd> devices_;
  UniqueFd queue_;  // Whoever waits to be alone holds this, so that the others cannot starve it.
  UniqueFd node_;
};

}  // namespace xla_dev
