#include "xla_dev/base/status.h"

#include <system_error>

namespace xla_dev {

std::string Message(const absl::Status& status) { return std::string(status.message()); }

absl::Status Annotate(const absl::Status& status, std::string_view context) {
  if (status.ok()) return status;
  return {status.code(), fmt::format("{}: {}", context, Message(status))};
}

std::string ErrnoText(int error) { return std::generic_category().message(error); }

}  // namespace xla_dev
