#pragma once

#include <map>
#include <string>
#include <vector>

namespace fake_cuda {

// Values by their paths, such as "ecc_mode/current_ecc". The text form's names are put in the XML's
// spelling, so "ECC Mode" and "Current" give "ecc_mode/current".
using Entries = std::multimap<std::string, std::string>;

struct CaptureFile {
  static CaptureFile Read(const std::string& path);

  Entries machine;
  std::vector<Entries> gpus;
  // The recordings of NVML in an archive; empty if it has none.
  std::string idle_answers;
  std::string loaded_answers;
};

}  // namespace fake_cuda
