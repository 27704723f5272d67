#pragma once

#include <algorithm>
#include <map>
#include <type_traits>
#include <vector>

namespace xla_dev {

// Appends `item` unless the list already has it.
template <typename T>
void AddOnce(std::vector<T>& list, const std::type_identity_t<T>& item) {
  if (std::ranges::count(list, item) == 0) list.push_back(item);
}

// Groups pointers to the items that have equal keys, in the order in which the keys first appear.
template <typename Range, typename KeyOf>
auto GroupBy(Range&& items, KeyOf key_of) {
  std::vector<std::vector<decltype(&*items.begin())>> groups;
  std::map<decltype(key_of(*items.begin())), size_t> places;
  for (auto& item : items) {
    const auto [place, is_new] = places.try_emplace(key_of(item), groups.size());
    (is_new ? groups.emplace_back() : groups[place->second]).push_back(&item);
  }
  return groups;
}

}  // namespace xla_dev
