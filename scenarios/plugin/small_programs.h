#pragma once

#include <string>

#include "pjrt/client.h"

// Programs of xla-dev's own, in StableHLO.
namespace xla_dev::plugin {

// `text` with each $name replaced.
pjrt::Program FromTemplate(std::string_view text,
                           const std::vector<std::pair<std::string, std::string>>& values);

// Adds 1 to each of `arrays` arrays of `words` u32.
pjrt::Program AddOne(int64_t words, int64_t arrays, bool donates);

// Of two square matrices. `type` is StableHLO's name.
pjrt::Program MatrixProduct(int64_t size, const std::string& type);

// Takes a count of passes and `words` u32, and multiplies and adds to each word in each pass. The
// result is cut, or padded with zeros, to `result_words`.
pjrt::Program MultiplyAdd(int64_t words, int64_t result_words);
void MultiplyAddOnHost(uint32_t passes, std::span<uint32_t> words);

}  // namespace xla_dev::plugin
