#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

namespace xla_dev {

enum class Format : uint8_t {
  kJson,
  kJsonLine,
  kCsv,
  kConsole,
  kMarkdown,
  kJunit,
  kPrometheus,
  kHostList,
  kLimits
};

// Where a report goes.
class Outputs {
 public:
  // `kind` is the command, which can write `formats`.
  Outputs(std::string kind, std::vector<Format> formats)
      : kind_(std::move(kind)), formats_(std::move(formats)) {}

  // "-" is standard output.
  void Add(std::string path, Format format) { outputs_.push_back({std::move(path), format}); }
  absl::Status AddByExtension(const std::vector<std::string>& paths);

  // Without any other output, a time-stamped JSON file goes to the current folder.
  void DefaultToFile() { time_stamped_ = outputs_.empty(); }

  // Finds out now, before any work, whether each file can be written and is none of `inputs`.
  absl::Status Check(const std::vector<std::string>& inputs = {}) const;

  // Whether the report has standard output to itself.
  bool takes_standard_output() const;

  // Tries every output, and keeps the report in the temporary folder if all files fail. `date` is
  // the report's. Prints the errors, and returns whether there was none.
  struct Written {
    std::string summary;  // "Wrote a.json\n", or empty.
    bool ok = true;
  };
  Written Write(const std::string& date, absl::FunctionRef<std::string(Format)> render) const;

 private:
  struct Output {
    std::string path;
    Format format;
  };

  std::string TimeStampedPath(const std::string& folder, const std::string& date) const;

  std::string kind_;
  std::vector<Format> formats_;
  std::vector<Output> outputs_;
  bool time_stamped_ = false;
};

}  // namespace xla_dev
