#pragma once

#include <string>

#include <absl/functional/function_ref.h>

#include "app/outputs.h"
#include "reports/document.h"

namespace xla_dev {

// Prints a verdict, adds it to the summary of a GitHub Actions step, and writes the outputs.
// `render` is asked for every format but Markdown. Returns whether all was written.
bool Publish(const Document& document, const Outputs& outputs, const std::string& date,
             absl::FunctionRef<std::string(Format)> render);

}  // namespace xla_dev
