#include "app/cli/redact.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <vector>

#include <absl/functional/function_ref.h>
#include <absl/strings/ascii.h>
#include <re2/re2.h>

#include "system/command_line.h"
#include "xla_dev/base/files.h"
#include "xla_dev/base/text.h"

namespace xla_dev {
namespace {

constexpr std::string_view kMask = "[secret]";

// A shorter text is too likely to stand elsewhere by chance.
constexpr size_t kShortestSecret = 6;

bool IsSecret(std::string_view name, std::string_view value) {
  static const RE2 surely(
      R"((?i)(TOKEN|SECRET|PASSW(OR)?D|PASSPHRASE|CREDENTIALS?|(API|ACCESS|PRIVATE)[_-]?KEY|_PWD)\d*($|[_-]))");
  // Benchmarks have parameters with these names too, but with short values.
  static const RE2 perhaps(R"((?i)(^|[_-])(KEY|PASS|PAT|AUTH|AUTHORIZATION|JWT|COOKIE|WEBHOOK|DSN)([_-]URL)?$)");
  static const RE2 about_one(R"((?i)[_-](FILE|PATH|DIR|NAME|TYPE|COUNT|LIMIT|LENGTH|SIZE)$|TOKEN[_-]IDS?$)");
  constexpr size_t kShortestKey = 12;
  const std::string word(name);
  return !value.empty() && !RE2::PartialMatch(word, about_one) &&
         (RE2::PartialMatch(word, surely) ||
          (value.size() >= kShortestKey && RE2::PartialMatch(word, perhaps)));
}

// The password, or a user's name that stands alone and is long enough to be a token.
const RE2& PasswordInUrl() {
  static const RE2 pattern(R"(//(?:[^\s/:@"]*:([^\s/"]+)|([^\s/:@"]{16,}))@)", RE2::Latin1);
  return pattern;
}

// The secrets in this process's variables and arguments, and in the commands within its arguments.
class SecretFinder {
 public:
  std::vector<std::string> Find() {
    for (char** variable = environ; *variable != nullptr; ++variable) AddAssignment(*variable);
    AddWords(Split(ReadSystemFile("/proc/self/cmdline"), '\0'));
    // A number could be any figure of a report.
    std::erase_if(secrets_, [](const std::string& one) {
      return one.size() < kShortestSecret || one.find_first_not_of("0123456789.-") == std::string::npos;
    });
    std::ranges::sort(secrets_, std::greater(), &std::string::size);
    return std::move(secrets_);
  }

 private:
  void Add(std::string_view name, std::string_view value) {
    if (!IsSecret(name, value)) return;
    for (const std::string& line : Split(value, '\n')) secrets_.emplace_back(Trim(line));
  }

  void AddAssignment(const std::string& word) {
    static const RE2 assignment(R"((?s)([\w-]+)=(.*))", RE2::Latin1);
    static const RE2 header(R"((?i)\b(?:Bearer|Authorization: *\w+|Token:|Key:) +([\w.~+/=-]{8,}))", RE2::Latin1);
    std::string first;
    std::string second;
    if (RE2::FullMatch(word, assignment, &first, &second)) Add(first, second);
    if (RE2::PartialMatch(word, PasswordInUrl(), &first, &second)) secrets_.push_back(first + second);
    if (RE2::PartialMatch(word, header, &first)) secrets_.push_back(first);
  }

  void AddWords(const std::vector<std::string>& words) {
    for (size_t i = 0; i < words.size(); ++i) {
      const std::string& word = words[i];
      AddAssignment(word);
      if (i > 0 && words[i - 1].starts_with("--") && words[i - 1].find('=') == std::string::npos && !word.starts_with('-'))
        Add(words[i - 1], word);
      const std::vector<std::string> inner =
          SplitWords(word.substr(word.starts_with("--") ? word.find('=') + 1 : 0)).value_or(std::vector<std::string>());
      if (inner.size() > 1) AddWords(inner);
    }
  }

  std::vector<std::string> secrets_;
};

// The length of the beginning of `text` that stands for `original`. Each format escapes punctuation
// in its own way, a terminal's lines are wrapped, and a long text is cut short with dots.
std::optional<size_t> MatchEscaped(std::string_view text, std::string_view original) {
  static const RE2 entity(R"(&#?\w+;|\\+u00[[:xdigit:]]{2}|\\+[tr]|%[[:xdigit:]]{2}|\s+|'\\+''|\?)");
  re2::StringPiece rest(text.data(), text.size());
  const auto consume = [&](std::string_view start) {
    const bool found = std::string_view(rest.data(), rest.size()).starts_with(start);
    if (found) rest.remove_prefix(start.size());
    return found;
  };
  for (size_t i = 0; i < original.size(); ++i) {
    const std::string_view letter = original.substr(i, 1);
    if (absl::ascii_isalnum(letter[0]) ? consume(letter) : RE2::Consume(&rest, entity)) continue;
    if (!absl::ascii_isalnum(letter[0])) {
      const bool was_escaped = letter != "\\" && consume("\\");
      if (consume(letter) || (was_escaped && consume("\\") && consume(letter))) {
        if ((letter == "\"" || letter == "\\") && original.substr(i + 1, 1) != letter && i + 1 < original.size()) consume(letter);
        consume("&#8288;");
        continue;
      }
    }
    if (i < kShortestSecret || !(consume("...") || consume("…"))) return std::nullopt;
    break;
  }
  return text.size() - rest.size();
}

// A part of a text, and what takes its place.
struct Edit {
  size_t start;
  size_t length;
  std::string_view replacement;
};

// Asks `edit_at` about each place where `mark` stands.
void EditAtEach(std::string& text, std::string_view mark,
                absl::FunctionRef<std::optional<Edit>(size_t at)> edit_at) {
  std::string edited;
  size_t done = 0;
  for (size_t at = text.find(mark); at != std::string::npos; at = text.find(mark, std::max(done, at + 1))) {
    const std::optional<Edit> edit = edit_at(at);
    if (!edit || edit->start < done) continue;
    edited.append(text, done, edit->start - done).append(edit->replacement);
    done = edit->start + edit->length;
  }
  if (done > 0) text = edited.append(text, done);
}

bool IsWordLetter(char letter) { return absl::ascii_isalnum(letter) || letter == '_'; }

// The characters on both sides of a match, with a space for an end of the text.
using IsWhole = absl::FunctionRef<bool(char before, char after)>;

void ReplaceEscaped(std::string& text, std::string_view original, std::string_view replacement,
                    IsWhole is_whole) {
  const auto unescaped = [](char letter) { return absl::ascii_isalnum(letter) || letter == '/'; };
  const auto start = std::ranges::find_if(original, unescaped);
  const std::string_view rest(start, original.end());
  const std::string_view mark(start, std::find_if_not(start, original.end(), unescaped));
  if (mark.empty()) return;
  EditAtEach(text, mark.substr(0, kShortestSecret), [&](size_t at) -> std::optional<Edit> {
    const std::optional<size_t> length = MatchEscaped(std::string_view(text).substr(at), rest);
    if (!length || !is_whole(at > 0 ? text[at - 1] : ' ', at + *length < text.size() ? text[at + *length] : ' '))
      return std::nullopt;
    return Edit{at, *length, replacement};
  });
}

// These also find what an earlier run stored, and values too short to be looked for elsewhere.
void MaskAssignments(std::string& text) {
  EditAtEach(text, "=", [&](size_t at) -> std::optional<Edit> {
    size_t start = at;
    while (start > 0 && (IsWordLetter(text[start - 1]) || text[start - 1] == '-')) --start;
    const std::string_view name = std::string_view(text).substr(start, at - start);
    // A benchmark's name may have a parameter such as token=word.
    const bool is_setting = name.starts_with("--") || std::ranges::none_of(name, absl::ascii_islower) ||
                            (start > 0 && std::string_view("?&;").find(text[start - 1]) != std::string_view::npos);
    if (!is_setting) return std::nullopt;
    const size_t end = std::min(text.find_first_of(" \t\r\n\"'`\\<&,|", at), text.size());
    if (!IsSecret(name, std::string_view(text).substr(at + 1, end - at - 1))) return std::nullopt;
    return Edit{at + 1, end - at - 1, kMask};
  });
}

void MaskUrls(std::string& text) {
  EditAtEach(text, "//", [&](size_t at) -> std::optional<Edit> {
    re2::StringPiece rest(text.data() + at, text.size() - at);
    re2::StringPiece password;
    re2::StringPiece token;
    if (!RE2::Consume(&rest, PasswordInUrl(), &password, &token)) return std::nullopt;
    const re2::StringPiece& secret = password.empty() ? token : password;
    return Edit{static_cast<size_t>(secret.data() - text.data()), secret.size(), kMask};
  });
}

void ShortenHome(std::string& text) {
  const char* const variable = std::getenv("HOME");
  std::string_view home = variable == nullptr ? "" : variable;
  while (home.ends_with('/')) home.remove_suffix(1);
  if (!home.starts_with('/')) return;
  // Neither /mnt/home/ann nor /home/anna is in /home/ann.
  const auto continues_a_name = [](char letter) {
    return IsWordLetter(letter) || letter == '.' || letter == '-';
  };
  ReplaceEscaped(text, home, "~", [&](char before, char after) {
    return !continues_a_name(before) && before != '~' && before != '<' && !continues_a_name(after);
  });
}

}  // namespace

std::string Redact(std::string text) {
  static const std::vector<std::string> secrets = SecretFinder().Find();
  for (const std::string& secret : secrets) {
    // A password such as "benchmarks" must not damage a key of JSON or a tag of HTML.
    const bool is_word = std::ranges::all_of(secret, [](char letter) { return absl::ascii_islower(letter) || letter == '_'; });
    ReplaceEscaped(text, secret, kMask, [&](char before, char after) {
      return !is_word || !(IsWordLetter(before) || IsWordLetter(after) || before == '<' ||
                           (before == '/' && after == '>') || (before == '"' && after == '"' && secret.size() < 16));
    });
  }
  MaskAssignments(text);
  MaskUrls(text);
  ShortenHome(text);
  return text;
}

}  // namespace xla_dev
