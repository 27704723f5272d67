#pragma once

#include "pjrt/client.h"
#include "scenarios/check/run_checks.h"

namespace xla_dev::check {

// As RunChecks, but of a plug-in's software. Whatever is wrong with it is in the report, and an
// error means that the file is no plug-in.
absl::Status CheckPlugin(const pjrt::Plugin& plugin, const CheckOptions& options,
                         CheckReport& report);

}  // namespace xla_dev::check
