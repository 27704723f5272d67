#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/status.h>

#include "system/text_file.h"

namespace xla_dev {

// Finding reports among whatever else a program printed.

struct FoundReport {
  // The first two are Google Benchmark's, which xla-dev's own reports follow.
  enum class Syntax : uint8_t {
    kJson,
    kCsv,
    kHyperfine,
    kPytestBenchmark,
    kNvbench,
    kAsv,
    kBenchmarkAction
  };

  // Makes an error of `cause`, with the report's position before it.
  absl::Status Error(std::string_view cause) const;

  Syntax syntax = Syntax::kJson;
  std::string_view text;  // JSON's braces and what is between them, or the whole of a CSV file.
  TextPosition origin;
  std::string kind;  // The xla-dev command that wrote the report. Empty for other programs.
  // InvalidArgument if the report was cut short or has a later format. DataLoss for a fragment.
  absl::Status status;
};

// Finds each JSON object that has a "benchmarks" list or another known tool's results, or names its
// kind in "context"."xla_dev". Fragments of reports are found too. Takes linear time.
std::vector<FoundReport> FindJsonReports(std::string_view text, TextPosition origin = {});

// Where the line of Google Benchmark's column names begins.
std::optional<size_t> FindCsvHeader(std::string_view text);
inline constexpr const char* kCsvSeparators = ",;\t|";

// Logs in which a launcher or a container runtime has marked each line.

// Whether a log's tag stands inside `report`.
bool HasLogTags(std::string_view report);

// Returns each program's output in turn, without tags, and rejoins lines that the log cut. Knows
// the JSON lines of Docker and of log collectors, containerd's files, time stamps, and the tags of
// srun, mpirun, torchrun, pdsh, kubectl, Docker Compose and syslog.
std::string UntagLog(std::string_view log);

}  // namespace xla_dev
