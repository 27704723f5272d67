#pragma once

#include <span>
#include <string>
#include <string_view>

// Making JSON of what Google Benchmark writes, which often is not quite that.
namespace xla_dev {

// Repairs strings that old versions left unescaped, and turns what is not finite into "". It moves
// no byte, so that an error's position holds.
void RepairJsonWords(std::span<char> text);

// Repairs numbers written under a locale or as "7%", and drops what the program printed between the
// rows.
std::string RepairJsonLines(std::string_view text);

}  // namespace xla_dev
