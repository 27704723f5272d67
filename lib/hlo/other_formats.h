#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace xla_dev::hlo {

// If `contents` are something that people mistake for HLO text: what they are, and how to get it.
std::optional<std::string> DescribeOtherFormat(std::string_view contents);

}  // namespace xla_dev::hlo
