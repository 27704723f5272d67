#pragma once

#include <functional>
#include <string>

namespace xla_dev {

// The standard library throws when it runs out of memory or threads, in whichever thread. `report`
// is told the cause, and must end the process.
void OnUncaughtException(std::function<void(const std::string& cause)> report);

}  // namespace xla_dev
