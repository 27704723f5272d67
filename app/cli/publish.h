#pragma once

#include <span>
#include <string>

#include <absl/functional/function_ref.h>

#include "app/cli/outputs.h"
#include "reports/report/page.h"

namespace xla_dev {

// Any format that people or other programs read, apart from JSON. Prometheus's takes one report.
std::string Render(std::span<const AnyReport> reports, const Output& output,
                   Together together = Together::kOverlaid);

// Prints a verdict, adds it to the summary of a GitHub Actions step, and writes the outputs.
// `render_own` is asked for JSON and for the command's own formats. Returns whether all was
// written.
bool Publish(const AnyReport& report, const Outputs& outputs,
             absl::FunctionRef<std::string(Format)> render_own);

int ExitCodeOf(Verdict verdict, bool written);

}  // namespace xla_dev
