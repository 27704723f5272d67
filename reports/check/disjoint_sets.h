#pragma once

#include <algorithm>
#include <map>

namespace xla_dev::check {

// Sets of keys that are joined two at a time. Each set is known by its least key.
template <typename Key>
class DisjointSets {
 public:
  Key Find(const Key& key) {
    Key least = key;
    while (parents_.contains(least)) least = parents_.at(least);
    if (least != key) parents_[key] = least;
    return least;
  }

  void Join(const Key& one, const Key& other) {
    const auto [least, most] = std::minmax({Find(one), Find(other)});
    if (least != most) parents_[most] = least;
  }

 private:
  std::map<Key, Key> parents_;
};

}  // namespace xla_dev::check
