#pragma once

#include <memory>
#include <string>
#include <vector>

#include "collectives/clique.h"
#include "scenarios/workloads/scratch_stream.h"

namespace xla_dev {

// Collectives whose every result is verified on every rank. All processes of the clique make the
// same calls in the same order, and get the same answers.
//
// The numbers are small and whole, so a sum has one right value in floats. They repeat with a prime
// period, which lets the host work out a checksum of gigabytes without going through them.
class VerifiedCollective {
 public:
  struct Batch {
    collectives::Collective collective = collectives::Collective::kAllReduce;
    int64_t bytes = 0;  // Of the whole array: a result of WholeBytes.
    int64_t count = 1;  // At most MostInBatch.
  };

  // Makes a rank on each of `executors`, with room for arrays of `most_bytes`. Several processes
  // meet in `folder`.
  static absl::StatusOr<std::unique_ptr<VerifiedCollective>> Create(
      const std::vector<StreamExecutor*>& executors, const std::string& folder,
      const collectives::CliqueOptions& options, int64_t most_bytes);

  // The nearest size that every rank has an equal share of.
  static int64_t WholeBytes(int64_t bytes, int ranks);
  // How many operations fit in a batch, given that each writes a result of its own.
  int64_t MostInBatch(int64_t bytes) const;

  int ranks() const { return ranks_; }
  std::string library() const { return clique_->library(); }

  // Lays down new data, and meets the other ranks.
  absl::Status Prepare(const Batch& batch);
  // Gives this process's time, by its devices' clocks.
  absl::StatusOr<Nanos> Run() { return clique_->Run(batch_.collective, operations_); }
  // DataLoss names a rank that got wrong data.
  absl::Status Verify();

  // The largest of each value over all processes. None may be negative.
  absl::StatusOr<std::vector<int64_t>> Largest(const std::vector<int64_t>& values);

 private:
  struct LocalRank {
    std::unique_ptr<ScratchStream> scratch;
    DeviceMemory source;
    DeviceMemory targets;
    DeviceMemory checksums;
    DeviceMemory values;
  };

  float SourceValue(int rank, int64_t index) const;
  float TargetValue(int rank, int64_t index) const;
  absl::Status FillSource(const LocalRank& local, int rank, DeviceMemory source) const;
  absl::StatusOr<bool> HasRightResults(size_t local) const;

  int ranks_ = 0;
  int first_rank_ = 0;
  int64_t rank_marks_ = 0;  // The sum of what each rank adds to its numbers.
  std::unique_ptr<collectives::KeyValueStore> store_;
  std::vector<LocalRank> locals_;
  std::unique_ptr<collectives::Clique> clique_;  // Destroyed before the streams.
  Batch batch_;
  Pattern pattern_{0};
  std::vector<std::vector<collectives::Operands>> operations_;
};

}  // namespace xla_dev
