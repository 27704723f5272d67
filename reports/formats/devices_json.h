#pragma once

#include "reports/model/context.h"

namespace xla_dev {

// For `xla-dev devices --json`.
std::string RenderDevicesJson(const std::string& platform, const std::vector<Facts>& devices,
                              const std::vector<Facts>& unusable);

}  // namespace xla_dev
