#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "reports/any_report.h"
#include "reports/history/history.h"

namespace xla_dev {

// How several reports of one kind are shown. More than can be overlaid always give a trend.
enum class Together : uint8_t { kOverlaid, kAsTrend };

// One HTML file that needs no other, no network and no script.
std::string RenderPage(std::span<const AnyReport> reports, Together together);

// One table, one JUnit suite, and the documents of reports of any number.
Sheet JoinSheets(std::span<const AnyReport> reports);
std::string JoinJunit(std::span<const AnyReport> reports);
std::vector<Document> DocumentsOf(std::span<const AnyReport> reports,
                                  Together together = Together::kOverlaid);

inline constexpr size_t kMostOverlaid = 6;

// The reports' own charts, with those of one title drawn together.
std::vector<Chart> Overlay(std::span<const AnyReport* const> reports);

// Each reading from report to report, with its steps, as `history` finds and ranks them.
history::History Trend(std::span<const AnyReport* const> reports);

// The ranked steps. Nothing if there is no step and no change of hardware.
std::optional<Document> DescribeTrend(const history::History& trend);

}  // namespace xla_dev
