#pragma once

#include <memory>
#include <string>
#include <string_view>

#include <absl/status/statusor.h>

#include "xla_dev/hlo/module.h"

namespace xla_dev {

// Reads HLO text, as lowered or as optimised, and verifies its shapes, in linear time.
//
// InvalidArgument gives `file_name`, the line, the column and the text there. Unimplemented names
// every opcode and element type of the module that is not supported.
absl::StatusOr<std::shared_ptr<const HloModule>> ParseHlo(std::string_view text,
                                                          std::string_view file_name = "<text>");

// A file's text, decoded for ParseHlo.
absl::StatusOr<std::string> ReadHloFile(const std::string& path);

}  // namespace xla_dev
