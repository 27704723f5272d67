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
#include "reports/json_visitor.h"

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

// Keeps the rows, and the scalars of "context" by their paths, such as "/caches/0/size".
class RunVisitor final : public JsonVisitor {
 public:
  using JsonVisitor::JsonVisitor;

  bool key(std::string& name) override {
    path_.back().key.swap(name);
    return true;
  }

  std::map<std::string, std::string> context;
  std::deque<RawRow> rows;
  bool has_benchmarks = false;

 private:
  struct Step {
    std::string key;
    size_t index = 0;
  };

  bool InList() const { return path_[0].key == "benchmarks" || path_[0].key == "skipped"; }
  bool InRow() const { return depth() == 3 && InList(); }

  bool Opened() override {
    path_.emplace_back();
    if (depth() == 2 && path_[0].key == "benchmarks") has_benchmarks = true;
    if (!InRow()) return true;
    rows.emplace_back();
    if (path_[0].key == "skipped") rows.back().sample.state = Sample::State::kSkipped;
    return true;
  }

  bool Closed() override {
    const absl::Status status = InRow() ? rows.back().Finish() : absl::OkStatus();
    path_.pop_back();
    if (!path_.empty()) ++path_.back().index;
    return status.ok() || Refuse(Message(status));
  }

  bool Found(const Scalar& value) override {
    if (depth() == 0) return true;
    if (InRow()) return AddToRow(path_.back().key, value, rows.back());
    if (depth() == 2 && path_[0].key == "benchmarks") return Refuse("a benchmark is not an object");
    if (path_[0].key == "context") AddToContext(value);
    ++path_.back().index;
    return true;
  }

  void AddToContext(const Scalar& value) {
    std::string path;
    for (const Step& step : std::span(path_).subspan(1)) {
      constexpr size_t kLongestKey = 64;
      path +=
          "/" + (step.key.empty() ? std::to_string(step.index) : step.key.substr(0, kLongestKey));
    }
    if (const auto* text = std::get_if<std::string_view>(&value)) context[path] = *text;
    if (const auto* number = std::get_if<double>(&value))
      context[path] = fmt::format("{}", *number);
    if (const auto* flag = std::get_if<bool>(&value)) context[path] = *flag ? "true" : "false";
  }

  bool AddToRow(std::string_view name, const Scalar& value, RawRow& row) {
    using enum Sample::State;
    if (const auto* number = std::get_if<double>(&value)) {
      row.SetNumber(name, *number);
    } else if (const auto* flag = std::get_if<bool>(&value)) {
      if (*flag && (name == "error_occurred" || name == "skipped")) {
        row.sample.state = std::max(row.sample.state, name == "skipped" ? kSkipped : kFailed);
      }
    } else {
      const auto* text = std::get_if<std::string_view>(&value);
      if (std::string* const field = TextField(name, row)) {
        if (text != nullptr) *field = *text;
      } else if (text == nullptr || text->empty()) {
        if (name != "label") row.SetNumber(name, NAN);
      } else if (name == "real_time" || name == "cpu_time") {
        return Refuse(fmt::format("{} is the text {}, not a number", name, Quote(*text)));
      }
    }
    return true;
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

  std::vector<Step> path_;
};

class ContextFacts {
 public:
  explicit ContextFacts(const std::map<std::string, std::string>& values) : values_(values) {}

  // Empty if there is none.
  std::string Get(const std::string& path) const {
    const auto found = values_.find(path);
    return found == values_.end() ? "" : found->second;
  }

  // One key of each entry of a list.
  std::string Each(std::string_view list, std::string_view key) const {
    std::vector<std::string> parts;
    while (true) {
      std::string part = Get(fmt::format("{}/{}/{}", list, parts.size(), key));
      if (part.empty()) return Join(parts, ", ");
      parts.push_back(std::move(part));
    }
  }

 private:
  const std::map<std::string, std::string>& values_;
};

Machine MachineOf(const ContextFacts& context) {
  const bool ours = !context.Get("/xla_dev/format").empty();
  Machine machine = {
      {kPlatformFact, context.Get("/xla_dev/platform")},
      {"device", context.Each("/xla_dev/devices", "name")},
      {"link", context.Each("/xla_dev/devices", "link")},
      {"driver", context.Each("/xla_dev/devices", "driver")},
      {"CPU", context.Get("/xla_dev/host/cpu")},
      {"number of CPUs", context.Get(ours ? "/xla_dev/host/cores" : "/num_cpus")},
      {kClockFact, ours ? "" : context.Get("/mhz_per_cpu")},
      {"CPU cache sizes", ours ? "" : context.Each("/caches", "size")},
      {"build type", context.Get("/xla_dev/build_type")},
      {"library build type", context.Get("/library_build_type")},
      {"library version", context.Get("/library_version")},
  };
  std::erase_if(machine, [](const auto& fact) { return fact.second.empty(); });
  return machine;
}

absl::Status CheckOurs(const ContextFacts& context) {
  const std::string format = context.Get("/xla_dev/format");
  if (!format.empty()) RETURN_IF_ERROR(CheckFormat(std::strtol(format.c_str(), nullptr, 10)));
  const std::string kind = context.Get("/xla_dev/kind");
  if (kind == "gate" || kind == "compare") {
    return InvalidArgument("it is a {} report, which has both sides: give it to compare alone",
                           kind);
  }
  if (!kind.empty() && kind != "bench") {
    return InvalidArgument("it is a report of {}, and has no benchmarks", Quote(kind));
  }
  if (context.Get("/xla_dev/complete") != "false") return absl::OkStatus();
  return InvalidArgument("it is incomplete, because its run was interrupted; measure again");
}

}  // namespace

std::optional<size_t> FindJsonReport(std::string_view text, size_t from) {
  for (size_t at = text.find('{', from); at != std::string_view::npos;
       at = text.find('{', at + 1)) {
    const std::string_view rest =
        text.substr(std::min(text.find_first_not_of(" \t\r\n", at + 1), text.size()));
    if (!rest.starts_with("\"context\"") && !rest.starts_with("\"benchmarks\"")) continue;
    // A program's log may have JSON lines with such a key, but not with an object or a list there.
    const size_t value = rest.find_first_not_of(": \t\r\n", rest.find('"', 1) + 1);
    if (value == std::string_view::npos || rest[value] == '{' || rest[value] == '[') return at;
  }
  return std::nullopt;
}

absl::StatusOr<StoredRun> ParseJsonRun(std::string text, size_t start) {
  Mend(std::span(text).subspan(start));
  RunVisitor visitor(text, start);
  RETURN_IF_ERROR(visitor.Visit(JsonVisitor::Rest::kLeft));
  if (const std::optional<size_t> second = FindJsonReport(text, visitor.offset())) {
    return InvalidArgument("{}: a second report begins; keep each run in a file of its own",
                           DescribePosition(text, *second));
  }
  const ContextFacts context(visitor.context);
  RETURN_IF_ERROR(CheckOurs(context));
  if (!visitor.has_benchmarks) {
    return InvalidArgument(
        "{}: this JSON has no \"benchmarks\" list, so it is not a benchmark report",
        DescribePosition(text, start));
  }
  StoredRun run{MachineOf(context)};
  ASSIGN_OR_RETURN(run.samples, FoldRows(std::move(visitor.rows)));
  return run;
}

}  // namespace xla_dev
