#pragma once

#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

namespace fake_cuda {

// What one rank puts into one group of NCCL's.
struct Contribution {
  std::string signature;
  std::vector<float> values;
};

// Brings the ranks' data together. Between processes it goes through files in the current folder,
// which they must have in common.
class Exchange {
 public:
  Exchange(std::string id, int ranks) : id_(std::move(id)), ranks_(ranks) {}

  int ranks() const { return ranks_; }
  int local_ranks() const { return local_ranks_; }
  void AddLocalRank() { ++local_ranks_; }

  void Give(int64_t group, int rank, Contribution own) {
    if (group != group_) all_.assign(ranks_, {});
    group_ = group;
    if (local_ranks_ < ranks_) {
      std::ofstream(PathOf(group, rank) + ".draft", std::ios::binary)
          .write(own.signature.data(), std::ssize(own.signature))
          .put('\n')
          .write(reinterpret_cast<const char*>(own.values.data()),
                 std::ssize(own.values) * kFloatBytes);
      std::filesystem::rename(PathOf(group, rank) + ".draft", PathOf(group, rank));
      std::filesystem::remove(
          PathOf(group - 2, rank));  // All have read it, or the last group could not have ended.
    }
    all_[rank] = std::move(own);
  }

  // Null until every rank has given its part.
  const std::vector<Contribution>* Take(int64_t group) {
    for (int rank = 0; rank < ranks_; ++rank) {
      Contribution& one = all_[rank];
      if (!one.signature.empty()) continue;
      std::ifstream file(PathOf(group, rank), std::ios::binary);
      if (!std::getline(file, one.signature)) return nullptr;
      one.values.resize(
          (std::filesystem::file_size(PathOf(group, rank)) - one.signature.size() - 1) /
          kFloatBytes);
      file.read(reinterpret_cast<char*>(one.values.data()), std::ssize(one.values) * kFloatBytes);
    }
    return &all_;
  }

 private:
  static constexpr std::streamsize kFloatBytes = sizeof(float);

  std::string PathOf(int64_t group, int rank) const {
    return id_ + "-" + std::to_string(group) + "-" + std::to_string(rank);
  }

  const std::string id_;
  const int ranks_;
  int local_ranks_ = 0;
  int64_t group_ = 0;
  std::vector<Contribution> all_;
};

}  // namespace fake_cuda
