#include <algorithm>

#include "jax/jax.h"
#include "pjrt/stepper.h"
#include "scenarios/bench/transfer/transfer.h"
#include "scenarios/bench/xla/steady_heap.h"
#include "scenarios/bench/xla/xla_scenarios.h"

namespace xla_dev::bench::on_xla {
namespace {

// The group's host memory, with room for any alignment.
struct HostAreas {
  static constexpr size_t kSpare = 64;

  static absl::StatusOr<std::unique_ptr<HostAreas>> Create(size_t bytes) {
    auto areas = std::make_unique<HostAreas>();
    for (HostBuffer* area : {&areas->source, &areas->other}) {
      XLA_DEV_ASSIGN_OR_RETURN(*area, HostBuffer::Allocate(bytes + kSpare));
    }
    return areas;
  }

  HostBuffer source;
  HostBuffer other;  // For downloads, and for a copy that is put in row order.
};

// What one case moves.
struct Cargo {
  Cargo(const HostAreas& areas, const Params& params)
      : source(areas.source.bytes().subspan(params.integer("alignment") % HostAreas::kSpare,
                                            params.integer("bytes"))),
        other(areas.other.bytes().first(source.size())),
        arrays(params.integer("arrays")),
        reorders(params.word("order") == "reordered"),
        rows(reorders || params.word("order") == "columns"
                 ? transfer::MatrixRows(std::ssize(source))
                 : 0) {}

  size_t piece() const { return source.size() / arrays; }
  pjrt::ArrayType type() const {
    if (rows == 0) return {&pjrt::ElementNamed("u8"), {static_cast<int64_t>(piece())}};
    return {&pjrt::ElementNamed("u32"), {rows, std::ssize(source) / 4 / rows}};
  }

  // Calls `visit` with each element of a matrix in the source and its place in row order. The loop
  // is the plain one with which NumPy makes an array contiguous.
  template <typename Visit>
  void ForEachElement(const Visit& visit) const {
    const int64_t columns = type().dimensions[1];
    const std::span<const uint32_t> from = ViewAs<const uint32_t>(source);
    const std::span<uint32_t> to = ViewAs<uint32_t>(other);
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t column = 0; column < columns; ++column)
        visit(from[column * rows + row], to[row * columns + column]);
    }
  }

  Bytes source;
  Bytes other;
  size_t arrays;
  bool reorders;
  int64_t rows;  // 0 unless the source is a column-major matrix.
};

// An engine's calls for moving a Cargo.
class Carrier {
 public:
  virtual ~Carrier() = default;

  // Upload and Download wait until they are done.
  virtual absl::Status Upload() = 0;
  virtual absl::Status Download() = 0;
  // Leaves what was downloaded in the cargo's other area.
  virtual absl::Status Deliver() { return absl::OkStatus(); }
  // Whether a second download of one upload would only be given the first one's copy.
  virtual bool caches_downloads() const { return false; }
  virtual absl::StatusOr<uintptr_t> AddressOnDevice() = 0;
  virtual absl::Status Free() = 0;
};

class PluginCarrier final : public Carrier {
 public:
  PluginCarrier(pjrt::Client& client, const Cargo& cargo, std::string_view semantics)
      : client_(client), cargo_(cargo), type_(cargo.type()), buffers_(cargo.arrays) {
    const std::vector<std::string> words = SemanticsWords();
    if (!semantics.empty())
      semantics_ = pjrt::Semantics(std::ranges::find(words, semantics) - words.begin());
    if (cargo.rows > 0 && !cargo.reorders) strides_ = {4, 4 * cargo.rows};
  }

  absl::Status Upload() override {
    XLA_DEV_RETURN_IF_ERROR(Free());
    if (cargo_.reorders) cargo_.ForEachElement([](uint32_t from, uint32_t& to) { to = from; });
    for (size_t i = 0; i < buffers_.size(); ++i) {
      const std::byte* const data =
          &(cargo_.reorders ? cargo_.other : cargo_.source)[i * cargo_.piece()];
      XLA_DEV_ASSIGN_OR_RETURN(buffers_[i],
                               client_.StartUpload({type_, data, 0, semantics_, strides_}));
    }
    for (const pjrt::Buffer& buffer : buffers_)
      XLA_DEV_RETURN_IF_ERROR(client_.AwaitReady(buffer.get()));
    return absl::OkStatus();
  }

  absl::Status Download() override {
    for (size_t i = 0; i < buffers_.size(); ++i) {
      XLA_DEV_ASSIGN_OR_RETURN(
          pjrt::Event done,
          client_.StartDownload(buffers_[i].get(),
                                cargo_.other.subspan(i * cargo_.piece(), cargo_.piece())));
      events_.push_back(std::move(done));
    }
    return AwaitAll(client_, events_);
  }

  absl::StatusOr<uintptr_t> AddressOnDevice() override {
    return client_.AddressOf(buffers_.front().get());
  }

  absl::Status Free() override {
    for (pjrt::Buffer& buffer : buffers_) buffer.reset();
    return absl::OkStatus();
  }

 private:
  pjrt::Client& client_;
  const Cargo cargo_;
  const pjrt::ArrayType type_;
  std::vector<pjrt::Buffer> buffers_;
  std::vector<pjrt::Event> events_;
  pjrt::Semantics semantics_ = pjrt::Semantics::kUntilDone;
  std::vector<int64_t> strides_;
};

class JaxCarrier final : public Carrier {
 public:
  JaxCarrier(jax::Object transfers, const Cargo& cargo)
      : transfers_(std::move(transfers)), cargo_(cargo) {}

  absl::Status Upload() override { return transfers_.Do("upload"); }
  absl::Status Download() override { return transfers_.Do("download"); }
  bool caches_downloads() const override { return true; }
  absl::Status Free() override { return transfers_.Do("free"); }

  absl::Status Deliver() override {
    XLA_DEV_ASSIGN_OR_RETURN(const jax::Object arrays, transfers_.Call("downloaded"));
    auto to = cargo_.other.begin();
    for (const jax::Object& array : arrays.Items()) {
      XLA_DEV_ASSIGN_OR_RETURN(const Literal piece, jax::ViewOf(array, cargo_.type()));
      to = std::ranges::copy(piece.bytes(), to).out;
    }
    return absl::OkStatus();
  }

  absl::StatusOr<uintptr_t> AddressOnDevice() override {
    XLA_DEV_ASSIGN_OR_RETURN(const jax::Object address, transfers_.Call("address"));
    return address.Integer();
  }

 private:
  const jax::Object transfers_;
  const Cargo cargo_;
};

class Transfers final : public Workload {
 public:
  Transfers(std::unique_ptr<Carrier> carrier, const Cargo& cargo, bool uploads)
      : carrier_(std::move(carrier)), cargo_(cargo), uploads_(uploads) {}

  // XLA copies without a word where it cannot use the host's memory as it is.
  absl::Status FindWhetherItCopies() {
    std::ranges::fill(cargo_.source, std::byte{0});
    XLA_DEV_RETURN_IF_ERROR(carrier_->Upload());
    const absl::StatusOr<uintptr_t> address = carrier_->AddressOnDevice();
    if (address.ok() && uploads_) {
      const bool in_place = *address == reinterpret_cast<uintptr_t>(cargo_.source.data());
      derived_.list.push_back(Word("copied", in_place ? "no" : "yes"));
    }
    return carrier_->Free();
  }

  Traits traits() const override { return {std::ssize(cargo_.source), 1, 1, derived_}; }

  absl::Status TakeTurn(Turn& turn) override {
    const auto upload = [&] { return carrier_->Upload(); };
    const auto download = [&] { return carrier_->Download(); };
    turn.pattern().Fill(cargo_.source);
    XLA_DEV_RETURN_IF_ERROR(upload());
    if (uploads_)
      XLA_DEV_RETURN_IF_ERROR(heap_.Measure(turn, [&] { return turn.MeasureEach(upload); }));
    std::ranges::fill(cargo_.other, std::byte{0});
    XLA_DEV_RETURN_IF_ERROR(uploads_                       ? download()
                            : carrier_->caches_downloads() ? turn.MeasurePrepared(upload, download)
                                                           : turn.MeasureEach(download));
    XLA_DEV_RETURN_IF_ERROR(carrier_->Deliver());
    XLA_DEV_RETURN_IF_ERROR(cargo_.rows > 0 ? VerifyMatrix() : turn.pattern().Verify(cargo_.other));
    // With zero copy the buffers are the source, which the next turn overwrites.
    return carrier_->Free();
  }

 private:
  absl::Status VerifyMatrix() const {
    int64_t wrong = 0;
    cargo_.ForEachElement([&](uint32_t from, uint32_t to) { wrong += from == to ? 0 : 1; });
    return wrong == 0 ? absl::OkStatus() : DataLoss("{} elements of the matrix are wrong", wrong);
  }

  const std::unique_ptr<Carrier> carrier_;
  const Cargo cargo_;
  const bool uploads_;
  SteadyHeap heap_;
  Params derived_;
};

absl::StatusOr<std::unique_ptr<Carrier>> NewCarrier(pjrt::Xla& xla, const Cargo& cargo,
                                                    const Params& params) {
  if (auto* const client = dynamic_cast<pjrt::Client*>(&xla))
    return std::make_unique<PluginCarrier>(*client, cargo, params.word("semantics"));
  XLA_DEV_ASSIGN_OR_RETURN(jax::Object transfers, dynamic_cast<jax::Jax&>(xla).binding().Call(
                                                      "Transfers", ConstBytes(cargo.source),
                                                      cargo.arrays, cargo.rows, cargo.reorders));
  return std::make_unique<JaxCarrier>(std::move(transfers), cargo);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Workload>> SetUpTransfer(XlaTestbed& group, const Params& params) {
  XLA_DEV_ASSIGN_OR_RETURN(
      const HostAreas* const areas,
      group.Shared(HostAreas::Create, static_cast<size_t>(params.integer("bytes"))));
  const bool uploads = params.word("direction") == "h2d";
  const Cargo cargo(*areas, params);
  XLA_DEV_ASSIGN_OR_RETURN(auto carrier, NewCarrier(group.xla(), cargo, params));
  auto transfers = std::make_unique<Transfers>(std::move(carrier), cargo, uploads);
  XLA_DEV_RETURN_IF_ERROR(transfers->FindWhetherItCopies());
  return transfers;
}

}  // namespace xla_dev::bench::on_xla
