#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "xla_dev/shape/literal.h"

// XLA's arrays, which have more element types than the runtime's.
namespace xla_dev::pjrt {

struct ElementType {
  bool is_complex() const { return name.starts_with('c'); }
  // Whether the type has 8 bits or fewer and is unknown to the runtime. The host stores it as u8.
  bool is_narrow() const { return stored_as == PrimitiveType::kU8 && name != "u8"; }

  std::string_view name;  // As in HLO.
  int xla_number;
  int api_number;
  PrimitiveType stored_as;  // For a complex type, the type of each of its two parts.
};

std::span<const ElementType> ElementTypes();
// `name` must be that of one of ElementTypes().
const ElementType& ElementNamed(std::string_view name);

struct ArrayType {
  // The row-major shape in which the host stores it. Complex numbers add a last dimension of 2.
  absl::StatusOr<Shape> Stored() const;
  size_t element_bytes() const;
  // "c64[2,3]".
  std::string ToString() const;

  bool operator==(const ArrayType&) const = default;

  const ElementType* element;
  Dimensions dimensions;
};

// Gives zeros, aligned to only 16 bytes as NumPy's arrays are, so that an upload copies them as it
// does a script's. A large array is not on the heap, whose state decides much of a step's time on a
// CPU.
absl::StatusOr<Literal> CreateArray(const Shape& shape);
absl::StatusOr<Literal> CreateArray(const ArrayType& type);
absl::StatusOr<Literal> CopyArray(const Literal& array);

// The values that a program accepts in an input, for drawing random ones.
struct Domain {
  int64_t table_rows = 0;  // If not 0, the input's integers index a table of so many rows.
  bool is_positive = false;
};

// As RandomLiteral, but within `domain`. Narrow types get small finite values.
absl::StatusOr<Literal> RandomArray(const ArrayType& type, uint64_t seed,
                                    const Domain& domain = {});

// How one of a program's arrays is spread over its devices.
struct Placement {
  // Split and Join take and give row-major arrays, with one shard for each device.
  absl::StatusOr<std::vector<Literal>> Split(const Literal& array) const;
  // Where several devices hold the same part, the first device's copy is used.
  absl::StatusOr<Literal> Join(std::span<const Literal> shards) const;

  bool operator==(const Placement&) const = default;

  ArrayType whole;  // With several replicas, the first dimension counts the replicas.
  ArrayType shard;
  Layout layout;                    // The layout of a shard on its device.
  std::vector<Dimensions> origins;  // Where in `whole` each device's shard begins.
  bool is_offloaded = false;        // The array is kept in the host's pinned memory.
};

// The type of each whole array, as text.
std::vector<std::string> WholeTypes(std::span<const Placement> arrays);

}  // namespace xla_dev::pjrt
