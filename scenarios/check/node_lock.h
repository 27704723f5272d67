#pragma once

#include <functional>

#include "scenarios/cluster/ranks.h"
#include "xla_dev/base/files.h"

namespace xla_dev::check {

// Keeps the ranks of one node out of each other's way, by locks on files. A rank that is alone
// takes no lock. A stop signal ends any wait.
class NodeLock {
 public:
  // Waits until no other rank has one of `devices`, which are names such as UUIDs, and keeps them.
  static absl::StatusOr<NodeLock> Enter(const Rank& rank, std::vector<std::string> devices);

  // Shared runs `work` while other ranks work too. Exclusive gives it the node's links and memory.
  void Shared(const std::function<void()>& work) const { Hold(false, work); }
  void Exclusive(const std::function<void()>& work) const { Hold(true, work); }

 private:
  void Hold(bool exclusive, const std::function<void()>& work) const;

  std::vector<UniqueFd> devices_;
  // A rank holds this lock while it waits for `node_`, so that shared users cannot starve it.
  UniqueFd queue_;
  UniqueFd node_;
};

}  // namespace xla_dev::check
