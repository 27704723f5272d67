#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

namespace xla_dev {

enum class Format : uint8_t {
  // Views, which every kind of report has.
  kCsv,
  kHtml,
  kMarkdown,
  kJunit,
  kPrometheus,

  kJson,
  kJsonLine,
  kConsole,
  kTrace,
  kHostList,
  kLimits
};

inline bool IsView(Format format) { return format < Format::kJson; }

// Where a report goes.
class Outputs {
 public:
  // `kind` begins the name of a time-stamped file.
  explicit Outputs(std::string kind) : kind_(std::move(kind)) {}

  // "-" is standard output.
  void Add(std::string path, Format format) { outputs_.push_back({std::move(path), format}); }
  absl::Status AddByExtension(const std::vector<std::string>& paths);

  // Without any other output, a time-stamped JSON file goes to the current folder.
  void DefaultToFile() { time_stamped_ = outputs_.empty(); }

  // Finds out now, before any work, whether each file can be written and is none of `inputs`.
  absl::Status Check(const std::vector<std::string>& inputs = {}) const;

  // Whether the report has standard output to itself.
  bool takes_standard_output() const;

  bool Has(Format format) const;

  struct Written {
    std::string summary;  // "Wrote a.json\n", or empty.
    bool ok = true;
    bool holds_figures = false;  // A file was written that is no mere trace.
  };
  using Renderer = absl::FunctionRef<std::string(Format)>;

  // Tries every output, and prints the errors.
  Written WriteOnly(Renderer render) const { return WriteEach(outputs_, render); }

  // Also writes the time-stamped file, and keeps the JSON in the temporary folder if a failure
  // would otherwise lose it. `date` is the report's.
  Written Write(const std::string& date, Renderer render) const;

 private:
  struct Output {
    std::string path;
    Format format;
  };

  static Written WriteEach(const std::vector<Output>& outputs, Renderer render);
  std::string TimeStampedPath(const std::string& folder, const std::string& date) const;

  std::string kind_;

  std::vector<Output> outputs_;
  bool time_stamped_ = false;
};

}  // namespace xla_dev
