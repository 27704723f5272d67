#include "reports/check/digests.h"

#include <algorithm>
#include <bit>
#include <charconv>

#include <fmt/format.h>

#include "xla_dev/base/units.h"

namespace xla_dev::check {
namespace {

constexpr size_t kStepLetters = 16;
constexpr size_t kResultLetters = 4;

std::string DescribeBits(int64_t bits) {
  return "in at least " + FormatCount(std::max<int64_t>(bits, 1), "bit");
}

int BitsBetween(Digest one, Digest other) {
  return std::popcount(static_cast<uint32_t>(one ^ other));
}

size_t FirstMismatch(std::string_view one, std::string_view other) {
  return std::ranges::mismatch(one, other).in1 - one.begin();
}

}  // namespace

std::string RoundDigests::Spell() const {
  constexpr size_t kMostResults = 500;
  constexpr uint32_t kOddFactor = 0x9e3779b1;
  std::string text;
  for (size_t first = 0; first < all.size(); first += results) {
    uint32_t hash = 0;
    uint32_t words = 0;
    for (const Digest digest : std::span(all).subspan(first, results)) {
      hash = hash * kOddFactor + static_cast<uint32_t>(digest >> 32);
      words ^= static_cast<uint32_t>(digest);
    }
    text += fmt::format("{:08x}{:08x}", hash, words);
  }
  text += '/';
  for (const Digest digest : std::span(all).first(std::min({results, kMostResults, all.size()})))
    text += fmt::format("{:04x}", static_cast<uint16_t>(digest >> 48 ^ digest >> 32));
  return text;
}

std::string DescribeDifference(const RoundDigests& right, const RoundDigests& wrong,
                               std::span<const std::string> types) {
  const size_t first = std::ranges::mismatch(right.all, wrong.all).in1 - right.all.begin();
  if (first == right.all.size() || right.all.size() != wrong.all.size())
    return "the results differ";
  const size_t step = first / right.results;
  int64_t bits = 0;
  int64_t others = -1;
  for (size_t i = first; i < (step + 1) * right.results; ++i) {
    bits += BitsBetween(right.all[i], wrong.all[i]);
    others += right.all[i] != wrong.all[i] ? 1 : 0;
  }
  const size_t result = first % right.results;
  return fmt::format("result {} ({}){} first at step {}, {}", result, types[result],
                     others > 0 ? fmt::format(" and {} more differ", others) : " differs", step + 1,
                     DescribeBits(bits));
}

std::string DescribeDifference(const std::string& right, const std::string& wrong) {
  const size_t step = FirstMismatch(right, wrong) / kStepLetters;
  const size_t slash = right.find('/');
  if (right.size() != wrong.size() || slash == std::string::npos ||
      (step + 1) * kStepLetters > slash)
    return "the results differ";
  const auto digest_in = [&](const std::string& text) {
    Digest digest = 0;
    std::from_chars(&text[step * kStepLetters], &text[(step + 1) * kStepLetters], digest, 16);
    return digest;
  };
  const size_t letter = FirstMismatch(right.substr(slash + 1), wrong.substr(slash + 1));
  const bool knows_result = step == 0 && slash + 1 + letter < right.size();
  return fmt::format("{} first at step {}, {}",
                     knows_result ? fmt::format("result {} differs", letter / kResultLetters)
                                  : "the results differ",
                     step + 1, DescribeBits(BitsBetween(digest_in(right), digest_in(wrong))));
}

}  // namespace xla_dev::check
