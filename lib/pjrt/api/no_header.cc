#include "pjrt/client.h"
#include "xla_dev/base/status.h"

namespace xla_dev::pjrt {

absl::StatusOr<std::unique_ptr<Client>> Client::Open(const ClientOptions& /*options*/) {
  return Unavailable(
      "this xla-dev was built without the header of the PJRT C API; build it again where pip can "
      "fetch xla-cpu-pjrt");
}

}  // namespace xla_dev::pjrt
