#include "scenarios/workloads/verified_collective.h"

#include <algorithm>
#include <bit>

#include "xla_dev/base/units.h"

namespace xla_dev {
namespace {

using collectives::Collective;

constexpr int64_t kFloatBytes = sizeof(float);
constexpr int64_t kPeriod = 4099;
constexpr int64_t kMostInBatch = 32;
constexpr size_t kMostValues = 8;
// A value travels as three floats of 20 bits each.
constexpr size_t kDigits = 3;
constexpr int kDigitBits = 20;

// Keeps the sums of 20,000 ranks below 2^24, where floats stop being exact.
int MarkOf(int rank) { return 1 + rank % 509; }

}  // namespace

absl::StatusOr<std::unique_ptr<VerifiedCollective>> VerifiedCollective::Create(
    const std::vector<StreamExecutor*>& executors, const std::string& folder,
    const collectives::CliqueOptions& options, int64_t most_bytes) {
  constexpr int kMostRanks = 20'000;
  auto made = std::make_unique<VerifiedCollective>();
  const auto local_ranks = static_cast<int>(executors.size());
  const int ranks = made->ranks_ = options.processes * local_ranks;
  if (ranks > kMostRanks)
    return InvalidArgument("a collective can have at most {} ranks", kMostRanks);
  made->first_rank_ = options.process * local_ranks;
  for (int rank = 0; rank < ranks; ++rank) made->rank_marks_ += MarkOf(rank);
  most_bytes = WholeBytes(most_bytes, ranks);

  std::vector<Stream*> streams;
  for (StreamExecutor* executor : executors) {
    LocalRank& local = made->locals_.emplace_back();
    XLA_DEV_ASSIGN_OR_RETURN(local.scratch, ScratchStream::Create(*executor));
    // Room for several results, so that a batch spreads the cost of starting and waiting.
    const int64_t target_bytes =
        std::max(most_bytes, (executor->description().total_memory > 2 * kGiB ? 64 : 8) * kMiB);
    XLA_DEV_ASSIGN_OR_RETURN(local.source, local.scratch->Allocate(most_bytes));
    XLA_DEV_ASSIGN_OR_RETURN(local.targets, local.scratch->Allocate(target_bytes));
    XLA_DEV_ASSIGN_OR_RETURN(
        local.checksums, local.scratch->Allocate(
                             std::min(target_bytes, kMostInBatch * ranks * kPeriod * kFloatBytes)));
    XLA_DEV_ASSIGN_OR_RETURN(
        local.values, local.scratch->Allocate((ranks + 1) * kMostValues * kDigits * kFloatBytes));
    streams.push_back(&local.scratch->stream());
  }
  if (options.processes == 1) {
    made->store_ = std::make_unique<collectives::MemoryStore>();
  } else {
    made->store_ = std::make_unique<collectives::FolderStore>(folder);
  }
  XLA_DEV_ASSIGN_OR_RETURN(made->clique_,
                           collectives::Clique::Create(streams, *made->store_, options));
  return made;
}

int64_t VerifiedCollective::WholeBytes(int64_t bytes, int ranks) {
  const int64_t grain = ranks * kFloatBytes;
  return std::max(bytes / grain, int64_t{1}) * grain;
}

int64_t VerifiedCollective::MostInBatch(int64_t bytes) const {
  return std::clamp(static_cast<int64_t>(locals_.front().targets.size) / bytes, int64_t{1},
                    kMostInBatch);
}

float VerifiedCollective::SourceValue(int rank, int64_t index) const {
  return static_cast<float>(pattern_.Word(index % kPeriod) % 256 + MarkOf(rank));
}

float VerifiedCollective::TargetValue(int rank, int64_t index) const {
  const int64_t share = batch_.bytes / kFloatBytes / ranks_;
  const auto sender = static_cast<int>(index / share);
  switch (batch_.collective) {
    case Collective::kBroadcast:
      return SourceValue(0, index);
    case Collective::kAllGather:
      return SourceValue(sender, index % share);
    case Collective::kAllToAll:
      return SourceValue(sender, rank * share + index % share);
    case Collective::kReduceScatter:
      index += rank * share;
      break;
    case Collective::kAllReduce:
      break;
  }
  return static_cast<float>(int64_t{ranks_} * (pattern_.Word(index % kPeriod) % 256) + rank_marks_);
}

absl::Status VerifiedCollective::FillSource(const LocalRank& local, int rank,
                                            DeviceMemory source) const {
  std::vector<float> period(std::min<size_t>(kPeriod, source.size / kFloatBytes));
  for (int64_t i = 0; i < std::ssize(period); ++i) period[i] = SourceValue(rank, i);
  XLA_DEV_RETURN_IF_ERROR(local.scratch->Upload(std::as_bytes(std::span(period)), source));
  for (size_t done = period.size() * kFloatBytes; done < source.size; done *= 2) {
    const DeviceMemory next = source.Slice(done, done);
    XLA_DEV_RETURN_IF_ERROR(local.scratch->stream().CopyOnDevice(source.Slice(0, next.size), next));
  }
  return absl::OkStatus();
}

absl::Status VerifiedCollective::Prepare(const Batch& batch) {
  XLA_DEV_ASSIGN_OR_RETURN(const std::vector<int64_t> seed,
                           Largest({static_cast<int64_t>(FreshSeed() >> 8)}));
  batch_ = batch;
  pattern_ = Pattern(seed[0]);
  const size_t source_bytes =
      batch.bytes / (batch.collective == Collective::kAllGather ? ranks_ : 1);
  const size_t target_bytes =
      batch.bytes / (batch.collective == Collective::kReduceScatter ? ranks_ : 1);
  operations_.assign(batch.count, {});
  for (size_t i = 0; i < locals_.size(); ++i) {
    const LocalRank& local = locals_[i];
    const DeviceMemory source = local.source.Slice(0, source_bytes);
    XLA_DEV_RETURN_IF_ERROR(FillSource(local, first_rank_ + static_cast<int>(i), source));
    // The targets are cleared to 0, which no right result contains.
    XLA_DEV_RETURN_IF_ERROR(
        LaunchFill(local.scratch->stream(), local.targets.Slice(0, batch.count * target_bytes), 0));
    for (size_t slot = 0; slot < operations_.size(); ++slot)
      operations_[slot].push_back({source, local.targets.Slice(slot * target_bytes, target_bytes)});
  }
  return Largest({0}).status();
}

// LaunchMix adds up the words at each place of the period, each times an odd number.
absl::StatusOr<bool> VerifiedCollective::HasRightResults(size_t local) const {
  ScratchStream& scratch = *locals_[local].scratch;
  const bool has_shares =
      batch_.collective == Collective::kAllGather || batch_.collective == Collective::kAllToAll;
  const int64_t parts = has_shares ? ranks_ : 1;
  const int64_t words =
      static_cast<int64_t>(operations_[0][local].target.size) / kFloatBytes / parts;
  const int64_t places = std::min(words, kPeriod);

  std::vector<uint32_t> expected;
  for (int64_t part = 0; part < parts; ++part) {
    for (int64_t place = 0; place < places; ++place) {
      const int64_t items = (words - place + places - 1) / places;
      const auto odd_numbers =
          static_cast<uint32_t>(items * (2 * place + 1) + places * items * (items - 1));
      const float value = TargetValue(first_rank_ + static_cast<int>(local), part * words + place);
      expected.push_back(std::bit_cast<uint32_t>(value) * odd_numbers);
    }
  }
  size_t used = 0;
  for (const std::vector<collectives::Operands>& operands : operations_) {
    for (int64_t part = 0; part < parts; ++part, used += places * kFloatBytes) {
      XLA_DEV_RETURN_IF_ERROR(
          LaunchMix(scratch.stream(),
                    operands[local].target.Slice(part * words * kFloatBytes, words * kFloatBytes),
                    locals_[local].checksums.Slice(used, places * kFloatBytes), 0));
    }
  }
  XLA_DEV_ASSIGN_OR_RETURN(const std::vector<uint32_t> found,
                           scratch.Download<uint32_t>(locals_[local].checksums.Slice(0, used)));
  for (size_t i = 0; i < found.size(); ++i) {
    if (found[i] != expected[i % expected.size()]) return false;
  }
  return true;
}

absl::Status VerifiedCollective::Verify() {
  int64_t wrong = 0;  // 0, or one more than a rank that got wrong data.
  for (size_t i = 0; i < locals_.size(); ++i) {
    XLA_DEV_ASSIGN_OR_RETURN(const bool is_right, HasRightResults(i));
    if (!is_right) wrong = first_rank_ + static_cast<int64_t>(i) + 1;
  }
  XLA_DEV_ASSIGN_OR_RETURN(const std::vector<int64_t> anywhere, Largest({wrong}));
  if (anywhere[0] == 0) return absl::OkStatus();
  return DataLoss("{} of {} gave wrong data to rank {} of {}", NameOf(batch_.collective),
                  FormatBytes(batch_.bytes), anywhere[0] - 1, ranks_);
}

absl::StatusOr<std::vector<int64_t>> VerifiedCollective::Largest(
    const std::vector<int64_t>& values) {
  std::vector<float> digits;
  for (const int64_t value : values) {
    for (size_t digit = kDigits; digit-- > 0;)
      digits.push_back(static_cast<float>(value >> digit * kDigitBits & ((1 << kDigitBits) - 1)));
  }
  const size_t bytes = digits.size() * kFloatBytes;
  std::vector<collectives::Operands> operands;
  for (const LocalRank& local : locals_) {
    operands.push_back({local.values.Slice(0, bytes), local.values.Slice(bytes, ranks_ * bytes)});
    XLA_DEV_RETURN_IF_ERROR(local.scratch->Upload(std::as_bytes(std::span(digits)), local.values));
  }
  XLA_DEV_RETURN_IF_ERROR(clique_->Run(Collective::kAllGather, {&operands, 1}).status());
  XLA_DEV_ASSIGN_OR_RETURN(const std::vector<float> all,
                           locals_.front().scratch->Download<float>(operands.front().target));

  // A rank's own values count too, in case the links have garbled them.
  std::vector<int64_t> largest = values;
  for (size_t i = 0; i < all.size(); i += kDigits) {
    int64_t value = 0;
    for (const float digit : std::span(all).subspan(i, kDigits)) {
      if (!(digit >= 0 && digit < 1 << kDigitBits))
        return DataLoss("a small all_gather gave wrong data");
      value = value << kDigitBits | static_cast<int64_t>(digit);
    }
    int64_t& most = largest[i / kDigits % values.size()];
    most = std::max(most, value);
  }
  return largest;
}

}  // namespace xla_dev
