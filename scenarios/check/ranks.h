#pragma once

#include <string>
#include <vector>

// Being one of several processes that mpirun or srun has started.
namespace xla_dev::check {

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

}  // namespace xla_dev::check
