#include "pjrt/array.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <random>

#include <absl/functional/function_ref.h>
#include <absl/strings/str_join.h>

#include "xla_dev/base/status.h"
#include "xla_dev/base/units.h"
#include "xla_dev/shape/element.h"
#include "xla_dev/shape/random_literal.h"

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

std::span<const ElementType> ElementTypes() {
  using enum PrimitiveType;
  static constexpr auto kTypes = std::to_array<ElementType>({
      {"pred", 1, 1, kPred},       {"s8", 2, 2, kS8},           {"s16", 3, 3, kS16},
      {"s32", 4, 4, kS32},         {"s64", 5, 5, kS64},         {"u8", 6, 6, kU8},
      {"u16", 7, 7, kU16},         {"u32", 8, 8, kU32},         {"u64", 9, 9, kU64},
      {"f16", 10, 10, kF16},       {"f32", 11, 11, kF32},       {"f64", 12, 12, kF64},
      {"bf16", 16, 13, kBF16},     {"c64", 15, 14, kF32},       {"c128", 18, 15, kF64},
      {"f8e5m2", 19, 16, kU8},     {"f8e4m3fn", 20, 17, kU8},   {"f8e4m3b11fnuz", 23, 18, kU8},
      {"f8e5m2fnuz", 24, 19, kU8}, {"f8e4m3fnuz", 25, 20, kU8}, {"s4", 21, 21, kU8},
      {"u4", 22, 22, kU8},         {"s2", 26, 24, kU8},         {"u2", 27, 25, kU8},
      {"f8e4m3", 28, 26, kU8},     {"f8e3m4", 29, 27, kU8},     {"f8e8m0fnu", 33, 28, kU8},
      {"f4e2m1fn", 32, 29, kU8},
  });
  return kTypes;
}

const ElementType& ElementNamed(std::string_view name) {
  return *std::ranges::find(ElementTypes(), name, &ElementType::name);
}

absl::StatusOr<Shape> ArrayType::Stored() const {
  Dimensions stored = dimensions;
  if (element->is_complex()) stored.push_back(2);
  return Shape::Array(element->stored_as, stored);
}

size_t ArrayType::element_bytes() const {
  return size_t{element->is_complex() ? 2U : 1U} * ByteWidth(element->stored_as);
}

std::string ArrayType::ToString() const {
  return fmt::format("{}[{}]", element->name, absl::StrJoin(dimensions, ","));
}

absl::StatusOr<Literal> CreateArray(const Shape& shape) {
  constexpr size_t kLarge = 64 * kKiB;
  constexpr size_t kOffset = 16;
  constexpr size_t kLine = 64;
  const size_t size = shape.byte_size() + kLine + kOffset;
  std::shared_ptr<void> memory;
  if (size < kLarge) {
    memory.reset(std::calloc(size, 1), std::free);
  } else if (void* const pages =
                 mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
             pages != MAP_FAILED) {
    madvise(pages, size, MADV_HUGEPAGE);
    memory.reset(pages, [size](void* mapped) { munmap(mapped, size); });
  }
  if (!memory) return ResourceExhausted("cannot allocate {} bytes of host memory", size);
  const size_t skipped = kLine - reinterpret_cast<uintptr_t>(memory.get()) % kLine + kOffset;
  const Bytes bytes(static_cast<std::byte*>(memory.get()) + skipped, shape.byte_size());
  return Literal::Borrow(shape, {&bytes, 1}, memory);
}

absl::StatusOr<Literal> CreateArray(const ArrayType& type) {
  XLA_DEV_ASSIGN_OR_RETURN(const Shape shape, type.Stored());
  return CreateArray(shape);
}

absl::StatusOr<Literal> CopyArray(const Literal& array) {
  XLA_DEV_ASSIGN_OR_RETURN(Literal copy, CreateArray(array.shape()));
  std::ranges::copy(array.bytes(), copy.bytes().begin());
  return copy;
}

absl::StatusOr<Literal> RandomArray(const ArrayType& type, uint64_t seed, const Domain& domain) {
  XLA_DEV_ASSIGN_OR_RETURN(Literal array, CreateArray(type));
  const PrimitiveType stored = type.element->stored_as;
  const int width = ByteWidth(stored);
  const int64_t count = array.shape().element_count();
  const Bytes bytes = array.bytes();
  if (domain.table_rows > 0 && IsInteger(stored) && !type.element->is_narrow()) {
    const Bits largest = std::min<Bits>(domain.table_rows - 1, HighestValue(stored));
    std::mt19937_64 random(seed);
    for (int64_t i = 0; i < count; ++i)
      StoreElement(bytes.data(), width, i, random() % (largest + 1));
    return array;
  }

  // Drawing takes seconds for each gigabyte, so a longer array repeats, with a prime period.
  constexpr int64_t kPeriod = 8'999'993;
  XLA_DEV_ASSIGN_OR_RETURN(const Literal drawn,
                           RandomLiteral(*Shape::Array(stored, {std::min(count, kPeriod)}), seed));
  const Bytes values = drawn.bytes();
  if (domain.is_positive && IsFloat(stored)) {
    for (size_t top = width - 1; top < values.size(); top += width) values[top] &= std::byte{0x7f};
  }
  const std::string_view name = type.element->name;
  for (std::byte& byte : type.element->is_narrow() ? values : Bytes()) {
    if (name.starts_with("f8")) byte |= std::byte{0x30};  // Normal in every format of 8 bits.
    if (name == "s2" || name == "u2") byte &= std::byte{1};
  }
  for (size_t at = 0; at < bytes.size(); at += values.size())
    std::ranges::copy(values.first(std::min(values.size(), bytes.size() - at)), &bytes[at]);
  return array;
}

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

std::vector<std::string> WholeTypes(std::span<const Placement> arrays) {
  std::vector<std::string> types;
  for (const Placement& array : arrays) types.push_back(array.whole.ToString());
  return types;
}

}  // namespace xla_dev::pjrt
