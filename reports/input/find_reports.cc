#include "reports/input/find_reports.h"

#include <algorithm>
#include <charconv>
#include <deque>

#include <absl/strings/ascii.h>
#include <re2/re2.h>

#include "reports/input/csv_cells.h"
#include "reports/model/context.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"

namespace xla_dev {
namespace {

// An object, and what its keys have shown so far.
struct JsonObject {
  enum class Role : uint8_t { kOther, kContext, kXlaDev };

  bool is_report() const { return has_benchmarks || !kind.empty(); }

  size_t start = 0;
  size_t end = 0;  // 0 unless it was closed.
  Role role = Role::kOther;
  bool has_context = false;
  bool has_benchmarks = false;
  bool has_results = false;
  bool has_entries = false;
  int keys_of_asv = 0;
  std::string_view kind;
  int64_t format = 0;
  FoundReport::Syntax syntax = FoundReport::Syntax::kJson;
};

// Follows braces and strings only, so that it also gets through text that is not JSON.
class ObjectScanner {
 public:
  explicit ObjectScanner(std::string_view text) : text_(text) {}

  // The reports, and the objects that began like one and were never closed, in their order.
  std::vector<JsonObject> Scan() {
    while (at_ < text_.size()) {
      if (open_.empty()) at_ = std::min(text_.find('{', at_), text_.size() - 1);
      const char letter = text_[at_++];
      if (letter == '{') Open(JsonObject::Role::kOther);
      if (letter == '}' && !open_.empty()) Close();
      if (letter == '"' && !open_.empty()) ReadString();
    }
    AbandonAllBut(0);
    return std::move(found_);
  }

 private:
  void Open(JsonObject::Role role) {
    constexpr size_t kMostOpen = 128;
    AbandonAllBut(kMostOpen);
    open_.push_back({.start = at_ - 1, .role = role});
  }

  void Close() {
    open_.back().end = at_;
    if (open_.back().is_report()) {
      AbandonAllBut(1);
      found_.push_back(open_.back());
    }
    open_.pop_back();
  }

  // Gives up on the outermost objects.
  void AbandonAllBut(size_t count) {
    for (; open_.size() > count; open_.pop_front()) {
      if (open_.front().has_context || open_.front().is_report()) found_.push_back(open_.front());
    }
  }

  // A string ends with its line at the latest, so a stray quote does no harm beyond it.
  void ReadString() {
    const size_t start = at_;
    for (; at_ < text_.size() && text_[at_] != '"' && text_[at_] != '\n'; ++at_) {
      if (text_[at_] == '\\' && at_ + 1 < text_.size() && text_[at_ + 1] != '\n') ++at_;
    }
    const std::string_view string = text_.substr(start, at_ - start);
    if (string.ends_with('{') && From(at_).starts_with("\"context\"")) {
      --at_;  // A report was cut inside this string, and the next one begins.
      return;
    }
    ++at_;
    if (const std::string_view rest = From(at_); rest.starts_with(':')) {
      at_ = text_.size() - rest.size() + 1;
      ReadValueOf(string);
    }
  }

  void ReadValueOf(std::string_view key) {
    using enum JsonObject::Role;
    JsonObject& object = open_.back();
    const std::string_view value = From(at_);
    const size_t inside = text_.size() - value.size() + 1;
    if (value.starts_with('{') &&
        (key == "context" || (key == "xla_dev" && object.role == kContext))) {
      object.has_context = object.has_context || key == "context";
      at_ = inside;
      Open(key == "context" ? kContext : kXlaDev);
    } else if (key == "benchmarks" && value.starts_with('[')) {
      // A line of a log may list names under this key. A program's words may precede the first row.
      const std::string_view first = From(inside);
      object.has_benchmarks = first.starts_with('{') || first.starts_with(']') ||
                              (object.has_context && !first.starts_with('"'));
    } else if (key == "results" && value.starts_with('[')) {
      object.has_results = true;
    } else if (key == "command" && open_.size() >= 2 && open_[open_.size() - 2].has_results) {
      open_[open_.size() - 2].has_benchmarks = true;
      open_[open_.size() - 2].syntax = FoundReport::Syntax::kHyperfine;
    } else if (key == "commit_hash" || key == "env_name" ||
               (key == "results" && value.starts_with('{'))) {
      if (++object.keys_of_asv < 3) return;
      object.has_benchmarks = true;
      object.syntax = FoundReport::Syntax::kAsv;
    } else if (key == "entries" && value.starts_with('{')) {
      object.has_entries = true;
    } else if (key == "benches" && open_.size() >= 3 && open_[open_.size() - 3].has_entries) {
      open_[open_.size() - 3].has_benchmarks = true;
      open_[open_.size() - 3].syntax = FoundReport::Syntax::kBenchmarkAction;
    } else if (key == "machine_info" && value.starts_with('{')) {
      object.syntax = FoundReport::Syntax::kPytestBenchmark;
    } else if (key == "states" && value.starts_with('[') && open_.size() >= 2) {
      open_[open_.size() - 2].syntax = FoundReport::Syntax::kNvbench;
    } else if (object.role == kXlaDev && open_.size() >= 3) {
      JsonObject& report = open_[open_.size() - 3];
      constexpr size_t kLongestKind = 64;
      const std::string_view word = text_.substr(std::min(inside, text_.size()), kLongestKind);
      if (key == "kind" && value.starts_with('"')) report.kind = word.substr(0, word.find('"'));
      if (key == "format")
        std::from_chars(value.data(), value.data() + value.size(), report.format);
    }
  }

  // The text from `at` on, without leading white space.
  std::string_view From(size_t at) const {
    while (at < text_.size() && absl::ascii_isspace(text_[at])) ++at;
    return text_.substr(std::min(at, text_.size()));
  }

  const std::string_view text_;
  size_t at_ = 0;
  std::deque<JsonObject> open_;
  std::vector<JsonObject> found_;
};

// Finds a key that only a report has, even if it is escaped inside a JSON string.
std::optional<size_t> FindPieceOfReport(std::string_view text) {
  static const RE2 keys(
      R"re(("(?:xla_dev\\*"\s*:\s*\{|not_tested\\*"\s*:\s*\[|real_time\\*"\s*:\s*\d|)re"
      R"re(status\\*"\s*:\s*\\*"(?:pass|warn|skip|fail)\\*",\s*\\*"(?:fails|message|applies|value)\b)))re");
  re2::StringPiece found;
  if (!RE2::PartialMatch({text.data(), text.size()}, keys, &found)) return std::nullopt;
  return found.data() - text.data();
}

absl::Status CheckFormat(int64_t format) {
  if (format == kReportFormat) return absl::OkStatus();
  if (format < 1)
    return InvalidArgument("the report is damaged: its format is not a number from 1");
  return InvalidArgument(
      "it has report format {}, and this xla-dev reads format {}; use a later one", format,
      kReportFormat);
}

}  // namespace

absl::Status FoundReport::Error(std::string_view cause) const {
  return InvalidArgument("{}: {}", origin.ToString(), cause);
}

std::vector<FoundReport> FindJsonReports(std::string_view text, TextPosition origin) {
  std::vector<JsonObject> objects = ObjectScanner(text).Scan();
  objects.push_back({.start = text.size()});
  std::vector<FoundReport> reports;
  size_t done = 0;
  for (size_t i = 0;; ++i) {
    const JsonObject& object = objects[i];
    const std::string_view between = text.substr(done, object.start - done);
    if (const std::optional<size_t> at = FindPieceOfReport(between)) {
      const TextPosition position = origin.After(between.substr(0, *at));
      reports.push_back(
          {.origin = position,
           .status = DataLoss("{}: this is a piece of a report, and its beginning is lost",
                              position.ToString())});
    }
    if (i + 1 == objects.size()) return reports;

    done = object.end != 0 ? object.end : objects[i + 1].start;
    FoundReport& report =
        reports.emplace_back(FoundReport{.syntax = object.syntax,
                                         .text = text.substr(object.start, done - object.start),
                                         .origin = origin.After(between),
                                         .kind = std::string(object.kind)});
    origin = report.origin.After(report.text);
    if (object.end == 0) {
      report.status = InvalidArgument("{}: it ends in the middle of the JSON, so it was cut short",
                                      report.origin.After(Trim(report.text)).ToString());
    } else if (!report.kind.empty()) {
      report.status = CheckFormat(object.format);
    }
  }
}

std::optional<size_t> FindCsvHeader(std::string_view text) {
  for (size_t start = 0; start < text.size();) {
    const size_t end = std::min(text.find_first_of("\r\n", start), text.size());
    const std::string line = Lowercase(text.substr(start, end - start));
    const auto has = [&](const char* word) { return line.find(word) != std::string::npos; };
    const size_t separator = line.find_first_of(kCsvSeparators);
    if (has("name") && has("real_time") && separator != std::string::npos) {
      CsvRecord record;
      const bool read = CsvReader(line, 0, line[separator]).Next(record).ok();
      if (read && std::ranges::count(record.cells, "name") > 0 &&
          std::ranges::count(record.cells, "real_time") > 0)
        return start;
    }
    start = end + 1;
  }
  return std::nullopt;
}

}  // namespace xla_dev
