#pragma once

#include <optional>
#include <string>

#include <absl/status/statusor.h>

namespace xla_dev {

// The interface that was `asked` for, if it is up and has an address. By default the one that has
// the default route, or else the first other than loopback.
absl::StatusOr<std::string> ChooseInterface(const std::optional<std::string>& asked);

// The link's speed in bits a second. 0 if it is unknown, or made up as a virtual interface's is.
// `root` is put before /sys.
double LineRateOf(const std::string& interface, const std::string& root);

}  // namespace xla_dev
