#pragma once

#include <string>
#include <vector>

// This process's place among those that a launcher has started.
namespace xla_dev {

struct Rank {
  // Reads the launcher's variables: Open MPI's, MPICH's, torchrun's, Slurm's or an Indexed Job's.
  static Rank FromEnvironment();

  // The ranks of a node share its devices out, if each sees all of them. A rank that sees fewer may
  // have been given its own, so it takes all that it sees.
  std::vector<int> ChooseDevices(int visible, int installed) const;

  bool launched = false;
  int number = 0;
  int count = 1;
  int on_node = 0;
  int count_on_node = 1;
  std::string job;
  bool by_srun = false;
};

}  // namespace xla_dev
