#include "pjrt/placement.h"

#include <cstring>

#include <absl/functional/function_ref.h>

#include "xla_dev/base/status.h"

namespace xla_dev::pjrt {
namespace {

// Calls `visit` with the byte offsets of each of a shard's rows, in the shard and in the whole
// array.
void ForEachRow(const Placement& placement, size_t device, size_t shard_bytes,
                absl::FunctionRef<void(size_t in_shard, size_t in_whole, size_t bytes)> visit) {
  const Dimensions& whole = placement.whole.dimensions;
  Dimensions extent = placement.shard.dimensions;
  extent.insert(extent.begin(), whole.size() - extent.size(), 1);
  const size_t width = placement.whole.element_bytes();
  const size_t row_bytes = extent.back() * width;
  for (size_t at = 0; at < shard_bytes; at += row_bytes) {
    size_t rest = at / width;
    size_t offset = 0;
    size_t stride = width;
    for (size_t d = whole.size(); d-- > 0; stride *= whole[d]) {
      offset += (placement.origins[device][d] + rest % extent[d]) * stride;
      rest /= extent[d];
    }
    visit(at, offset, row_bytes);
  }
}

}  // namespace

absl::StatusOr<std::vector<Literal>> Placement::Split(const Literal& array) const {
  if (whole == shard) return std::vector(origins.size(), array);
  std::vector<Literal> shards;
  for (size_t device = 0; device < origins.size(); ++device) {
    XLA_DEV_ASSIGN_OR_RETURN(const Literal part, CreateArray(shard));
    ForEachRow(*this, device, part.bytes().size(), [&](size_t to, size_t from, size_t bytes) {
      std::memcpy(&part.bytes()[to], &array.bytes()[from], bytes);
    });
    shards.push_back(part);
  }
  return shards;
}

absl::StatusOr<Literal> Placement::Join(std::span<const Literal> shards) const {
  if (whole == shard) return shards.front();
  XLA_DEV_ASSIGN_OR_RETURN(Literal array, CreateArray(whole));
  for (size_t device = origins.size(); device-- > 0;) {
    const Bytes part = shards[device].bytes();
    ForEachRow(*this, device, part.size(), [&](size_t from, size_t to, size_t bytes) {
      std::memcpy(&array.bytes()[to], &part[from], bytes);
    });
  }
  return array;
}

}  // namespace xla_dev::pjrt
