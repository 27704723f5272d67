#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

// What a program's results were in one round of steps, and how two rounds differ.
namespace xla_dev::check {

// Of one array. The upper half is a hash of its bits, and the lower half all its words XORed
// together. So two lower halves differ in no more bits than the two arrays do.
using Digest = uint64_t;

struct RoundDigests {
  bool operator==(const RoundDigests&) const = default;

  // The short form that a report keeps: a digest of each step, and then the first step's results.
  std::string Spell() const;

  size_t results = 0;
  std::vector<Digest> all;  // Step by step, and within a step result by result.
};

// "result 2 (f32[64,64]) differs first at step 17, in at least 1 bit". `types` has each result's.
std::string DescribeDifference(const RoundDigests& right, const RoundDigests& wrong,
                               std::span<const std::string> types);

// The same for two short forms, which tell the result only if the first step differs.
std::string DescribeDifference(const std::string& right, const std::string& wrong);

}  // namespace xla_dev::check
