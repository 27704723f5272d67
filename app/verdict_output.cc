#include "app/verdict_output.h"

#include <cstdlib>

#include "app/console.h"
#include "base/files.h"
#include "base/status.h"

namespace xla_dev {

bool Publish(const Document& document, const Outputs& outputs, const std::string& date,
             absl::FunctionRef<std::string(Format)> render) {
  // A reader that has gone away is no reason to lose the report, or to change the verdict.
  if (!outputs.takes_standard_output())
    Print(RenderText(document, OutputHasColour())).IgnoreError();
  if (const char* const path = std::getenv("GITHUB_STEP_SUMMARY"); path != nullptr && *path != 0) {
    const absl::Status status = AppendToFile(path, "\n" + RenderMarkdown(document));
    if (!status.ok()) Warn("GITHUB_STEP_SUMMARY: " + Message(status));
  }
  const Outputs::Written written = outputs.Write(date, [&](Format format) {
    return format == Format::kMarkdown ? RenderMarkdown(document) : render(format);
  });
  if (!outputs.takes_standard_output() && !written.summary.empty()) {
    Print("\n" + written.summary).IgnoreError();
  }
  return written.ok;
}

}  // namespace xla_dev
