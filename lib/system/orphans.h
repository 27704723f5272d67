#pragma once

#include <sys/types.h>

#include <vector>

namespace xla_dev {

// Finds what a child left running, even in a session of its own: the kernel hands such processes
// to this one.
class Orphans {
 public:
  // The children that this process has now are spared. A shell's `exec` leaves it those of its own.
  Orphans();

  // Ends every other child, so call it while no Subprocess runs.
  void KillAll() const;

 private:
  std::vector<pid_t> spared_;
};

}  // namespace xla_dev
