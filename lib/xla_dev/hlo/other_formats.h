#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <absl/status/statusor.h>

namespace xla_dev::hlo {

// If `contents` are something that people mistake for HLO text: what they are, and how to get it.
std::optional<std::string> DescribeOtherFormat(std::string_view contents);

// The module in what PyTorch/XLA saves under XLA_SAVE_TENSORS_FMT=hlo, on the lines where it was.
// Nothing for any other text, and an error if there are several.
absl::StatusOr<std::optional<std::string>> FindTorchXlaGraph(std::string_view contents);

}  // namespace xla_dev::hlo
