#include <algorithm>
#include <string>

#include <absl/strings/numbers.h>

#include "xla_dev/base/text.h"
#include "xla_dev/hlo/verifier.h"

namespace xla_dev::hlo {
namespace {

struct Tiling {
  explicit Tiling(TiledShape array) {
    for (const int64_t axis : array.shape.layout().minor_to_major())
      sizes.push_back(array.shape.dimensions()[axis]);
    const size_t start = array.text.find("T(", array.text.find(':'));
    if (start == std::string_view::npos) return;
    const std::string_view rest = array.text.substr(start + 2);
    text = rest.substr(0, rest.find_first_not_of("0123456789*, ()"));
    // A "*", which joins two axes, gives 0.
    for (const std::string& entry : Split(text.substr(0, text.find(')')), ',')) {
      int64_t size = 0;
      tile.insert(tile.begin(), absl::SimpleAtoi(entry, &size) ? size : 0);
    }
    sizes.resize(std::max(sizes.size(), tile.size()), 1);
  }

  bool IsSimple() const {
    return std::ranges::all_of(tile, [](int64_t size) { return size > 0; });
  }

  bool IsOneFrom(size_t axis) const {
    return std::all_of(sizes.begin() + static_cast<ptrdiff_t>(axis), sizes.end(),
                       [](int64_t size) { return size == 1; });
  }

  // Whether padding along `axis` comes, if at all, after every element.
  bool PadsOnlyAtEnd(size_t axis) const {
    return sizes[axis] % tile[axis] == 0 || IsOneFrom(axis + 1);
  }

  // Whether the elements lie just as they would without tiles.
  bool KeepsOrder() const {
    if (tile.empty()) return true;
    if (!IsSimple() || tile.size() > 2 || text.find('(') != std::string_view::npos ||
        !PadsOnlyAtEnd(0))
      return false;
    if (tile.size() == 1 || tile[1] == 1) return true;
    return (sizes[0] == tile[0] || (sizes[0] < tile[0] && IsOneFrom(1))) && PadsOnlyAtEnd(1);
  }

  Dimensions sizes;  // Both begin with the minor axis.
  Dimensions tile;
  std::string_view text;  // With any tiles within the tiles.
};

// Like tiles move the elements of both arrays alike if only whole rows of tiles are regrouped.
bool AreTiledAlike(const Tiling& from, const Tiling& to) {
  if (from.text != to.text) return false;
  if (from.sizes == to.sizes) return true;
  if (!from.IsSimple()) return false;
  const size_t last = from.tile.size() - 1;
  return std::equal(from.sizes.begin(), from.sizes.begin() + static_cast<ptrdiff_t>(last),
                    to.sizes.begin()) &&
         (from.sizes[last] == to.sizes[last] ||
          (from.PadsOnlyAtEnd(last) && to.PadsOnlyAtEnd(last)));
}

}  // namespace

bool BitcastIgnoresTiles(TiledShape from, TiledShape to) {
  const Tiling before(from);
  const Tiling after(to);
  return from.shape.element_count() <= 1 || (before.KeepsOrder() && after.KeepsOrder()) ||
         AreTiledAlike(before, after);
}

}  // namespace xla_dev::hlo
