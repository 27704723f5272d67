#include "reports/check/check_kind.h"

#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"

namespace xla_dev::check {

bool CheckKind::Meets(double value, double expected) const {
  if (bound == Bound::kNone) return value == expected;
  return bound == Bound::kFloor ? value >= expected : value <= expected;
}

bool NeedsOtherDevices(Check check) {
  using enum Check;
  return check == kPeer || check == kUploadTogether || check == kDownloadTogether ||
         check == kDuplexTogether;
}

bool NamesCause(Check check) {
  return check == Check::kXid || check == Check::kKernelLog || check == Check::kSxid;
}

const CheckKind* FindCheckKind(std::string_view name) {
  const auto* const found = std::ranges::find(kCheckKinds, name, &CheckKind::name);
  return found == kCheckKinds.end() ? nullptr : found;
}

absl::StatusOr<Check> ParseCheck(const std::string& name) {
  if (const CheckKind* const kind = FindCheckKind(name)) return kind->id;
  return InvalidArgument("this xla-dev does not know the check {}; use a later one", Quote(name));
}

}  // namespace xla_dev::check
