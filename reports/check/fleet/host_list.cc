#include "reports/check/fleet/host_list.h"

#include <algorithm>
#include <map>

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <re2/re2.h>

#include "system/text_file.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::check {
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
      XLA_DEV_RETURN_IF_ERROR(
          ExpandRanges(fmt::format("{}{:0{}}{}", word.substr(0, open), number,
                                   Trim(ends.front()).size(), word.substr(close + 1)),
                       hosts));
    }
  }
  return absl::OkStatus();
}

// The words of a line. Commas inside a range do not part them.
absl::StatusOr<std::vector<std::string>> WordsOf(const std::string& line) {
  std::vector<std::string> words;
  std::string word;
  bool in_range = false;
  for (const char letter : line.substr(0, line.find('#')) + "\n") {
    in_range = letter == '[' || (in_range && letter != ']' && letter != '\n');
    if (in_range || (letter != ',' && letter != ';' && !absl::ascii_isspace(letter))) {
      if (letter != '"') word += letter;
      if (word.size() > kLongestHostWord) return InvalidArgument("{} is too long", Quote(word));
    } else if (!word.empty()) {
      words.push_back(std::exchange(word, ""));
    }
  }
  return words;
}

bool IsHostHeading(const std::string& word) {
  static const RE2 heading("(?i)(host|node|server|machine)s?_?(name|list)?|name");
  return RE2::FullMatch(word, heading);
}

// "gpu" of "gpu07.example".
std::string StemOf(const std::string& name) {
  return name.substr(0, name.find_first_of("0123456789[."));
}

// The words that name hosts.
std::vector<std::string> NamesAmong(const std::vector<std::string>& words) {
  static const RE2 slurm_node("(?i)NodeName=(.*)");
  static const RE2 number_or_setting(R"(\d+(\.\d+)?|.*=.*)");
  std::vector<std::string> names;
  for (const std::string& word : words) {
    if (std::string name; RE2::FullMatch(word, slurm_node, &name)) {
      if (Lowercase(name) != "default") names.push_back(name);
    } else if (!RE2::FullMatch(word, number_or_setting)) {
      // "name:8" is how MPICH gives the slots, and "node/name" how kubectl lists nodes.
      names.push_back(word.substr(0, word.find(':')).substr(word.starts_with("node/") ? 5 : 0));
    }
  }
  return names;
}

class HostListParser {
 public:
  explicit HostListParser(bool has_one_line) : has_one_line_(has_one_line) {}

  absl::Status AddLine(std::vector<std::string> words) {
    if (std::exchange(at_first_line_, false) && !has_one_line_ &&
        std::ranges::any_of(words, IsHostHeading)) {
      if (!IsHostHeading(words.front()))
        return InvalidArgument("the hosts must be the first column");
      is_table_ = true;
      return absl::OkStatus();
    }
    const auto is_setting = [](const std::string& word) {
      return word.find('=') != std::string::npos;
    };
    if (is_table_) words.resize(1);
    // Commas inside a setting, as in "Features=a,b", part no hosts.
    if (const auto setting = std::find_if(words.begin() + 1, words.end(), is_setting);
        setting != words.end()) {
      words.erase(setting, words.end());
    }
    if (is_setting(words.front()) && NamesAmong({words.front()}).empty()) return absl::OkStatus();
    const std::vector<std::string> names = NamesAmong(words);
    if (names.empty()) return InvalidArgument("{} is not a host name", Quote(words.front()));
    // Slurm's lists have ranges, and no further columns.
    const bool is_list = has_one_line_ || std::ranges::any_of(names, [](const std::string& name) {
                           return name.find('[') != std::string::npos;
                         });
    for (const std::string& name : names) {
      if (!is_list && StemOf(name) != StemOf(names.front())) {
        return InvalidArgument(
            "{} could be a host or a further column; give each host a line, or "
            "begin the file with a heading such as \"host,rack\"",
            Quote(name));
      }
      XLA_DEV_RETURN_IF_ERROR(ExpandRanges(name, hosts));
    }
    return absl::OkStatus();
  }

  std::vector<std::string> hosts;

 private:
  const bool has_one_line_;
  bool at_first_line_ = true;
  bool is_table_ = false;
};

}  // namespace

absl::StatusOr<std::vector<std::string>> ParseHostList(std::string_view text) {
  const std::vector<std::string> lines =
      Split(text, text.find('\n') == std::string_view::npos ? '\r' : '\n');
  const auto has_words = [](const std::string& line) {
    return !Trim(line.substr(0, line.find('#'))).empty();
  };
  HostListParser parser(std::ranges::count_if(lines, has_words) == 1);
  for (size_t i = 0; i < lines.size(); ++i) {
    absl::StatusOr<std::vector<std::string>> words = WordsOf(lines[i]);
    if (words.ok() && words->empty()) continue;
    XLA_DEV_RETURN_IF_ERROR(
        Annotate(words.ok() ? parser.AddLine(*std::move(words)) : words.status(),
                 fmt::format("line {}", i + 1)));
  }
  if (parser.hosts.empty()) return InvalidArgument("it names no host");
  return std::move(parser.hosts);
}

absl::StatusOr<std::vector<std::string>> ReadHostList(const std::string& path) {
  const absl::StatusOr<std::string> text = ReadText(path, 16 * kMiB);
  if (!text.ok()) return Annotate(text.status(), "cannot read " + Quote(path));
  absl::StatusOr<std::vector<std::string>> hosts = ParseHostList(*text);
  if (!hosts.ok()) return Annotate(hosts.status(), Quote(path));
  return hosts;
}

std::string FoldHostNames(const std::set<std::string>& hosts) {
  static const RE2 kNumbered(R"((.*?)(\d{1,9})(\D*))");
  // By what stands before and after a name's last number.
  std::map<std::pair<std::string, std::string>, std::vector<std::string>> numbers;
  for (const std::string& host : hosts) {
    std::string before = host;
    std::string number;
    std::string after;
    if (IsPlainHostName(host)) RE2::FullMatch(host, kNumbered, &before, &number, &after);
    numbers[{before, number.empty() ? "" : "]" + after}].push_back(number);
  }
  std::vector<std::string> names;
  for (auto& [around, all] : numbers) {
    if (all.size() == 1) {
      names.push_back(around.first + all[0] + around.second.substr(all[0].empty() ? 0 : 1));
      continue;
    }
    std::ranges::sort(all, {}, [](const std::string& one) { return std::pair(one.size(), one); });
    std::vector<std::string> ranges;
    for (size_t first = 0, last = 0; first < all.size(); first = ++last) {
      // A range keeps the width of its first number, so that gpu09 and gpu9 stay apart.
      while (last + 1 < all.size() &&
             all[last + 1] == fmt::format("{:0{}}", std::stol(all[last]) + 1, all[first].size()))
        ++last;
      ranges.push_back(first == last ? all[first] : all[first] + "-" + all[last]);
    }
    names.push_back(around.first + "[" + Join(ranges, ",") + around.second);
  }
  return Join(names, ",");
}

bool IsPlainHostName(std::string_view name) {
  return !name.empty() && absl::ascii_isalnum(name.front()) &&
         std::ranges::all_of(name, [](char c) {
           return absl::ascii_isalnum(c) || c == '-' || c == '.' || c == '_';
         });
}

}  // namespace xla_dev::check
