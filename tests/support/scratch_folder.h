#pragma once

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <string>

#include "xla_dev/base/clock.h"

namespace xla_dev {

// A temporary folder that removes itself.
class ScratchFolder {
 public:
  ScratchFolder() { std::filesystem::create_directories(root_); }
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(root_, ignored);
  }

  std::string path(const std::string& name = "") const { return root_ / name; }

  void Write(const std::string& name, const std::string& text) const {
    std::filesystem::create_directories((root_ / name).parent_path());
    std::ofstream(root_ / name) << text;
  }

 private:
  const std::filesystem::path root_ =
      std::filesystem::temp_directory_path() /
      ("xla-dev-test-" + std::to_string(getpid()) + "-" + std::to_string(Now()));
};

}  // namespace xla_dev
