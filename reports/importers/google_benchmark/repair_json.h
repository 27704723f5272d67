#pragma once

#include <span>
#include <string>
#include <string_view>

// Making JSON of what Google Benchmark writes, which often is not quite that.
namespace xla_dev {

// Mends strings that old versions left unescaped, and turns what is not finite into "". It moves no
// byte, so that an error's position holds.
void MendWords(std::span<char> text);

// Mends numbers written under a locale or as "7%", and drops what the program printed between the
// rows.
std::string MendLines(std::string_view text);

}  // namespace xla_dev
