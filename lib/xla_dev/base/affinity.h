#pragma once

#include <string_view>
#include <vector>

namespace xla_dev {

// The CPUs that the calling thread may run on, ascending.
std::vector<int> AllowedCpus();

// Reads the kernel's notation, such as "0-3,8". Empty if it is malformed.
std::vector<int> ParseCpuList(std::string_view text);

// While it lives, keeps the calling thread on those of `cpus` that the thread is allowed. If there
// are none, it changes nothing.
class ScopedAffinity {
 public:
  explicit ScopedAffinity(const std::vector<int>& cpus);
  ScopedAffinity(const ScopedAffinity&) = delete;
  ScopedAffinity& operator=(const ScopedAffinity&) = delete;
  ~ScopedAffinity();

  bool applied() const { return applied_; }

 private:
  std::vector<int> before_;
  bool applied_ = false;
};

}  // namespace xla_dev
