#include "reports/input/report_file.h"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <set>

#include "reports/input/find_reports.h"
#include "reports/input/json_visitor.h"
#include "reports/model/context.h"
#include "system/text_file.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"

namespace xla_dev {
namespace {

namespace fs = std::filesystem;

fs::path WithoutGzip(fs::path path) {
  return Lowercase(path.extension().string()) == ".gz" ? path.replace_extension() : path;
}

std::string ExtensionOf(const fs::path& path) {
  return Lowercase(WithoutGzip(path).extension().string());
}

struct Lister {
  // False if it was seen before, by this name or another.
  bool IsNew(const fs::path& path) {
    struct stat facts{};
    return stat(path.c_str(), &facts) != 0 || seen.emplace(facts.st_dev, facts.st_ino).second;
  }

  absl::Status AddFolder(const fs::path& folder) {
    std::vector<fs::directory_entry> entries;
    std::error_code error;
    for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
         entry.increment(error)) {
      if (++entry_count > limit) {
        return InvalidArgument("with {}, there are more than the limit, {} files",
                               Quote(folder.string()), limit);
      }
      if (!entry->path().filename().string().starts_with('.')) entries.push_back(*entry);
    }
    if (error)
      return InvalidArgument("cannot read {}: {}", Quote(folder.string()), error.message());
    std::ranges::sort(entries);
    for (const fs::directory_entry& entry : entries) {
      if (!IsNew(entry)) continue;
      if (entry.is_directory(error)) {
        XLA_DEV_RETURN_IF_ERROR(AddFolder(entry));
      } else {
        const bool expected = std::ranges::count(extensions, ExtensionOf(entry)) > 0;
        files.push_back({entry.path(), /*named=*/false, expected});
      }
    }
    return absl::OkStatus();
  }

  const std::vector<std::string>& extensions;
  const size_t limit;
  size_t entry_count = 0;
  std::set<std::pair<dev_t, ino_t>> seen;
  std::vector<InputFile> files;
};

constexpr size_t kStartBytes = 512;

// What the first bytes rule out.
absl::Status CheckStart(std::string_view start) {
  using namespace std::string_view_literals;
  constexpr size_t kTarMark = 257;
  constexpr std::array kPackedMarks = {"\xfd\x37zXZ"sv, "\x28\xb5\x2f\xfd"sv, "BZh"sv,
                                       "7z\xbc\xaf"sv, "\x04\x22\x4d\x18"sv};
  if (start.starts_with("PK\3\4")) {
    return Unimplemented("it is a zip file or a workbook; unpack it, or save it as CSV");
  }
  if (start.substr(std::min(kTarMark, start.size())).starts_with("ustar") ||
      std::ranges::any_of(kPackedMarks,
                          [&](std::string_view mark) { return start.starts_with(mark); })) {
    return Unimplemented("it is an archive, or compressed by other than gzip; unpack it");
  }
  return absl::OkStatus();
}

bool IsBinary(std::string_view start) {
  const bool is_utf16 = start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff");
  // A log that was emptied while it was written to begins with zeros, and goes on as text.
  return !is_utf16 && !start.starts_with('\0') && start.find('\0') != std::string_view::npos;
}

absl::Status WhyNoReport(std::string_view text) {
  if (Trim(text).empty()) return NotFound("it is empty");
  if (Trim(text).find_first_of("{[") == 0) {
    const absl::Status syntax = SyntaxChecker(text).Visit();
    if (!syntax.ok()) return NotFound("{}", Message(syntax));
    return NotFound(
        "line 1, column 1: this JSON has no \"benchmarks\" list, and is not a report of xla-dev, "
        "hyperfine, asv or github-action-benchmark");
  }
  return NotFound(
      "line 1, column 1: {}",
      text.find(" Iterations") != std::string_view::npos
          ? "it is Google Benchmark's console table, whose figures are rounded; run with "
            "--benchmark_out=FILE.json"
          : "it holds no report: neither JSON nor CSV with the columns name and real_time");
}

absl::Status AsInvalid(const absl::Status& status) {
  return InvalidArgument("{}", Message(status));
}

}  // namespace

absl::StatusOr<std::vector<InputFile>> ListInputs(const std::vector<std::string>& paths,
                                                  const std::vector<std::string>& extensions,
                                                  size_t limit) {
  Lister lister{extensions, limit};
  for (const std::string& path : paths) {
    std::error_code error;
    const fs::file_status status = fs::status(path, error);
    if (error) return InvalidArgument("cannot read {}: {}", Quote(path), error.message());
    if (!fs::is_directory(status)) {
      lister.files.push_back({path});
    } else if (lister.IsNew(path)) {
      XLA_DEV_RETURN_IF_ERROR(lister.AddFolder(path));
    }
  }
  return std::move(lister.files);
}

void DropCompanions(std::vector<InputFile>& files) {
  const auto stem = [](const InputFile& file) {
    return WithoutGzip(file.path).replace_extension();
  };
  std::set<fs::path> json_stems;
  std::set<fs::path> of_asv;
  for (const InputFile& file : files) {
    const fs::path path = file.path;
    if (ExtensionOf(path) == ".json") json_stems.insert(stem(file));
    constexpr int64_t kLargestDescription = 4096;
    if (path.filename() == "machine.json" &&
        ReadText(path, kLargestDescription).value_or("").find("\"machine\"") != std::string::npos)
      of_asv.insert({path, path.parent_path().parent_path() / "benchmarks.json"});
  }
  std::erase_if(files, [&](const InputFile& file) {
    const bool is_twin = ExtensionOf(file.path) == ".csv" && json_stems.contains(stem(file));
    return !file.named && (is_twin || of_asv.contains(file.path));
  });
}

ReportFile::ReportFile(std::string text, TextPosition origin)
    : text_(std::make_unique<std::string>(std::move(text))),
      reports_(FindJsonReports(*text_, origin)) {}

size_t ReportFile::CountSound() const {
  return std::ranges::count_if(reports_, [](const FoundReport& report) {
    return report.status.ok() && !HasLogTags(report.text);
  });
}

absl::StatusOr<ReportFile> ReportFile::Parse(std::string text) {
  ReportFile file(std::move(text), {});
  if (file.reports_.empty()) {
    if (!FindCsvHeader(*file.text_)) return WhyNoReport(*file.text_);
    file.reports_.push_back({FoundReport::Syntax::kCsv, *file.text_});
    return file;
  }
  // Tags come in layers: mpirun's, inside a container's log, inside a CI job's.
  constexpr int kMostLayers = 3;
  std::string log;
  for (int layer = 0; layer < kMostLayers && file.CountSound() < file.reports_.size(); ++layer) {
    const std::string_view tagged = layer == 0 ? *file.text_ : log;
    std::string untagged = UntagLog(tagged);
    if (Trim(untagged) == Trim(tagged)) break;
    log = std::move(untagged);
    ReportFile plainer(log, {.in_untagged_log = true});
    if (plainer.CountSound() > file.CountSound()) file = std::move(plainer);
  }
  return file;
}

absl::StatusOr<ReportFile> ReportFile::Read(const InputFile& file, int64_t limit) {
  const auto no_report = [&](const absl::Status& cause) {
    return file.must_hold_report ? AsInvalid(cause) : cause;
  };
  std::error_code error;
  if (std::filesystem::is_regular_file(file.path, error)) {
    XLA_DEV_ASSIGN_OR_RETURN(const std::string start, ReadStart(file.path, kStartBytes));
    XLA_DEV_RETURN_IF_ERROR(CheckStart(start));
    if (!file.must_hold_report && IsBinary(start)) return NotFound("it is not text");
  } else if (error) {
    return Unavailable("{}", error.message());  // A link that leads nowhere, for one.
  } else if (!file.named) {
    return no_report(NotFound("it is not a regular file"));  // A pipe could block for ever.
  }
  XLA_DEV_ASSIGN_OR_RETURN(std::string text, ReadText(file.path, limit));
  if (text.substr(0, 100).find("\"traceEvents\"") != std::string::npos) {
    const absl::Status trace = NotFound("it is a trace, which Perfetto opens");
    return file.named ? AsInvalid(trace) : trace;
  }
  if (!file.named && (text.starts_with("report,date,") || text.starts_with("name,status,commit,")))
    return NotFound("it is a table that xla-dev made of several reports");
  absl::StatusOr<ReportFile> parsed = Parse(std::move(text));
  if (!parsed.ok()) return no_report(parsed.status());
  return parsed;
}

absl::Status ReportFile::CheckHoldsOne() const {
  XLA_DEV_RETURN_IF_ERROR(first().status);
  if (reports_.size() == 1) return absl::OkStatus();
  return reports_[1].Error(first().kind == kCheckKind
                               ? "a second report begins; xla-dev fleet reads such logs"
                               : "a second report begins; keep each run in a file of its own");
}

absl::StatusOr<ReportFile> ReportFile::ReadOne(const InputFile& file) {
  absl::StatusOr<ReportFile> read = Read(file, kLargestReport);
  absl::Status status = read.ok() ? read->CheckHoldsOne() : read.status();
  if (status.ok()) return read;
  if (file.must_hold_report || absl::IsInvalidArgument(status)) return status;
  return NotFound("{}", Message(status));
}

absl::StatusOr<ReportFile> ReportFile::ParseOne(std::string text) {
  absl::StatusOr<ReportFile> parsed = Parse(RepairUtf8(std::move(text)));
  const absl::Status status = parsed.ok() ? parsed->CheckHoldsOne() : parsed.status();
  if (!status.ok()) return AsInvalid(status);
  return parsed;
}

void LeftOutFiles::Add(const std::string& path, const std::string& cause) {
  causes_.push_back(fmt::format("{}: {}", Quote(path), cause));
}

absl::StatusOr<bool> LeftOutFiles::WasRead(const std::string& path, const absl::Status& read) {
  if (read.ok()) return true;
  if (!absl::IsNotFound(read)) return Annotate(read, Quote(path));
  Add(path, Message(read));
  return false;
}

absl::Status LeftOutFiles::NothingRemains(const std::string& message) const {
  return InvalidArgument("{}{}", message, causes_.empty() ? "" : ". " + causes_.front());
}

void LeftOutFiles::AddWarning(std::vector<std::string>& warnings) const {
  if (causes_.empty()) return;
  constexpr size_t kMostNamed = 5;
  const size_t named = std::min(causes_.size(), kMostNamed);
  warnings.push_back(fmt::format(
      "Left out {}{}.", Join(std::span(causes_).first(named), "; "),
      named < causes_.size() ? fmt::format("; and {} more", causes_.size() - named) : ""));
}

}  // namespace xla_dev
