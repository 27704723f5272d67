#include <algorithm>

#include "pjrt/formats/hlo_proto.h"
#include "xla_dev/base/status.h"

namespace xla_dev::pjrt {
namespace {

constexpr int kTiledSharding = 3;

using Numbers = std::vector<int64_t>;

template <typename Repeated>
Numbers ToNumbers(const Repeated& repeated) {
  return {repeated.begin(), repeated.end()};
}

int64_t CappedProduct(std::span<const int64_t> numbers) {
  double product = 1;
  for (const int64_t number : numbers) product *= static_cast<double>(number);
  return static_cast<int64_t>(std::clamp<double>(product, 0, INT32_MAX));
}

// Expands XLA's short form of a list: the numbers from 0, given these dimensions and then
// transposed.
Numbers SpellOutIota(const Numbers& sizes, const Numbers& permutation) {
  Numbers numbers = {0};
  for (const int64_t d : permutation) {
    const int64_t stride = CappedProduct(std::span(sizes).subspan(d + 1));
    Numbers longer;
    for (const int64_t first : numbers) {
      for (int64_t i = 0; i < sizes[d]; ++i) longer.push_back(first + i * stride);
    }
    numbers = std::move(longer);
  }
  return numbers;
}

// Both of XLA's forms lay the devices out in a grid, and divide dimensions along its axes.
struct Grid {
  struct Division {
    int dimension;
    int64_t parts;
    int64_t stride;  // From one part's device to the next one's, in `devices`.
  };

  Numbers devices;                  // In row-major order.
  std::vector<Division> divisions;  // For one dimension, the coarsest first.
};

// Tile dimensions past the array's own count copies of the same part.
Grid GridOfTiles(const wire::Sharding& sharding, int rank) {
  const Numbers sizes = ToNumbers(sharding.tile_dimensions());
  Grid grid{sharding.iota_dimensions().empty()
                ? ToNumbers(sharding.tile_devices())
                : SpellOutIota(ToNumbers(sharding.iota_dimensions()),
                               ToNumbers(sharding.iota_permutation()))};
  for (int d = 0; d < rank; ++d)
    grid.divisions.push_back({d, sizes.at(d), CappedProduct(std::span(sizes).subspan(d + 1))});
  return grid;
}

Numbers AxisSizes(const wire::NamedSharding::Mesh& mesh) {
  Numbers sizes;
  for (const auto& axis : mesh.axes()) sizes.push_back(axis.size());
  return sizes;
}

Grid GridOfMesh(const wire::NamedSharding& sharding) {
  const wire::NamedSharding::Mesh& mesh = sharding.mesh();
  const Numbers sizes = AxisSizes(mesh);
  Grid grid{ToNumbers(mesh.devices())};
  if (mesh.has_iota()) {
    grid.devices =
        SpellOutIota(ToNumbers(mesh.iota().dimensions()), ToNumbers(mesh.iota().permutation()));
  }
  if (grid.devices.empty()) grid.devices = SpellOutIota({CappedProduct(sizes)}, {0});
  for (int d = 0; d < sharding.dimensions_size(); ++d) {
    for (const wire::NamedSharding::Axis& axis : sharding.dimensions(d).axes()) {
      const int64_t parts = axis.has_part() ? axis.part().size() : sizes.at(axis.index());
      const int64_t before = axis.has_part() ? axis.part().size_before() : 1;
      grid.divisions.push_back(
          {d, parts, CappedProduct(std::span(sizes).subspan(axis.index())) / before / parts});
    }
  }
  return grid;
}

}  // namespace

int64_t DevicesOf(const wire::Sharding& sharding) {
  int64_t most = std::max(CappedProduct(ToNumbers(sharding.tile_dimensions())),
                          CappedProduct(AxisSizes(sharding.named().mesh())));
  for (const wire::Sharding& part : sharding.tuple_shardings())
    most = std::max(most, DevicesOf(part));
  return most;
}

absl::Status ApplySharding(const wire::Sharding& sharding, Placement& placement) {
  // An unknown form would be read as replicated, and a shard would then pass for the whole array.
  if (!sharding.unknown_fields().empty() && !sharding.has_type() && !sharding.has_named())
    return Unimplemented("XLA describes an array's sharding in a form that xla-dev does not know");
  if (!sharding.named().unreduced_axes().empty())
    return InvalidArgument("it takes or gives an array whose shards are yet to be summed");
  const int rank = static_cast<int>(placement.shard.dimensions.size());
  const Grid grid = sharding.type() == kTiledSharding ? GridOfTiles(sharding, rank)
                                                      : GridOfMesh(sharding.named());
  if (grid.divisions.empty()) return absl::OkStatus();
  if (!std::ranges::is_permutation(grid.devices,
                                   SpellOutIota({std::ssize(placement.origins)}, {0})))
    return InvalidArgument("an array is sharded over only some of the program's devices");
  for (const auto& [dimension, parts, stride] : grid.divisions) {
    placement.whole.dimensions.at(dimension) *= parts;
    for (int64_t place = 0; place < std::ssize(grid.devices); ++place) {
      int64_t& origin = placement.origins[grid.devices[place]][dimension];
      origin = origin * parts + place / stride % parts * placement.shard.dimensions[dimension];
    }
  }
  return absl::OkStatus();
}

}  // namespace xla_dev::pjrt
