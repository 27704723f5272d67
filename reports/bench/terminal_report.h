#pragma once

#include <span>
#include <string>
#include <vector>

#include "reports/bench/report.h"

namespace xla_dev {

// What a scenario's table shows around the latency columns, which all tables have.
struct TableLayout {
  struct NoteColumn {
    std::string header;
    std::string note;
    std::string (*format)(double);
  };

  std::vector<std::string> params;  // From the slowest changing to the fastest.
  std::vector<NoteColumn> notes;
  bool shows_throughput = true;
  std::string speed_header;  // For the ratio to the baseline; empty leaves it out.
  std::string (*format_speed)(const Ratio&) = FormatTimes;
  std::string caption;
};

struct Section {
  std::string title;
  std::string question;
  TableLayout layout;
  std::span<const CaseResult> cases;
  std::span<const Finding> findings;
  std::span<const Skipped> skipped;
};

// The findings, the table, and then the notes, failures and skips.
std::string RenderSection(const Section& section, bool colour);

// "3 measured (1 noisy), 0 skipped, 0 failed".
std::string RenderTally(const Report& report);

}  // namespace xla_dev
