#include <xla.pb.h>

#include <algorithm>
#include <map>

#include "pjrt/formats/formats.h"
#include "xla_dev/base/status.h"

namespace xla_dev::pjrt {
namespace {

using NamesById = std::map<int64_t, std::string>;

template <typename Entries>
NamesById ReadNames(const Entries& entries) {
  NamesById names;
  for (const wire::Profile::Name& entry : entries) names[entry.id()] = entry.value().name();
  return names;
}

// Empty unless the event is an instruction of HLO.
std::string InstructionOf(const wire::Profile::Event& event, NamesById& stat_names) {
  for (const wire::Profile::Stat& stat : event.stats()) {
    if (stat_names[stat.name_id()] != "hlo_op") continue;
    return stat.has_text() ? stat.text() : stat_names[static_cast<int64_t>(stat.text_id())];
  }
  return "";
}

// Each span's `stream` is the number of its line in the profile.
std::vector<Timeline::Span> ReadOperations(const wire::Profile& profile) {
  constexpr int64_t kPicosecondsPerNano = 1000;
  std::vector<Timeline::Span> spans;
  int lines = 0;
  for (const wire::Profile::Plane& plane : profile.planes()) {
    NamesById event_names = ReadNames(plane.event_names());
    NamesById stat_names = ReadNames(plane.stat_names());
    for (const wire::Profile::Line& line : plane.lines()) {
      ++lines;
      for (const wire::Profile::Event& event : line.events()) {
        // Every event of a device is an operation. Most events of the host are not.
        std::string name = InstructionOf(event, stat_names);
        if (name.empty() && plane.name().starts_with("/device:"))
          name = event_names[event.name_id()];
        if (name.empty()) continue;
        const Nanos start = line.start_ns() + event.offset_ps() / kPicosecondsPerNano;
        spans.push_back({.stream = lines,
                         .kind = "kernel",
                         .kernel = name,
                         .start = start,
                         .end = start + event.duration_ps() / kPicosecondsPerNano});
      }
    }
  }
  return spans;
}

}  // namespace

std::string WriteProfileOptions() {
  wire::ProfileOptions options;
  options.set_host_level(2);
  options.set_device_level(1);
  options.set_version(1);
  return options.SerializeAsString();
}

absl::StatusOr<Timeline> ReadProfile(std::string_view profile, size_t most_spans) {
  wire::Profile parsed;
  if (!parsed.ParseFromArray(profile.data(), static_cast<int>(profile.size())))
    return DataLoss("what XLA's profiler collected cannot be read");
  Timeline timeline{.spans = ReadOperations(parsed)};
  std::vector<Timeline::Span>& spans = timeline.spans;
  std::ranges::sort(spans, {}, [](const auto& span) { return std::pair(span.start, -span.end); });
  const size_t kept = std::min(spans.size(), most_spans);
  timeline.dropped = static_cast<int64_t>(spans.size() - kept);
  spans.resize(kept);

  // A stream's spans must not overlap, so those inside a loop or a call get a stream of their own.
  const Nanos origin = spans.empty() ? 0 : spans.front().start;
  std::map<int, std::vector<Nanos>> open_until;
  std::map<std::pair<int, size_t>, int> streams;
  for (Timeline::Span& span : spans) {
    span.start -= origin;
    span.end -= origin;
    std::vector<Nanos>& ends = open_until[span.stream];
    while (!ends.empty() && ends.back() <= span.start) ends.pop_back();
    ends.push_back(span.end);
    span.stream = streams.try_emplace({span.stream, ends.size()}, streams.size() + 1).first->second;
  }
  return timeline;
}

}  // namespace xla_dev::pjrt
