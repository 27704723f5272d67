#include "reports/compare/json_run.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <span>

#include <absl/strings/ascii.h>

#include "base/input_file.h"
#include "base/text.h"
#include "reports/compare/row_folder.h"
#include "reports/json.h"
#include "reports/report_visitor.h"

namespace xla_dev {
namespace {

// Passes over the string that starts at `at`, and mends what old versions left unescaped in it:
// tabs, and the backslashes of Windows paths.
size_t MendString(std::span<char> text, size_t at) {
  const auto is_hex = [&](size_t i) { return i < text.size() && absl::ascii_isxdigit(text[i]); };
  for (++at; at < text.size() && text[at] != '"'; ++at) {
    if (text[at] == '\t') text[at] = ' ';
    if (text[at] != '\\' || at + 1 == text.size()) continue;
    const char next = text[at + 1];
    const bool escapes = next == 'u'
                             ? is_hex(at + 2) && is_hex(at + 3) && is_hex(at + 4) && is_hex(at + 5)
                             : std::string_view("\"\\/bfnrt").find(next) != std::string_view::npos;
    if (escapes) {
      ++at;
    } else {
      text[at] = '/';
    }
  }
  return at + 1;
}

// NaN, -inf, Infinity, -nan(ind), 1.#INF and their like.
bool IsNotFinite(std::string_view word) {
  if (word.find_first_of("Nn#") == std::string_view::npos) return false;
  const std::string lower = Lowercase(word.substr(word.starts_with('-') ? 1 : 0));
  return lower == "inf" || lower == "infinity" || lower == "nan" || lower.starts_with("nan(") ||
         lower.starts_with("1.#");
}

// Makes JSON of what Google Benchmark writes, and moves no byte. What is not finite becomes "".
void Mend(std::span<char> text) {
  const auto in_word = [](char c) {
    return absl::ascii_isalnum(c) || c == '.' || c == '-' || c == '+' || c == '#' || c == '(' ||
           c == ')';
  };
  for (size_t at = 0; at < text.size();) {
    if (text[at] == '"') {
      at = MendString(text, at);
    } else if (in_word(text[at])) {
      const std::span<char> rest = text.subspan(at);
      const std::span<char> word(rest.begin(), std::ranges::find_if_not(rest, in_word));
      if (IsNotFinite({word.data(), word.size()})) {
        std::ranges::fill(word, ' ');
        word[0] = word[1] = '"';
      }
      at += word.size();
    } else {
      ++at;
    }
  }
}

class RunVisitor final : public ReportVisitor {
 public:
  using ReportVisitor::ReportVisitor;

  std::deque<RawRow> rows;
  bool has_benchmarks = false;

 private:
  bool Wants(std::string_view list) override {
    has_benchmarks = has_benchmarks || list == "benchmarks";
    return list == "benchmarks" || list == "skipped";
  }

  void BeginEntry(std::string_view list) override {
    rows.emplace_back().sample.state =
        list == "skipped" ? Sample::State::kSkipped : Sample::State::kMeasured;
  }

  absl::Status EndEntry() override { return rows.back().Finish(); }

  absl::Status SetField(std::string_view name, const Scalar& value) override {
    using enum Sample::State;
    RawRow& row = rows.back();
    const auto* const text = std::get_if<std::string_view>(&value);
    if (const auto* number = std::get_if<double>(&value)) {
      row.SetNumber(name, *number);
    } else if (const auto* flag = std::get_if<bool>(&value)) {
      if (*flag && name == "skipped") row.sample.state = std::max(row.sample.state, kSkipped);
      if (*flag && name == "error_occurred") row.sample.state = kFailed;
    } else if (std::string* const field = TextField(name, row)) {
      if (text != nullptr) *field = *text;
    } else if (text == nullptr || text->empty()) {
      if (name != "label") row.SetNumber(name, NAN);
    } else if (name == "real_time" || name == "cpu_time") {
      return InvalidArgument("{} is the text {}, not a number", name, Quote(*text));
    }
    return absl::OkStatus();
  }

  static std::string* TextField(std::string_view name, RawRow& row) {
    if (name == "name") return &row.name;
    if (name == "run_name") return &row.run_name;
    if (name == "run_type") return &row.run_type;
    if (name == "time_unit") return &row.time_unit;
    if (name == "aggregate_name") return &row.aggregate;
    const bool explains = name == "error_message" || name == "skip_message" || name == "reason";
    return explains ? &row.sample.message : nullptr;
  }
};

Machine MachineOf(const ReportVisitor& report) {
  const bool ours = !report.Context("/xla_dev/format").empty();
  Machine machine = {
      {kPlatformFact, report.Context("/xla_dev/platform")},
      {"device", Join(report.EachInContext("/xla_dev/devices", "name"), ", ")},
      {"link", Join(report.EachInContext("/xla_dev/devices", "link"), ", ")},
      {"driver", Join(report.EachInContext("/xla_dev/devices", "driver"), ", ")},
      {"CPU", report.Context("/xla_dev/host/cpu")},
      {"number of CPUs", report.Context(ours ? "/xla_dev/host/cores" : "/num_cpus")},
      {kClockFact, ours ? "" : report.Context("/mhz_per_cpu")},
      {"CPU cache sizes", ours ? "" : Join(report.EachInContext("/caches", "size"), ", ")},
      {"build type", report.Context("/xla_dev/build_type")},
      {"library build type", report.Context("/library_build_type")},
      {"library version", report.Context("/library_version")},
  };
  std::erase_if(machine, [](const auto& fact) { return fact.second.empty(); });
  return machine;
}

absl::Status CheckOurs(const ReportVisitor& report) {
  const std::string format = report.Context("/xla_dev/format");
  if (!format.empty()) RETURN_IF_ERROR(CheckFormat(std::strtol(format.c_str(), nullptr, 10)));
  const std::string kind = report.Context("/xla_dev/kind");
  if (kind == "gate" || kind == "compare") {
    return InvalidArgument("it is a {} report, which has both sides: give it to compare alone",
                           kind);
  }
  if (!kind.empty() && kind != "bench") {
    return InvalidArgument("it is a report of {}, and has no benchmarks", Quote(kind));
  }
  if (report.Context("/xla_dev/complete") != "false") return absl::OkStatus();
  return InvalidArgument("it is incomplete, because its run was interrupted; measure again");
}

}  // namespace

absl::StatusOr<StoredRun> ParseJsonRun(std::string text, size_t start) {
  Mend(std::span(text).subspan(start));
  RunVisitor visitor(text, start);
  RETURN_IF_ERROR(visitor.Visit(JsonVisitor::Rest::kLeft));
  if (const std::optional<size_t> second = FindJsonReport(text, visitor.offset())) {
    return InvalidArgument("{}: a second report begins; keep each run in a file of its own",
                           DescribePosition(text, *second));
  }
  RETURN_IF_ERROR(CheckOurs(visitor));
  if (!visitor.has_benchmarks) {
    return InvalidArgument(
        "{}: this JSON has no \"benchmarks\" list, so it is not a benchmark report",
        DescribePosition(text, start));
  }
  StoredRun run{.machine = MachineOf(visitor),
                .date = visitor.Context("/date"),
                .host = visitor.Context("/host_name")};
  ASSIGN_OR_RETURN(run.samples, FoldRows(std::move(visitor.rows)));
  return run;
}

}  // namespace xla_dev
