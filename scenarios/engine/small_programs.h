#pragma once

#include <string>

#include "pjrt/program.h"

// Programs of xla-dev's own, in StableHLO.
namespace xla_dev::engine {

// `text` with each $name replaced.
pjrt::Program FromTemplate(std::string_view text,
                           const std::vector<std::pair<std::string, std::string>>& values);

// Adds 1 to each of `arrays` arrays of `words` u32.
pjrt::Program AddOne(int64_t words, int64_t arrays, bool donates);

// Of two square matrices. `type` is StableHLO's name.
pjrt::Program MatrixProduct(int64_t size, const std::string& type);

// Takes a u32 that chooses a factor, and `words` u32. In each of `passes` it multiplies each word
// by the factor and adds to it. The result is cut, or padded with zeros, to `result_words`.
pjrt::Program MultiplyAdd(int64_t passes, int64_t words, int64_t result_words);
void MultiplyAddOnHost(int64_t passes, uint32_t choice, std::span<uint32_t> words);

}  // namespace xla_dev::engine
