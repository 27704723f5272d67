#include "scenarios/worker/shared_work.h"

#include <cstdlib>

#include <fmt/format.h>

#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev {
namespace {

// A line for each case: "name=amount".
constexpr const char* kWorkVariable = "XLA_DEV_WORK";

}  // namespace

void ShareWork(const std::map<std::string, int64_t>& amounts) {
  std::string text;
  for (const auto& [name, amount] : amounts) text += fmt::format("{}={}\n", name, amount);
  if (text.empty()) {
    unsetenv(kWorkVariable);
  } else {
    setenv(kWorkVariable, text.c_str(), /*overwrite=*/1);
  }
}

std::optional<int64_t> FindSharedWork(const std::string& case_name) {
  const char* const text = std::getenv(kWorkVariable);
  for (const std::string& line : Split(text != nullptr ? text : "", '\n')) {
    if (!line.starts_with(case_name + "=") && !line.starts_with(case_name + "/device:")) continue;
    if (const auto amount = ParseCount(line.substr(line.rfind('=') + 1)); amount.ok())
      return *amount;
  }
  return std::nullopt;
}

}  // namespace xla_dev
