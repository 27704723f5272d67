#pragma once

#include <array>
#include <string>
#include <vector>

#include "reports/model/chart.h"
#include "reports/model/document.h"
#include "system/text_file.h"
#include "xla_dev/base/text.h"

namespace xla_dev {

// The style sheet's class for a tone.
inline const char* ClassOf(Tone tone) {
  return std::to_array({"plain", "good", "doubtful", "bad", "unknown"})
      .at(static_cast<size_t>(tone));
}

inline std::string LeftOutHtml(size_t count) {
  if (count == 0) return "";
  return R"(<p class="left-out">… and )" + std::to_string(count) +
         " more, which the JSON has.</p>\n";
}

// "A" for the first of overlaid reports.
inline std::string ReportLetter(int report) { return {static_cast<char>('A' + report - 1)}; }

// A <figure> of HTML and SVG, without a script. Positions are percentages, so the figure fits any
// width while its text keeps its size.
std::string DrawChart(const Chart& chart);

// A document in two parts, with room for pictures between them.
struct DocumentHtml {
  std::string findings;
  std::string details;
};

// Removes from `charts` each chart that is drawn beside a list.
DocumentHtml RenderHtml(const Document& document, std::vector<Chart>& charts);

// A coloured badge such as "PASS". Empty if the document has no verdict.
std::string BadgeHtml(const Document& document);

}  // namespace xla_dev
