#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace xla_dev {

std::string_view Trim(std::string_view text);
std::string Lowercase(std::string_view text);

// Keeps empty parts.
std::vector<std::string> Split(std::string_view text, char separator);
std::string Join(std::span<const std::string> parts, std::string_view separator);

// 0 unless the whole of `text` is a number.
double ToNumber(std::string_view text);

// Replaces control characters, so that foreign text cannot steer a terminal.
std::string Printable(std::string_view text);

// Printable, shortened and in quotes: a user's text inside a message.
std::string Quote(std::string_view text);

// "unknown `kind` 'word'", with the nearest of `known` if one is close, and the whole list.
std::string DescribeUnknown(std::string_view kind, std::string_view word,
                            std::span<const std::string> known);

}  // namespace xla_dev
