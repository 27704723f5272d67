#include "reports/formats/junit.h"

#include <algorithm>

#include <fmt/format.h>

#include "system/text_file.h"

namespace xla_dev {

std::string RenderJunit(const std::string& suite, const std::vector<JunitCase>& cases) {
  using enum JunitCase::Result;
  const auto count = [&](JunitCase::Result result) {
    return std::ranges::count(cases, result, &JunitCase::result);
  };
  const std::string totals =
      fmt::format(R"(name="{}" tests="{}" failures="{}" errors="{}")", EscapeMarkup(suite),
                  cases.size(), count(kFailure), count(kError));
  std::string xml = fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {0}>\n  <testsuite {0} "
      "skipped=\"{1}\">\n",
      totals, count(kSkipped));
  for (const JunitCase& one : cases) {
    const char* const tag = one.result == kFailure ? "failure"
                            : one.result == kError ? "error"
                                                   : "skipped";
    xml += fmt::format("    <testcase classname=\"{}\" name=\"{}\">\n      ",
                       EscapeMarkup(one.group), EscapeMarkup(one.name));
    xml += one.result == kPassed
               ? fmt::format("<system-out>{}</system-out>", EscapeMarkup(one.message))
               : fmt::format(R"(<{0} message="{1}">{1}</{0}>)", tag, EscapeMarkup(one.message));
    xml += "\n    </testcase>\n";
  }
  return xml + "  </testsuite>\n</testsuites>\n";
}

}  // namespace xla_dev
