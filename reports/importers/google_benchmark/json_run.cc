#include <algorithm>
#include <cmath>
#include <vector>

#include <absl/strings/ascii.h>
#include <fmt/format.h>
#include <re2/re2.h>

#include "reports/importers/google_benchmark/readers.h"
#include "reports/input/csv_cells.h"
#include "reports/input/json_visitor.h"
#include "xla_dev/base/text.h"

namespace xla_dev {
namespace {

// Passes over the string that starts at `at`, and repairs what old versions left unescaped in it:
// tabs, and the backslashes of Windows paths.
size_t RepairString(std::span<char> text, size_t at) {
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

// A program that has set a global locale gets 1.048.576 and 2,5e+01 from the library.
void RepairNumbers(std::vector<std::string>& lines) {
  static const RE2 number_line(
      R"((\s*"[^"]+": )(-?\d(?:[\d.,' \x{a0}\x{202f}\x{2019}]*\d)?(?:e[+-]\d+)?)(,?)\s*)");
  static const RE2 localised(R"(\d[,' \x{a0}\x{202f}\x{2019}]\d|\..*\.)");
  std::string key;
  std::string number;
  std::string comma;
  const auto split = [&](const std::string& line) {
    return RE2::FullMatch(line, number_line, &key, &number, &comma);
  };
  const bool has_locale = std::ranges::any_of(lines, [&](const std::string& line) {
    return split(line) && RE2::PartialMatch(number, localised);
  });
  // The library gives a fraction an exponent, so three digits after a mark are thousands.
  const CsvNumbers numbers(',');
  for (std::string& line : lines) {
    if (has_locale && Trim(line).starts_with("\"load_avg\": [")) line.clear();
    if (!split(line)) continue;
    const absl::StatusOr<double> value =
        has_locale ? numbers.ParseWhole(number) : numbers.Parse(number);
    if (value.ok()) line = fmt::format("{}{}{}", key, *value, comma);
  }
}

// The library writes a row in one piece, and the comma after it only with the next row.
std::string DropTextBetweenRows(std::string text) {
  static const RE2 list_start(R"("benchmarks":\s*\[)");
  static const RE2 next_row(R"((?s)(.*?)(\{\s*"name":(?:"(?:[^"\\]|\\.)*"|[^"{}])*\}))");
  // A damaged row must not be taken for the program's words.
  static const RE2 part_of_row(R"re("(name|real_time)":)re");
  re2::StringPiece rest(text);
  if (!RE2::FindAndConsume(&rest, list_start)) return text;
  const std::string head = text.substr(0, text.size() - rest.size());
  std::vector<std::string> rows;
  for (std::string between, row; RE2::Consume(&rest, next_row, &between, &row);
       rows.push_back(row)) {
    if (RE2::PartialMatch(between, part_of_row)) return text;
  }
  return RE2::PartialMatch(rest, part_of_row) ? text : head + Join(rows, ",") + "]}";
}

// Repairs numbers written under a locale or as "7%", and drops the program's output between rows.
std::string RepairJsonLines(std::string_view text) {
  std::vector<std::string> lines = Split(text, '\n');
  for (std::string& line : lines) {
    if (line.ends_with('\r')) line.pop_back();
  }
  RepairNumbers(lines);
  std::string repaired = Join(lines, "\n");
  RE2::GlobalReplace(&repaired, R"(("rms":\s*[\d.]+)%)", R"(\1)");
  return DropTextBetweenRows(std::move(repaired));
}

class RunVisitor final : public ReportVisitor {
 public:
  using ReportVisitor::ReportVisitor;

  std::deque<RawRow> rows;

 private:
  bool Wants(std::string_view list) override { return list == "benchmarks" || list == "skipped"; }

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
      row.SetNumber(name, NAN);
    } else if (name == "real_time" || name == "cpu_time") {
      return InvalidArgument("{} is the text {}, not a number", name, Quote(*text));
    }
    return absl::OkStatus();
  }

  void SetParam(std::string_view name, const Scalar& value) override {
    const auto* const number = std::get_if<double>(&value);
    if (number != nullptr && name == kWorkFigure) rows.back().SetNumber(name, *number);
  }

  static std::string* TextField(std::string_view name, RawRow& row) {
    if (name == "name") return &row.name;
    if (name == "run_name") return &row.run_name;
    if (name == "label") return &row.sample.label;
    if (name == "run_type") return &row.run_type;
    if (name == "time_unit") return &row.time_unit;
    if (name == "aggregate_name") return &row.aggregate;
    const bool explains = name == "error_message" || name == "skip_message" || name == "reason";
    return explains ? &row.sample.message : nullptr;
  }
};

Machine MachineOf(const ReportVisitor& report) {
  const bool ours = !report.Context("/xla_dev/format").empty();
  const std::string concurrent = report.Context("/xla_dev/settings/concurrent");
  const auto of_devices = [&](const char* key) {
    return Join(report.EachInContext("/xla_dev/devices", key), ", ");
  };
  // A setting that one side leaves empty differs from one that the other side has.
  const auto of_xla = [&](const std::string& key) {
    const std::string value = report.Context("/xla_dev/settings/" + key);
    const bool on_xla = !report.Context("/xla_dev/settings/plugin").empty() ||
                        !report.Context("/xla_dev/settings/jaxlib").empty();
    return value.empty() && on_xla ? "none" : value;
  };
  Machine machine = {
      {kConcurrencyFact, concurrent.empty()     ? ""
                         : concurrent == "true" ? "all at once"
                                                : "in turn"},
      {kPlatformFact, report.Context("/xla_dev/platform")},
      {kDeviceFact, of_devices("name")},
      {"link", of_devices("link")},
      {kLoadedLinkFact, of_devices("link_under_load")},
      {"driver", of_devices("driver")},
      {"VBIOS", of_devices("vbios")},
      {"compiler", of_devices("compiler")},
      {"plug-in", report.Context("/xla_dev/settings/plugin")},
      {"jaxlib", report.Context("/xla_dev/settings/jaxlib")},
      {"XLA_FLAGS", of_xla("xla_flags")},
      {"memory settings", of_xla("memory_settings")},
      {"library for matrix products", of_devices("product_library")},
      {kThrottlingFact, of_devices("throttling")},
      {kSharingFact, of_devices("sharing")},
      {"limits on overlap", of_devices("overlap_limits")},
      {"number of work queues", of_devices("work_queues")},
      {kNearCpusFact, report.Context("/xla_dev/devices/0/near_cpus")},
      {kCpuFact, report.Context("/xla_dev/host/cpu")},
      {kCoresFact, report.Context(ours ? "/xla_dev/host/cores" : "/num_cpus")},
      {kClockFact, ours ? "" : report.Context("/mhz_per_cpu")},
      {kCachesFact, ours ? "" : Join(report.EachInContext("/caches", "size"), ", ")},
      {"build type", report.Context("/xla_dev/build_type")},
      {"library build type", report.Context("/library_build_type")},
      {"library version", report.Context("/library_version")},
  };
  std::erase_if(machine, [](const auto& fact) { return fact.second.empty(); });
  return machine;
}

absl::StatusOr<StoredRun> ReadRows(std::string_view text, TextPosition origin) {
  RunVisitor visitor(text, origin);
  XLA_DEV_RETURN_IF_ERROR(visitor.Visit());
  if (visitor.Context("/xla_dev/complete") == "false") {
    return InvalidArgument("it is incomplete, because its run was interrupted; measure again");
  }
  StoredRun run{.machine = MachineOf(visitor),
                .date = visitor.Context("/date"),
                .host = visitor.Context("/host_name"),
                .commit = visitor.Context("/commit")};
  XLA_DEV_ASSIGN_OR_RETURN(run.samples, MergeRows(std::move(visitor.rows)));
  return run;
}

}  // namespace

void RepairJsonWords(std::span<char> text) {
  const auto in_word = [](char c) {
    return absl::ascii_isalnum(c) || c == '.' || c == '-' || c == '+' || c == '#' || c == '(' ||
           c == ')';
  };
  for (size_t at = 0; at < text.size();) {
    if (text[at] == '"') {
      at = RepairString(text, at);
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

absl::StatusOr<StoredRun> ParseJsonRun(const FoundReport& report) {
  std::string text(report.text);
  RepairJsonWords(text);
  absl::StatusOr<StoredRun> run = ReadRows(text, report.origin);
  if (run.ok() || !report.kind.empty()) return run;
  text = RepairJsonLines(report.text);
  RepairJsonWords(text);
  absl::StatusOr<StoredRun> repaired = ReadRows(text, report.origin);
  if (repaired.ok()) return repaired;
  if (SyntaxChecker(text).Visit().ok()) return run;
  return InvalidArgument(
      "{}. The program's own output may be mixed in, or it may have set a locale",
      Message(run.status()));
}

}  // namespace xla_dev
