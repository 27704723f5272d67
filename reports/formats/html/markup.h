#pragma once

#include <array>
#include <string>
#include <string_view>

#include "reports/model/document.h"
#include "system/text_file.h"
#include "xla_dev/base/text.h"

namespace xla_dev {

// The style sheet's class.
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

}  // namespace xla_dev
