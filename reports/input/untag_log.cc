#include <algorithm>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <re2/re2.h>

#include "reports/formats/json.h"
#include "reports/input/find_reports.h"

namespace xla_dev {
namespace {

// Open MPI tags each piece that it reads, so also in the middle of a line.
constexpr std::string_view kMpiTagEnd = "]<stdout>:";

struct LogLine {
  std::string writer;  // The line's tags. Lines with the same tags come from one program.
  std::string text;
  bool continues = false;
};

// Takes the tags off the start of `line`.
LogLine TakeTags(std::string_view line) {
  static const RE2 time_stamp(
      R"(\[?(?:\d{4}-\d\d-\d\d[T ]|[A-Z][a-z]{2} [ \d]\d )\d\d:\d\d:\d\d[.,\d]*(?:Z|[+-]\d\d:?\d\d)?\]? )");
  static const RE2 containerd(R"((stdout|stderr) ([PF]) ?)");
  static const RE2 tag(R"((\[[^\]\s]+\]<std(?:out|err)>: ?| *\d+:(?: |$)|\[[\w/.:@-]+\](?:: ?| )|)"
                       R"([\w.-]+(?: [\w.-]+\[\d+\])?: |[\w.-]+ +\| ))");
  re2::StringPiece rest(line.data(), line.size());
  LogLine taken;
  std::string name;
  std::string part;
  RE2::Consume(&rest, time_stamp);
  // One tag only: what follows it may be the middle of a line.
  if (RE2::Consume(&rest, containerd, &name, &part)) {
    taken = {.writer = name, .continues = part == "P"};
  } else if (RE2::Consume(&rest, tag, &name)) {
    RE2::Consume(&rest, time_stamp);
    // A launcher does not say where it cut a long line, and JSON needs no line breaks.
    constexpr size_t kShortestCut = 1000;
    taken = {.writer = std::string(Trim(name)), .continues = rest.size() >= kShortestCut};
  }
  taken.text.assign(rest.data(), rest.size());
  return taken;
}

// Docker and log collectors keep each line as a string in a JSON object.
void TakeOutOfObject(LogLine& line) {
  if (!line.text.starts_with('{') || line.text.find("\"xla_dev\":") != std::string::npos) return;
  const auto object = nlohmann::json::parse(line.text, nullptr, /*allow_exceptions=*/false);
  for (const char* key : {"log", "message", "MESSAGE", "textPayload"}) {
    if (!object.contains(key) || !object[key].is_string()) continue;
    line.text = object[key];
    line.continues = true;  // The string includes its own line break, if it ends a line.
    line.writer += key;
    for (const char* source : {"stream", "container_id", "_HOSTNAME", "_PID"}) {
      if (object.contains(source) && object[source].is_string()) line.writer += object[source];
    }
    return;
  }
}

// The length of the first line of `log`, or of its part before a second Open MPI tag.
size_t FirstPieceLength(std::string_view log, size_t line_length) {
  const std::string_view line = log.substr(0, line_length);
  if (!line.starts_with('[')) return line_length;
  const size_t first = line.find(kMpiTagEnd);
  const size_t second = first == std::string_view::npos ? first : line.find(kMpiTagEnd, first + 1);
  if (second == std::string_view::npos) return line_length;
  const size_t opening = line.rfind('[', second);
  return opening > first ? opening : second + kMpiTagEnd.size();
}

}  // namespace

bool HasLogTags(std::string_view report) {
  if (report.find(kMpiTagEnd) != std::string_view::npos) return true;
  const size_t last_break = report.rfind('\n');
  if (last_break == std::string_view::npos) return false;
  const std::string_view last_line = report.substr(last_break + 1);
  return TakeTags(last_line).text.size() < last_line.size();
}

std::string UntagLog(std::string_view log) {
  std::vector<std::string> outputs;
  absl::flat_hash_map<std::string, size_t> output_of_writer;
  while (!log.empty()) {
    for (size_t left = std::min(log.find('\n'), log.size()); left > 0;) {
      const size_t length = FirstPieceLength(log, left);
      std::string_view piece = log.substr(0, length);
      if (piece.ends_with('\r')) piece.remove_suffix(1);
      LogLine line = TakeTags(piece);
      TakeOutOfObject(line);
      log.remove_prefix(length);
      left -= length;
      const auto [entry, is_new] = output_of_writer.try_emplace(line.writer, outputs.size());
      if (is_new) outputs.emplace_back();
      outputs[entry->second].append(line.text).append(line.continues || left > 0 ? "" : "\n");
    }
    if (!log.empty()) log.remove_prefix(1);
  }
  return Join(outputs, "\n");
}

}  // namespace xla_dev
