#include <cstdlib>
#include <cstring>
#include <thread>

#include "reports/stats/statistics.h"
#include "tests/perf/ratio.h"
#include "xla_dev/base/pattern.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/units.h"

namespace xla_dev {

void MeasureAllocator(Backend& backend) {
  CachingAllocator& allocator = *backend.allocator(0).value();
  for (const int64_t size : {4 * kKiB, 64 * kKiB, kMiB, 16 * kMiB, 64 * kMiB}) {
    const int64_t count = size > 16 * kMiB ? 500 : 50'000;
    const auto cached = [&] { Require(allocator.Deallocate(allocator.Allocate(size).value())); };
    const auto from_malloc = [&] {
      void* volatile const memory = std::malloc(size);
      std::free(memory);
    };
    PrintRatio(
        "Allocate and free, " + FormatBytes(size), 1, [&] { return MeanTime(count, cached); },
        [&] { return MeanTime(count, from_malloc); });
  }
}

void MeasureTransposing(Backend& backend) {
  constexpr int64_t kSide = 4096;
  const Shape row_major = Shape::Array(PrimitiveType::kU32, {kSide, kSide}).value();
  const Shape column_major =
      Shape::Array(PrimitiveType::kU32, {kSide, kSide}, Layout::ColumnMajor(2)).value();
  const TransferManager& transfers = backend.transfer_manager();
  const Literal literal = Literal::Create(column_major).value();
  const HostBuffer plain = HostBuffer::Allocate(row_major.byte_size()).value();
  const ScopedShapedBuffer buffer =
      transfers.AllocateScopedShapedBuffer(row_major, *backend.allocator(0).value()).value();
  const StreamPool::Lease stream = backend.BorrowStream(0).value();
  const Pattern pattern(1);
  pattern.Fill(literal.bytes());
  const Timer copy = [&] {
    return MeanTime(1, [&] {
      std::memcpy(plain.bytes().data(), literal.bytes().data(), plain.bytes().size());
    });
  };
  PrintRatio(
      "Transposing upload, 64 MiB", 0.5,
      [&] {
        return MeanTime(
            1, [&] { Require(transfers.TransferLiteralToDevice(*stream, literal, buffer)); });
      },
      copy);
  std::ranges::fill(literal.bytes(), std::byte{0});
  PrintRatio(
      "Transposing download, 64 MiB", 0.5,
      [&] {
        return MeanTime(
            1, [&] { Require(transfers.TransferLiteralFromDevice(*stream, buffer, literal)); });
      },
      copy);
  Require(pattern.Verify(literal.bytes()));
}

// What bounds a pipeline of copies, where cores share the way to memory.
void MeasureTwoCopies(Backend& /*backend*/) {
  constexpr size_t kSize = 64 * kMiB;
  const HostBuffer memory = HostBuffer::Allocate(4 * kSize).value();
  Pattern(1).Fill(memory.bytes());
  const auto copy = [&](size_t pair) {
    std::memcpy(&memory.bytes()[2 * pair * kSize], &memory.bytes()[(2 * pair + 1) * kSize], kSize);
  };
  const auto both_at_once = [&] {
    const std::jthread other(copy, 1);
    copy(0);
  };
  PrintRatio(
      "Two threads copying, against one", 0, [&] { return MeanTime(1, both_at_once); },
      [&] { return MeanTime(1, [&] { copy(0), copy(1); }); });
}

}  // namespace xla_dev
