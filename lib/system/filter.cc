#include "system/filter.h"

#include <algorithm>
#include <iterator>

#include <re2/re2.h>
#include <re2/set.h>

#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev {
namespace {

RE2::Options PosixOptions(int64_t memory) {
  RE2::Options options(RE2::Quiet);
  options.set_posix_syntax(true);
  options.set_perl_classes(true);  // People write \d.
  options.set_word_boundary(true);
  options.set_one_line(true);
  options.set_never_capture(true);
  options.set_max_mem(memory);
  return options;
}

}  // namespace

absl::StatusOr<Filter> Filter::Compile(const std::string& text, std::string_view role) {
  constexpr size_t kLongest = 8192;
  if (text.size() > kLongest)
    return InvalidArgument("the {} is over {} bytes long", role, kLongest);
  Filter filter;
  if (text.empty() || text == "all") return filter;
  filter.excludes_ = text.starts_with('-');
  filter.regex_ =
      std::make_shared<RE2>(text.substr(filter.excludes_ ? 1 : 0), PosixOptions(2 * kMiB));
  if (filter.regex_->ok()) return filter;
  return InvalidArgument("the {} {} is not a regular expression that can be used: {}", role,
                         Quote(text), Printable(filter.regex_->error()));
}

bool Filter::Keeps(const std::string& name) const {
  return !regex_ || RE2::PartialMatch(name, *regex_) != excludes_;
}

struct FilterSet::Compiled {
  RE2::Set set{PosixOptions(64 * kMiB), RE2::UNANCHORED};
};

absl::Status FilterSet::Add(const std::string& text, std::string_view role) {
  constexpr int64_t kLargestProgram = 500'000;
  XLA_DEV_ASSIGN_OR_RETURN(const Filter filter, Filter::Compile(text, role));
  if (filter.excludes_) excluding_.push_back(static_cast<int>(patterns_.size()));
  patterns_.push_back(filter.regex_ ? filter.regex_->pattern() : "");
  program_size_ += filter.regex_ ? filter.regex_->ProgramSize() : 1;
  if (program_size_ <= kLargestProgram) return absl::OkStatus();
  return InvalidArgument("the patterns together spell out to more than the limit, {} characters",
                         kLargestProgram);
}

absl::Status FilterSet::Compile() {
  if (patterns_.empty()) return absl::OkStatus();
  auto compiled = std::make_shared<Compiled>();
  for (const std::string& pattern : patterns_) compiled->set.Add(pattern, nullptr);
  if (!compiled->set.Compile()) return InvalidArgument("the patterns together are too large");
  compiled_ = std::move(compiled);
  return absl::OkStatus();
}

std::vector<int> FilterSet::Keeping(const std::string& name) const {
  std::vector<int> matching;
  if (compiled_) compiled_->set.Match(name, &matching);
  std::ranges::sort(matching);
  std::vector<int> keeping;
  std::ranges::set_symmetric_difference(matching, excluding_, std::back_inserter(keeping));
  return keeping;
}

std::string EscapePattern(std::string_view name) {
  std::string pattern;
  for (const char letter : name) {
    if (std::string_view(".[\\()*+?{|^$").find(letter) != std::string_view::npos) pattern += '\\';
    pattern += letter;
  }
  return pattern;
}

}  // namespace xla_dev
