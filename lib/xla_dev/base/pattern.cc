#include "xla_dev/base/pattern.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "xla_dev/base/status.h"

namespace xla_dev {
namespace {

static_assert(std::endian::native == std::endian::little);
constexpr size_t kBlock = sizeof(uint64_t);

// Sends neighbouring seeds to places that are far apart.
uint64_t Scatter(uint64_t seed) {
  for (int round = 0; round < 3; ++round) seed = (seed ^ (seed >> 31)) * 0xd6e8feb86659fd93 + 1;
  return seed;
}

}  // namespace

Pattern::Pattern(uint64_t seed) : start_(Scatter(seed)) {}

std::byte Pattern::ByteAt(uint64_t offset) const {
  return static_cast<std::byte>(Block(offset / kBlock) >> (offset % kBlock * 8));
}

void Pattern::Fill(Bytes bytes, uint64_t offset) const {
  const Pattern pattern = *this;  // A local copy cannot alias `bytes`, which keeps the loop tight.
  size_t at = 0;
  for (; at < bytes.size() && (offset + at) % kBlock != 0; ++at) bytes[at] = ByteAt(offset + at);
  for (uint64_t index = (offset + at) / kBlock; at + kBlock <= bytes.size(); at += kBlock) {
    const uint64_t block = pattern.Block(index++);
    std::memcpy(&bytes[at], &block, kBlock);
  }
  for (; at < bytes.size(); ++at) bytes[at] = ByteAt(offset + at);
}

absl::Status Pattern::Verify(ConstBytes bytes, uint64_t offset) const {
  std::array<std::byte, 4096> expected{};
  for (size_t at = 0; at < bytes.size(); at += expected.size()) {
    const ConstBytes piece = bytes.subspan(at, std::min(expected.size(), bytes.size() - at));
    Fill(Bytes(expected).first(piece.size()), offset + at);
    if (std::memcmp(piece.data(), expected.data(), piece.size()) == 0) continue;
    const auto [got, want] = std::ranges::mismatch(piece, expected);
    return DataLoss("wrong data at byte {}: expected {:#04x}, found {:#04x}",
                    offset + at + (got - piece.begin()), static_cast<int>(*want),
                    static_cast<int>(*got));
  }
  return absl::OkStatus();
}

}  // namespace xla_dev
