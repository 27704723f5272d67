#include "reports/formats/chrome_trace.h"

#include <algorithm>
#include <map>

#include "reports/formats/json.h"
#include "xla_dev/base/text.h"

namespace xla_dev {
namespace {

double Microseconds(Nanos time) { return static_cast<double>(time) / kMicrosecond; }

// Viewers drop a slice that overlaps its neighbour, and tie no arrow to an empty one. A GPU's clock
// is coarse enough for both.
std::vector<Timeline::Span> Disjoint(std::vector<Timeline::Span> spans) {
  std::map<int, Nanos> free_from;
  for (Timeline::Span& span : spans) {
    span.start = std::max(span.start, free_from[span.stream]);
    span.end = std::max(span.end, span.start + 2);
    free_from[span.stream] = span.end + 1;
  }
  return spans;
}

class TraceWriter {
 public:
  void Add(const Timeline& timeline) {
    ++process_;
    const std::string note = timeline.dropped == 0
                                 ? ""
                                 : fmt::format(" (without {} later operations)", timeline.dropped);
    Write("M", "process_name", 0, {{"args", {{"name", timeline.name + note}}}});
    Write("M", "process_sort_index", 0, {{"args", {{"sort_index", process_}}}});
    const std::vector<Timeline::Span> spans = Disjoint(timeline.spans);
    const std::map<int, std::string> names = NameStreams(timeline);
    int streams = 0;
    for (const Timeline::Span& span : spans) {
      if (span.stream > streams) {
        streams = span.stream;
        Write("M", "thread_name", streams, {{"args", {{"name", names.at(streams)}}}});
      }
      Json slice = {{"cat", span.kind},
                    {"ts", Microseconds(span.start)},
                    {"dur", Microseconds(span.end - span.start)}};
      if (span.bytes > 0) slice["args"] = {{"bytes", span.bytes}};
      Write("X", span.kernel.empty() ? span.kind : span.kernel, span.stream, slice);
      for (const size_t awaited : span.awaited) AddArrow(spans.at(awaited), span);
    }
  }

  std::string Finish() const {
    return R"({"displayTimeUnit": "ns", "traceEvents": [)" + events_ + "\n]}\n";
  }

 private:
  void AddArrow(const Timeline::Span& from, const Timeline::Span& to) {
    ++arrows_;
    const Nanos leaves = std::clamp(to.start, from.start, from.end - 1);
    Write("s", "wait", from.stream,
          {{"cat", "wait"}, {"id", arrows_}, {"ts", Microseconds(leaves)}});
    Write("f", "wait", to.stream,
          {{"cat", "wait"}, {"id", arrows_}, {"ts", Microseconds(to.start + 1)}, {"bp", "e"}});
  }

  void Write(const char* phase, const std::string& name, int stream, const Json& rest) {
    Json event = {{"ph", phase}, {"name", name}, {"pid", process_}, {"tid", stream}};
    event.update(rest);
    events_ += events_.empty() ? "\n" : ",\n";
    events_ += DumpJsonLine(event);
    events_.pop_back();
  }

  std::string events_;
  int process_ = 0;
  int64_t arrows_ = 0;
};

}  // namespace

std::map<int, std::string> NameStreams(const Timeline& timeline) {
  std::map<int, std::vector<std::string>> roles;
  for (const Timeline::Span& span : timeline.spans) {
    std::vector<std::string>& own = roles[span.stream];
    const std::string role = span.kind == "kernel" ? "compute" : span.kind;
    if (std::ranges::count(own, role) == 0) own.push_back(role);
  }
  std::map<int, std::string> names;
  std::map<std::string, int> uses;
  for (const auto& [stream, own] : roles) {
    const std::string name = Join(own, ", ");
    names[stream] = ++uses[name] == 1 ? name : fmt::format("{} {}", name, uses[name]);
  }
  return names;
}

std::string RenderChromeTrace(std::span<const Timeline> timelines) {
  TraceWriter writer;
  for (const Timeline& timeline : timelines) writer.Add(timeline);
  return writer.Finish();
}

}  // namespace xla_dev
