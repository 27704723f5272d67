#pragma once

#include <nlohmann/json_fwd.hpp>

namespace xla_dev {

using Json = nlohmann::ordered_json;

}  // namespace xla_dev
