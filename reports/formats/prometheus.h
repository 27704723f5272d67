#pragma once

#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "reports/model/context.h"
#include "reports/model/quantity.h"

// Prometheus's text format.
namespace xla_dev {

std::string LabelValue(const std::string& text);
std::string GaugeHeader(std::string_view name, std::string_view help);

// The unit's name and the value, with times in seconds.
std::pair<std::string_view, double> InBaseUnit(Quantity quantity, double value);

// The gauges xla_dev_KIND_passed, _timestamp_seconds and _value. `run` tells them from those of
// other files, which the collector merges.
std::string RenderGauges(const RunContext& context, const std::string& run, bool passed,
                         std::span<const Reading> readings);

}  // namespace xla_dev
