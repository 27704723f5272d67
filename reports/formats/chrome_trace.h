#pragma once

#include <span>
#include <string>

#include "xla_dev/base/timeline.h"

namespace xla_dev {

// So many spans take about 20 MB.
inline constexpr size_t kMostTracedSpans = 100'000;

// The Trace Event Format, which Perfetto and Chrome open. Each timeline is a process that starts at
// 0, each stream a thread, and each wait an arrow.
std::string RenderChromeTrace(std::span<const Timeline> timelines);

}  // namespace xla_dev
