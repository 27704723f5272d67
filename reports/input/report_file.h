#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "reports/input/find_reports.h"
#include "xla_dev/base/units.h"

// From the paths on a command line to the reports in their files. Reading a file unpacks it,
// decodes it, finds its reports and checks their format.
namespace xla_dev {

struct InputFile {
  std::string path;
  bool named = true;  // True if named on the command line, false if found in a folder.
  // If true, it is an error for the file to hold no report.
  bool must_hold_report = true;
};

// Lists each path that is a file, and the files in and below each folder, sorted by name. Links are
// followed, hidden entries are skipped, and nothing in a folder is listed twice. A file must hold a
// report if its name ends in one of the lower-case `extensions`, with or without ".gz".
absl::StatusOr<std::vector<InputFile>> ListInputs(const std::vector<std::string>& paths,
                                                  const std::vector<std::string>& extensions,
                                                  size_t limit);

// Drops files that lie beside runs but are not runs themselves: the CSV of `bench --out a.json
// --out a.csv`, which repeats the JSON, and asv's descriptions of its machines and benchmarks.
void DropCompanions(std::vector<InputFile>& files);

inline constexpr int64_t kLargestReport = 256 * kMiB;
inline constexpr int64_t kLargestSettingsFile = kMiB;

// The text of one file, and the reports found in it. Errors do not name the file.
class ReportFile {
 public:
  // NotFound if the file holds no report and may be ignored. After any other error it may hold one.
  static absl::StatusOr<ReportFile> Read(const InputFile& file, int64_t limit);
  // For commands that take one sound report from each file. NotFound if the file may be left out.
  static absl::StatusOr<ReportFile> ReadOne(const InputFile& file);
  // As ReadOne, for text in memory. Every error is InvalidArgument.
  static absl::StatusOr<ReportFile> ParseOne(std::string text);

  // There is at least one report. The reports point into this object's text.
  const std::vector<FoundReport>& reports() const { return reports_; }
  const FoundReport& first() const { return reports_.front(); }

 private:
  ReportFile(std::string text, TextPosition origin);
  // NotFound if there is no report.
  static absl::StatusOr<ReportFile> Parse(std::string text);
  size_t CountSound() const;
  absl::Status CheckHoldsOne() const;

  std::unique_ptr<const std::string> text_;
  std::vector<FoundReport> reports_;
};

// The files that a reader ignored, each with the reason.
class LeftOutFiles {
 public:
  void Add(const std::string& path, const std::string& cause);
  // Whether the file was read. NotFound leaves it out, and any other error gets the file's name.
  absl::StatusOr<bool> WasRead(const std::string& path, const absl::Status& read);

  // The error for when no file remains: `message`, and why the first was left out.
  absl::Status NothingRemains(const std::string& message) const;
  void AddWarning(std::vector<std::string>& warnings) const;

 private:
  std::vector<std::string> causes_;
};

}  // namespace xla_dev
