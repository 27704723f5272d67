#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "reports/input/find_reports.h"
#include "reports/input/list_inputs.h"
#include "xla_dev/base/units.h"

// The one way from a file to its reports: unpack, decode, find, and check the format.
namespace xla_dev {

inline constexpr int64_t kLargestReport = 256 * kMiB;
inline constexpr int64_t kLargestSettingsFile = kMiB;

// Errors do not name the file.
class ReportFile {
 public:
  // NotFound if the file holds no report and need not. Any other error means that it may hold one.
  static absl::StatusOr<ReportFile> Read(const InputFile& file, int64_t limit);
  // For commands that take one sound report from each file. NotFound if the file may be left out.
  static absl::StatusOr<ReportFile> ReadOne(const InputFile& file);
  // The same for text in memory. Every error is InvalidArgument.
  static absl::StatusOr<ReportFile> ParseOne(std::string text);

  // At least one. They refer to this object's text.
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

// The files that a reader passed over, each with its cause.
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
