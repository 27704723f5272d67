#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include "app/cli/command.h"
#include "reports/report/reports.h"

namespace xla_dev {

enum class Format : uint8_t {
  // Every kind of report has these formats.
  kCsv,
  kHtml,
  kMarkdown,
  kJunit,
  kPrometheus,
  kJson,

  // Only single commands have these formats.
  kJsonLine,
  kConsole,
  kTrace,
  kOneLine,
  kHostList,
  kLimits,
  kArray
};

inline bool IsOfEveryReport(Format format) { return format <= Format::kJson; }

// True for "-", and for a path that leads to the same place, such as /dev/stdout.
bool IsStandardOutput(const std::string& path);

// "20261225T120000Z", for a file's name. `date` is a report's.
std::string TimeStamp(const std::string& date);

// "`stem`.json", numbered if that is taken.
std::string UnusedPath(const std::string& stem);

struct Output {
  std::string path;
  Format format;
};

// Where a command's results go. Every command has its outputs checked here.
class Outputs {
 public:
  // `kind` begins the name of a time-stamped file.
  explicit Outputs(std::string kind) : kind_(std::move(kind)) {}

  void Add(const std::string& path, Format format) {
    outputs_.push_back({IsStandardOutput(path) ? "-" : path, format});
  }
  absl::Status AddByExtension(const std::vector<std::string>& paths);

  // Without any other output, a time-stamped JSON file goes to the current folder.
  void DefaultToFile() { time_stamped_ = outputs_.empty(); }

  // Unless an output is JSON, which alone holds every sample, a time-stamped file goes to `folder`.
  void AlwaysKeepJson(std::string folder) {
    time_stamped_ = !Has(Format::kJson);
    default_folder_ = std::move(folder);
  }

  // Finds out now, before any work, whether each file can be written and is neither one of `inputs`
  // nor another output.
  absl::Status Check(const std::vector<std::string>& inputs = {}) const;

  // The outputs for an empty report, which must not take the place of an earlier report.
  Outputs WithoutExistingFiles() const;

  // Whether the report has standard output to itself.
  bool takes_standard_output() const;

  bool Has(Format format) const;

  struct Written {
    std::string summary;  // "Wrote a.json\n", or empty.
    bool ok = true;
    bool holds_figures = false;  // Some file other than a trace was written.
  };
  using Renderer = absl::FunctionRef<std::string(const Output&)>;

  // Tries every output, and prints the errors.
  Written WriteOnly(Renderer render) const { return WriteEach(outputs_, render); }

  // Also writes the time-stamped file, and keeps the JSON in the temporary folder if a failure
  // would otherwise lose it. `date` is the report's.
  Written Write(const std::string& date, Renderer render) const;

 private:
  static Written WriteEach(const std::vector<Output>& outputs, Renderer render);
  std::string TimeStampedPath(const std::string& folder, const std::string& date) const;

  std::string kind_;

  std::vector<Output> outputs_;
  bool time_stamped_ = false;
  std::string default_folder_;
};

// `more` ends the flag's help.
Flag OutFlag(std::vector<std::string>& outs, const std::string& more = "");
inline constexpr const char* kTimeStampedByDefault =
    " (default: a time-stamped file in this folder)";

// Renders in a format that every report has, or as text. JSON and .prom hold only one report.
std::string Render(std::span<const AnyReport> reports, const Output& output,
                   Together together = Together::kOverlaid);

// Prints a verdict, adds it to the summary of a GitHub Actions step, writes the outputs, and gives
// the exit status. `render_own` is asked for the formats that only this command has.
int Publish(const AnyReport& report, const Outputs& outputs,
            const std::function<std::string(Format)>& render_own = nullptr);

}  // namespace xla_dev
