#pragma once

#include <map>
#include <span>
#include <string>

#include "xla_dev/base/timeline.h"

namespace xla_dev {

// A trace of this many spans takes about 20 MB.
inline constexpr size_t kMostTracedSpans = 100'000;

// The Trace Event Format, which Perfetto and Chrome open. Each timeline is a process that starts at
// 0, each stream a thread, and each wait an arrow.
std::string RenderChromeTrace(std::span<const Timeline> timelines);

// Names each stream by its role, such as "upload", "compute" or "download 2".
std::map<int, std::string> NameStreams(const Timeline& timeline);

}  // namespace xla_dev
