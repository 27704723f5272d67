#include "reports/check/host_list.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>

#include "base/input_file.h"
#include "base/status.h"
#include "base/text.h"
#include "base/units.h"

namespace xla_dev {
namespace {

constexpr size_t kMostHosts = 200'000;
constexpr size_t kLongestHostWord = 64 * kKiB;
constexpr size_t kLongestHostName = 253;

absl::Status ExpandRanges(const std::string& word, std::vector<std::string>& hosts) {
  const size_t open = word.find('[');
  if (std::min(open, word.size()) > kLongestHostName)
    return InvalidArgument("{} is too long for a host name", Quote(word));
  if (open == std::string::npos) {
    if (!IsPlainHostName(word)) return InvalidArgument("{} is not a host name", Quote(word));
    if (hosts.size() == kMostHosts) return InvalidArgument("the limit is {} hosts", kMostHosts);
    hosts.push_back(word);
    return absl::OkStatus();
  }
  const size_t close = word.find(']', open);
  if (close == std::string::npos)
    return InvalidArgument("the [ in {} is never closed", Quote(word));
  for (const std::string& range : Split(word.substr(open + 1, close - open - 1), ',')) {
    const std::vector<std::string> ends = Split(range, '-');
    uint32_t first = 0;
    uint32_t last = 0;
    if (ends.size() > 2 || !absl::SimpleAtoi(ends.front(), &first) ||
        !absl::SimpleAtoi(ends.back(), &last) || first > last) {
      return InvalidArgument("{} is not a range, such as 01-16", Quote(range));
    }
    for (uint64_t number = first; number <= last; ++number) {
      RETURN_IF_ERROR(ExpandRanges(fmt::format("{}{:0{}}{}", word.substr(0, open), number,
                                               Trim(ends.front()).size(), word.substr(close + 1)),
                                   hosts));
    }
  }
  return absl::OkStatus();
}

absl::Status AddHostsOfLine(const std::string& line, std::vector<std::string>& hosts) {
  std::string word;
  bool in_range = false;
  for (const char letter : line.substr(0, line.find('#')) + "\n") {
    in_range = letter == '[' || (in_range && letter != ']' && letter != '\n');
    if (in_range || (letter != ',' && letter != ';' && !absl::ascii_isspace(letter))) {
      if (letter != '"') word += letter;
      if (word.size() > kLongestHostWord) return InvalidArgument("{} is too long", Quote(word));
      continue;
    }
    // "name:8" is how MPICH gives the slots, and "node/name" how kubectl lists nodes.
    const std::string name =
        word.substr(0, word.find(':')).substr(word.starts_with("node/") ? 5 : 0);
    if (!word.empty() && word.find('=') == std::string::npos)
      RETURN_IF_ERROR(ExpandRanges(name, hosts));
    word.clear();
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<std::string>> ParseHostList(std::string_view text) {
  std::vector<std::string> hosts;
  size_t number = 0;
  for (const std::string& line :
       Split(text, text.find('\n') == std::string_view::npos ? '\r' : '\n')) {
    RETURN_IF_ERROR(Annotate(AddHostsOfLine(line, hosts), fmt::format("line {}", ++number)));
  }
  if (hosts.empty()) return InvalidArgument("it names no host");
  return hosts;
}

absl::StatusOr<std::vector<std::string>> ReadHostList(const std::string& path) {
  ASSIGN_OR_RETURN(std::string bytes, ReadFile(path, 16 * kMiB));
  absl::StatusOr<std::vector<std::string>> hosts = ParseHostList(DecodeText(std::move(bytes)));
  if (!hosts.ok()) return Annotate(hosts.status(), Quote(path));
  return hosts;
}

bool IsPlainHostName(std::string_view name) {
  return !name.empty() && absl::ascii_isalnum(name.front()) &&
         std::ranges::all_of(name, [](char c) {
           return absl::ascii_isalnum(c) || c == '-' || c == '.' || c == '_';
         });
}

}  // namespace xla_dev
