#include "app/cli/redact.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <vector>

#include <absl/functional/function_ref.h>
#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <re2/re2.h>

#include "system/command_line.h"
#include "xla_dev/base/files.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev {
namespace {

// A shorter text is too likely to stand elsewhere by chance.
constexpr size_t kShortestSecret = 6;

bool IsSecret(std::string_view name, std::string_view value) {
  static const RE2 surely(
      R"((?i)(TOKEN|(API|ACCESS|PRIVATE)[_-]?KEY|_PWD)\d*$|(SECRET|PASSW(OR)?D|PASSPHRASE|CREDENTIALS?)\d*($|[._-]))");
  // Benchmarks have parameters with these names too, but with short values.
  static const RE2 perhaps(
      R"((?i)(^|[._-])((KEY|PASS|PAT|AUTH|AUTHORIZATION|JWT|COOKIE|WEBHOOK|DSN)([_-]URL)?$|TOKEN[._-]))");
  static const RE2 harmless(
      R"((?i)[._-](FILE|PATH|DIR|NAME|TYPE|COUNT|LIMIT|LENGTH|SIZE)$|(^|[._-])(PAD|[BE]OS|UNK|SEP|MASK|STOP|MAX|PER)[_-]TOKEN|(CACHE|SORT|PUBLIC)[_-]KEY)");
  constexpr size_t kShortestKey = 12;
  const std::string word(name);
  return !value.empty() && !RE2::PartialMatch(word, harmless) &&
         (RE2::PartialMatch(word, surely) ||
          (value.size() >= kShortestKey && RE2::PartialMatch(word, perhaps)));
}

// The password, or a user's name that stands alone and is long enough to be a token.
const RE2& PasswordInUrl() {
  static const RE2 pattern(R"(//(?:[^\s/:@"]*:([^\s/"]+|[^\d\s"][^\s"@]*)|([^\s/:@"]{16,}))@)",
                           RE2::Latin1);
  return pattern;
}

// The secrets in this process's variables and arguments, and in the commands within its arguments.
class SecretFinder {
 public:
  std::vector<std::string> Find() {
    for (char** variable = environ; *variable != nullptr; ++variable) AddAssignment(*variable);
    AddWords(Split(ReadFile("/proc/self/cmdline", 16 * kMiB).value_or(""), '\0'));
    // A number could be any figure of a report.
    std::erase_if(secrets_, [](const std::string& one) {
      return one.find_first_not_of("0123456789.-") == std::string::npos;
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
    static const RE2 whole(R"((?s)([\w.-]+)=(.*))", RE2::Latin1);
    // As in a header, a connection string or JSON. A plain word after a colon is prose.
    static const RE2 inner(
        R"re(([\w.-]+)(?:=|": *"|: *(?:(?i:Bearer|Basic|token) +)?)([^\s"',;&]+))re", RE2::Latin1);
    static const RE2 bearer(R"((?i)\b(?:Bearer|Authorization: *\w+) +([^\s"',;]+))", RE2::Latin1);
    std::string first;
    std::string second;
    if (RE2::FullMatch(word, whole, &first, &second)) Add(first, second);
    for (re2::StringPiece rest(word); RE2::FindAndConsume(&rest, inner, &first, &second);) {
      const bool is_prose = std::ranges::all_of(second, absl::ascii_isalpha) &&
                            word.find(first + ": " + second) != std::string::npos;
      if (!is_prose) Add(first, second);
    }
    if (RE2::PartialMatch(word, PasswordInUrl(), &first, &second))
      secrets_.push_back(first + second);
    if (RE2::PartialMatch(word, bearer, &first)) secrets_.push_back(first);
  }

  void AddWords(const std::vector<std::string>& words) {
    for (size_t i = 0; i < words.size(); ++i) {
      const std::string& word = words[i];
      AddAssignment(word);
      const std::string flag = i > 0 && !word.starts_with('-') ? words[i - 1] : "";
      if (flag.starts_with('-') && flag.find('=') == std::string::npos) Add(flag, word);
      if (const size_t colon = word.find(':');
          (flag == "-u" || flag == "--user") && colon != std::string::npos)
        Add("password", word.substr(colon + 1));
      const std::vector<std::string> inner =
          SplitWords(word.substr(word.starts_with("--") ? word.find('=') + 1 : 0))
              .value_or(std::vector<std::string>());
      if (inner.size() > 1) AddWords(inner);
    }
  }

  std::vector<std::string> secrets_;
};

bool IsLetter(char letter) { return absl::ascii_isalnum(letter) || !absl::ascii_isascii(letter); }

// The length of the beginning of `text` that stands for `secret`, which begins with a letter. Each
// format escapes punctuation in its own way, so any punctuation matches any other. A long text may
// have been cut short with dots.
std::optional<size_t> MatchEscaped(std::string_view text, std::string_view secret) {
  static const RE2 punctuation(
      R"(&#?\w+;|\\u00[[:xdigit:]]{2}|\\[tr]|%[[:xdigit:]]{2}|[^[:alnum:]])", RE2::Latin1);
  constexpr size_t kLongestEscape = 32;
  size_t at = 0;
  for (size_t done = 0; done < secret.size();) {
    const std::string_view rest = text.substr(at);
    if (rest.starts_with(secret[done])) {
      ++at;
      ++done;
      if (IsLetter(secret[done - 1])) continue;
    } else if (rest.starts_with("...") || rest.starts_with("…")) {
      return done >= kShortestSecret ? std::optional(at) : std::nullopt;
    } else if (IsLetter(secret[done])) {
      return std::nullopt;
    }
    const size_t gap = done;
    while (done < secret.size() && !IsLetter(secret[done])) ++done;
    if (done == secret.size())
      return at + (text.substr(at).starts_with(secret.substr(gap)) ? done - gap : 0);
    re2::StringPiece ahead(text.data() + at,
                           std::min(text.size() - at, kLongestEscape * (done - gap + 1)));
    const auto goes_on = [&] {
      const std::string_view there = text.substr(ahead.data() - text.data());
      return there.starts_with(secret[done]) || there.starts_with("...") || there.starts_with("…");
    };
    while (!goes_on() && RE2::Consume(&ahead, punctuation)) continue;
    at = ahead.data() - text.data();
  }
  return at;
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
  for (size_t at = text.find(mark); at != std::string::npos;
       at = text.find(mark, std::max(done, at + 1))) {
    const std::optional<Edit> edit = edit_at(at);
    if (!edit || edit->start < done) continue;
    edited.append(text, done, edit->start - done).append(edit->replacement);
    done = edit->start + edit->length;
  }
  if (done > 0) text = edited.append(text, done);
}

bool IsWordLetter(char letter) { return absl::ascii_isalnum(letter) || letter == '_'; }

// A space beyond either end of the text.
char LetterAt(const std::string& text, size_t at) { return at < text.size() ? text[at] : ' '; }

void MaskValue(std::string& text, std::string_view secret) {
  const bool is_word = std::ranges::all_of(
      secret, [](char letter) { return absl::ascii_islower(letter) || letter == '_'; });
  secret.remove_prefix(std::ranges::find_if(secret, IsLetter) - secret.begin());
  // Masking half of an escape at its end would damage the format.
  while (secret.ends_with('\\') || secret.ends_with('"') || secret.ends_with('&'))
    secret.remove_suffix(1);
  if (secret.size() < kShortestSecret) return;
  const size_t letters = std::ranges::find_if_not(secret, IsLetter) - secret.begin();
  EditAtEach(text, secret.substr(0, std::min(letters, kShortestSecret)),
             [&](size_t at) -> std::optional<Edit> {
               const std::optional<size_t> length =
                   MatchEscaped(std::string_view(text).substr(at), secret);
               if (!length) return std::nullopt;
               // A password such as "benchmarks" must not damage a key of JSON or a tag of HTML.
               constexpr size_t kLongestKey = 16;
               const char before = LetterAt(text, at - 1);
               const char after = LetterAt(text, at + *length);
               const bool is_markup =
                   before == '<' || (before == '/' && after == '>') ||
                   (before == '"' && after == '"' && secret.size() <= kLongestKey);
               if (is_word && (IsWordLetter(before) || IsWordLetter(after) || is_markup))
                 return std::nullopt;
               return Edit{at, *length, kMask};
             });
}

// pytest shortens a long text in its middle.
void MaskEndOfValue(std::string& text, std::string_view secret) {
  EditAtEach(text, "...", [&](size_t at) -> std::optional<Edit> {
    const std::string_view rest = std::string_view(text).substr(at + 3);
    for (std::string_view end = secret; end.size() >= kShortestSecret; end.remove_prefix(1)) {
      if (rest.starts_with(end)) return Edit{at + 3, end.size(), kMask};
    }
    return std::nullopt;
  });
}

// These also find what an earlier run stored, and values too short to be looked for elsewhere.
void MaskAssignments(std::string& text) {
  EditAtEach(text, "=", [&](size_t at) -> std::optional<Edit> {
    size_t start = at;
    while (start > 0 &&
           (IsWordLetter(text[start - 1]) || text[start - 1] == '-' || text[start - 1] == '.'))
      --start;
    const std::string_view name = std::string_view(text).substr(start, at - start);
    // A benchmark's name may have a parameter such as token=word.
    const bool is_setting =
        name.starts_with('-') || std::ranges::none_of(name, absl::ascii_islower) ||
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
  const auto continues_a_name = [&](size_t at) {
    return IsWordLetter(LetterAt(text, at)) ||
           std::string_view(".-~").find(LetterAt(text, at)) != std::string_view::npos;
  };
  const std::string in_markdown = absl::StrReplaceAll(std::string(home), {{"_", "\\_"}});
  for (const std::string_view spelling : {home, std::string_view(in_markdown)}) {
    EditAtEach(text, spelling, [&](size_t at) -> std::optional<Edit> {
      if (continues_a_name(at - 1) || continues_a_name(at + spelling.size())) return std::nullopt;
      return Edit{at, spelling.size(), "~"};
    });
  }
}

}  // namespace

std::string Redact(std::string text) {
  static const std::vector<std::string> secrets = SecretFinder().Find();
  for (const std::string& secret : secrets) {
    MaskValue(text, secret);
    MaskEndOfValue(text, secret);
  }
  MaskAssignments(text);
  MaskUrls(text);
  ShortenHome(text);
  return text;
}

}  // namespace xla_dev
