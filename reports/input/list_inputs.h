#pragma once

#include <string>
#include <vector>

#include <absl/status/statusor.h>

namespace xla_dev {

struct InputFile {
  std::string path;
  bool named = true;  // On the command line, and not found in a folder.
  // Any file may hold a report. If one of these holds none, that is an error.
  bool must_hold_report = true;
};

// Each path that is no folder, and the files in and below each folder, by name. Links are followed,
// hidden entries are left out, and a folder or a file in one is listed once. A file must hold a
// report if its name ends in one of the lower-case `extensions`, with or without ".gz" after it.
absl::StatusOr<std::vector<InputFile>> ListInputs(const std::vector<std::string>& paths,
                                                  const std::vector<std::string>& extensions,
                                                  size_t limit);

// Drops what stands beside runs and is none: the CSV of `bench --out a.json --out a.csv`, which is
// one run twice, and the files in which asv describes its machines and its benchmarks.
void DropCompanions(std::vector<InputFile>& files);

}  // namespace xla_dev
