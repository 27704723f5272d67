#include "scenarios/bench/plugin/transfers.h"

#include <algorithm>
#include <cstring>

#include "pjrt/stepper.h"
#include "scenarios/bench/transfer/transfer.h"

namespace xla_dev::bench::on_plugin {
namespace {

// The group's host memory, with room for any alignment.
struct HostAreas {
  static constexpr size_t kSpare = 64;

  static absl::StatusOr<std::unique_ptr<HostAreas>> Create(PluginContext& /*group*/, size_t bytes) {
    auto areas = std::make_unique<HostAreas>();
    for (HostBuffer* area : {&areas->source, &areas->other}) {
      XLA_DEV_ASSIGN_OR_RETURN(*area, HostBuffer::Allocate(bytes + kSpare));
    }
    return areas;
  }

  HostBuffer source;
  HostBuffer other;  // For downloads, and for a copy that is put in row order.
};

class Transfers final : public Workload {
 public:
  Transfers(pjrt::Client& client, const HostAreas& areas, const Params& params)
      : client_(client),
        uploads_(params.word("direction") == "h2d"),
        order_(params.word("order")),
        source_(areas.source.bytes().subspan(params.integer("alignment") % HostAreas::kSpare,
                                             params.integer("bytes"))),
        other_(areas.other.bytes().first(source_.size())),
        buffers_(params.integer("arrays")),
        piece_(source_.size() / buffers_.size()),
        type_{&pjrt::ElementNamed("u8"), {static_cast<int64_t>(piece_)}} {
    const std::vector<std::string> words = SemanticsWords();
    if (uploads_)
      semantics_ =
          pjrt::Semantics(std::ranges::find(words, params.word("semantics")) - words.begin());
    if (!is_matrix()) return;
    const int64_t rows = transfer::MatrixRows(std::ssize(source_));
    type_ = {&pjrt::ElementNamed("u32"), {rows, std::ssize(source_) / 4 / rows}};
    if (order_ == "columns") strides_ = {4, 4 * rows};
  }

  // A plug-in copies without a word where it cannot use the host's memory as it is.
  absl::Status FindWhetherItCopies() {
    std::ranges::fill(source_, std::byte{0});
    XLA_DEV_RETURN_IF_ERROR(Upload());
    const absl::StatusOr<uintptr_t> address = client_.AddressOf(buffers_.front().get());
    if (address.ok() && uploads_) {
      const bool in_place = *address == reinterpret_cast<uintptr_t>(source_.data());
      derived_.list.push_back(Word("copied", in_place ? "no" : "yes"));
    }
    Free();
    return absl::OkStatus();
  }

  Traits traits() const override { return {std::ssize(source_), 1, 1, derived_}; }

  absl::Status TakeTurn(Turn& turn) override {
    turn.pattern().Fill(source_);
    XLA_DEV_RETURN_IF_ERROR(Upload());
    if (uploads_) XLA_DEV_RETURN_IF_ERROR(turn.MeasureEach([&] { return Upload(); }));
    std::ranges::fill(other_, std::byte{0});
    XLA_DEV_RETURN_IF_ERROR(uploads_ ? Download() : turn.MeasureEach([&] { return Download(); }));
    absl::Status verified = is_matrix() ? VerifyMatrix() : turn.pattern().Verify(other_);
    Free();  // Without a copy they are the source itself, which the next turn overwrites.
    return verified;
  }

 private:
  bool is_matrix() const { return order_ == "columns" || order_ == "reordered"; }
  void Free() {
    for (pjrt::Buffer& buffer : buffers_) buffer.reset();
  }

  // Calls `visit` with each element in the source and its place in row order. The loop is the plain
  // one with which NumPy makes an array contiguous.
  template <typename Visit>
  void ForEachElement(const Visit& visit) const {
    const int64_t rows = type_.dimensions[0];
    const int64_t columns = type_.dimensions[1];
    const std::span<const uint32_t> from = ViewAs<const uint32_t>(source_);
    const std::span<uint32_t> to = ViewAs<uint32_t>(other_);
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t column = 0; column < columns; ++column)
        visit(from[column * rows + row], to[row * columns + column]);
    }
  }

  absl::Status Upload() {
    Free();
    const bool reorders = order_ == "reordered";
    if (reorders) ForEachElement([](uint32_t from, uint32_t& to) { to = from; });
    for (size_t i = 0; i < buffers_.size(); ++i) {
      const std::byte* const data = &(reorders ? other_ : source_)[i * piece_];
      XLA_DEV_ASSIGN_OR_RETURN(buffers_[i],
                               client_.StartUpload({type_, data, 0, semantics_, strides_}));
    }
    for (const pjrt::Buffer& buffer : buffers_)
      XLA_DEV_RETURN_IF_ERROR(client_.AwaitReady(buffer.get()));
    return absl::OkStatus();
  }

  absl::Status Download() {
    for (size_t i = 0; i < buffers_.size(); ++i) {
      XLA_DEV_ASSIGN_OR_RETURN(
          pjrt::Event done,
          client_.StartDownload(buffers_[i].get(), other_.subspan(i * piece_, piece_)));
      events_.push_back(std::move(done));
    }
    return AwaitAll(client_, events_);
  }

  absl::Status VerifyMatrix() const {
    int64_t wrong = 0;
    ForEachElement([&](uint32_t from, uint32_t to) { wrong += from == to ? 0 : 1; });
    return wrong == 0 ? absl::OkStatus() : DataLoss("{} elements of the matrix are wrong", wrong);
  }

  pjrt::Client& client_;
  const bool uploads_;
  const std::string order_;
  const Bytes source_;
  const Bytes other_;
  std::vector<pjrt::Buffer> buffers_;
  std::vector<pjrt::Event> events_;
  const size_t piece_;
  pjrt::ArrayType type_;
  pjrt::Semantics semantics_ = pjrt::Semantics::kUntilDone;
  std::vector<int64_t> strides_;
  Params derived_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Workload>> SetUpTransfer(PluginContext& group,
                                                        const Params& params) {
  XLA_DEV_ASSIGN_OR_RETURN(const HostAreas* const areas,
                           group.Shared<HostAreas>(static_cast<size_t>(params.integer("bytes"))));
  auto transfers = std::make_unique<Transfers>(group.client(), *areas, params);
  XLA_DEV_RETURN_IF_ERROR(transfers->FindWhetherItCopies());
  return transfers;
}

}  // namespace xla_dev::bench::on_plugin
