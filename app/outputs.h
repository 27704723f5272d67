#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "app/commands.h"
#include "reports/report.h"

namespace xla_dev {

// Where a report goes.
class Outputs {
 public:
  // Checks that each file can be written.
  static absl::StatusOr<Outputs> Choose(const BenchCommand& command);

  // Whether the report has standard output to itself.
  bool takes_standard_output() const;

  // Tries every output, and keeps the report in the temporary folder if a file fails. `tables` are
  // what the terminal showed. Returns what to tell the user.
  struct Written {
    std::vector<std::string> paths;
    std::vector<absl::Status> errors;
  };
  Written Write(const Report& report, const std::string& tables) const;

 private:
  enum class Format : uint8_t { kJson, kCsv, kConsole };
  struct Output {
    std::string path;  // "-" is standard output.
    Format format;
  };

  static absl::StatusOr<Format> ParseFormat(const std::string& name);
  absl::Status AddByExtension(const std::string& path);

  std::vector<Output> outputs_;
  bool time_stamped_ = false;
};

}  // namespace xla_dev
