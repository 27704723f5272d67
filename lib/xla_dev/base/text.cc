#include "xla_dev/base/text.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

namespace xla_dev {
namespace {

constexpr size_t kLongestQuote = 200;

absl::string_view ToAbsl(std::string_view text) { return {text.data(), text.size()}; }

size_t EditDistance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j < row.size(); ++j) {
      const size_t replace = diagonal + (letter == to[j - 1] ? 0 : 1);
      diagonal = std::exchange(row[j], std::min({replace, row[j] + 1, row[j - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

std::string_view Trim(std::string_view text) {
  const absl::string_view trimmed = absl::StripAsciiWhitespace(ToAbsl(text));
  return {trimmed.data(), trimmed.size()};
}

std::string Lowercase(std::string_view text) { return absl::AsciiStrToLower(ToAbsl(text)); }

std::vector<std::string> Split(std::string_view text, char separator) {
  return absl::StrSplit(ToAbsl(text), separator);
}

std::string Join(std::span<const std::string> parts, std::string_view separator) {
  return absl::StrJoin(parts, ToAbsl(separator));
}

double ToNumber(std::string_view text) {
  double number = 0;
  return absl::SimpleAtod(ToAbsl(text), &number) ? number : 0;
}

std::string Printable(std::string_view text) {
  std::string printable;
  printable.reserve(text.size());
  for (size_t at = 0; at < text.size(); ++at) {
    // U+0080 to U+009F steer a terminal too.
    const bool is_c1 = text[at] == '\xc2' && at + 1 < text.size() && (text[at + 1] & 0xe0) == 0x80;
    printable += is_c1 || absl::ascii_iscntrl(text[at]) ? '?' : text[at];
    at += is_c1 ? 1 : 0;
  }
  return printable;
}

std::string Quote(std::string_view text) {
  return fmt::format("'{}{}'", Printable(text.substr(0, kLongestQuote)),
                     text.size() > kLongestQuote ? "..." : "");
}

std::string DescribeUnknown(std::string_view kind, std::string_view word,
                            std::span<const std::string> known) {
  const std::string typed = Lowercase(word.substr(0, kLongestQuote));
  const auto distance = [&](const std::string& name) { return EditDistance(typed, name); };
  const auto nearest = std::ranges::min_element(known, {}, distance);
  const bool close = nearest != known.end() &&
                     distance(*nearest) <= std::min<size_t>((nearest->size() + 1) / 2, 3);
  return fmt::format("unknown {} {}{} Choose from: {}", kind, Quote(word),
                     close ? fmt::format("; did you mean '{}'?", *nearest) : ".",
                     Join(known, ", "));
}

}  // namespace xla_dev
