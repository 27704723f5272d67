#include <sched.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "scenarios/bench/transfer/transfer.h"
#include "scenarios/workloads/scratch_stream.h"
#include "xla_dev/base/affinity.h"
#include "xla_dev/base/units.h"

namespace xla_dev::bench::transfer {
namespace {

// The buffers of all paths of one size. Their device memory is shared too, through the allocator's
// cache.
struct Buffers {
  static absl::StatusOr<std::unique_ptr<Buffers>> Create(RuntimeTestbed& group, size_t bytes,
                                                         bool pinned) {
    constexpr size_t kPiece = 4 * kMiB;
    auto buffers = std::make_unique<Buffers>();
    XLA_DEV_ASSIGN_OR_RETURN(buffers->host, pinned ? group.executor().AllocatePinned(bytes)
                                                   : HostBuffer::Allocate(bytes));
    XLA_DEV_ASSIGN_OR_RETURN(buffers->piece,
                             group.executor().AllocatePinned(std::min(bytes, kPiece)));
    XLA_DEV_ASSIGN_OR_RETURN(buffers->raw, group.executor().CreateRawCopier());
    XLA_DEV_ASSIGN_OR_RETURN(buffers->stream, group.BorrowStream());
    return buffers;
  }

  HostBuffer host;
  HostBuffer piece;  // Device memory is written and checked through this, a piece at a time.
  std::unique_ptr<RawCopier> raw;
  StreamPool::Lease stream;
};

// A view of `host` in the given shape. A tuple's arrays lie end to end.
absl::StatusOr<Literal> ViewAsShape(std::string_view name, Bytes host) {
  const int64_t bytes = std::ssize(host);
  if (name != "tuple") {
    const int64_t rows = name == "transposed" ? MatrixRows(bytes) : 0;
    XLA_DEV_ASSIGN_OR_RETURN(const Shape shape,
                             rows > 0 ? Shape::Array(PrimitiveType::kF32, {rows, bytes / 4 / rows},
                                                     Layout::ColumnMajor(2))
                                      : Shape::Array(PrimitiveType::kU8, {bytes}));
    return Literal::Borrow(shape, {&host, 1});
  }
  constexpr int64_t kLeaves = kTupleFanOut * kTupleFanOut;
  std::vector<Bytes> arrays;
  std::vector<Shape> outer;
  std::vector<Shape> inner;
  for (int64_t leaf = 0; leaf < kLeaves; ++leaf) {
    const int64_t begin = bytes * leaf / kLeaves;
    const int64_t size = bytes * (leaf + 1) / kLeaves - begin;
    arrays.push_back(host.subspan(begin, size));
    XLA_DEV_ASSIGN_OR_RETURN(inner.emplace_back(), Shape::Array(PrimitiveType::kU8, {size}));
    if (std::ssize(inner) == kTupleFanOut) outer.push_back(Shape::Tuple(std::exchange(inner, {})));
  }
  return Literal::Borrow(Shape::Tuple(outer), arrays);
}

// `words`, from index `first` on, belong to the transpose of a `rows` x `columns` pattern.
absl::Status VerifyTransposed(const Pattern& pattern, std::span<const uint32_t> words,
                              uint64_t first, uint64_t rows, uint64_t columns) {
  uint64_t row = first % rows;
  uint64_t column = first / rows;
  for (size_t i = 0; i < words.size(); ++i) {
    const uint32_t expected = pattern.Word(row * columns + column);
    if (words[i] != expected) {
      return DataLoss("wrong data at byte {}: expected {:#010x}, found {:#010x}", 4 * (first + i),
                      expected, words[i]);
    }
    if (++row == rows) {
      row = 0;
      ++column;
    }
  }
  return absl::OkStatus();
}

class Transfer final : public Workload {
 public:
  Transfer(RuntimeTestbed& group, const Params& params, Buffers& buffers, Literal literal,
           Shape device_shape)
      : transfers_(group.backend().transfer_manager()),
        allocator_(group.allocator()),
        buffers_(buffers),
        path_(params.word("path")),
        uploads_(params.word("direction") == "h2d"),
        pinned_(params.word("memory") == "pinned"),
        literal_(std::move(literal)),
        device_shape_(std::move(device_shape)) {}

  Traits traits() const override { return {.bytes_per_operation = std::ssize(host())}; }

  absl::Status TakeTurn(Turn& turn) override {
    const Pattern pattern = turn.pattern();
    if (path_ == "raw" && stream().executor().description().runs_on_host) {
      XLA_DEV_RETURN_IF_ERROR(TakeTheStreamsCore());
    }
    XLA_DEV_RETURN_IF_ERROR(Allocate());
    if (uploads_) {
      pattern.Fill(host());
    } else {
      XLA_DEV_RETURN_IF_ERROR(FillDevice(pattern));
    }
    XLA_DEV_RETURN_IF_ERROR(Measure(turn));
    XLA_DEV_RETURN_IF_ERROR(uploads_ ? VerifyDevice(pattern) : Verify(pattern, host(), 0));
    if (turn.opens_repetition()) XLA_DEV_RETURN_IF_ERROR(Profile(turn));
    buffer_.reset();
    return absl::OkStatus();
  }

 private:
  Bytes host() const { return buffers_.host.bytes(); }
  Stream& stream() const { return *buffers_.stream; }

  absl::Status Allocate() {
    buffer_.reset();
    XLA_DEV_ASSIGN_OR_RETURN(buffer_,
                             transfers_.AllocateScopedShapedBuffer(device_shape_, allocator_));
    return absl::OkStatus();
  }

  // On the host a raw copy runs on this thread's core and the others on the stream's, and two cores
  // can differ by a tenth. Moving here drives the stream elsewhere, so each path gets its share of
  // both.
  absl::Status TakeTheStreamsCore() {
    int core = 0;
    XLA_DEV_RETURN_IF_ERROR(stream().Callback([&](const absl::Status& status) {
      core = sched_getcpu();
      return status;
    }));
    XLA_DEV_RETURN_IF_ERROR(stream().BlockHostUntilDone());
    const ScopedAffinity move_there({core});
    return absl::OkStatus();
  }

  absl::Status EnqueueCopy() {
    return uploads_ ? stream().CopyToDevice(host(), buffer_->root())
                    : stream().CopyToHost(buffer_->root(), host());
  }

  absl::Status MoveLiteral(TransferStages* stages) {
    return uploads_ ? transfers_.TransferLiteralToDevice(stream(), literal_, *buffer_, stages)
                    : transfers_.TransferLiteralFromDevice(stream(), *buffer_, literal_, stages);
  }

  absl::Status Measure(Turn& turn) {
    if (path_ == "raw") {
      RawCopier& raw = *buffers_.raw;
      const Bytes bytes = host();
      const DeviceMemory device = buffer_->root();
      if (uploads_) return turn.MeasureEach([&] { return raw.ToDevice(bytes, device); });
      return turn.MeasureEach([&] { return raw.ToHost(device, bytes); });
    }
    if (path_ == "memcpy") {
      return turn.MeasureEach([&] {
        XLA_DEV_RETURN_IF_ERROR(EnqueueCopy());
        return stream().BlockHostUntilDone();
      });
    }
    return turn.MeasureEach([&] {
      if (uploads_) XLA_DEV_RETURN_IF_ERROR(Allocate());
      return MoveLiteral(nullptr);
    });
  }

  // Takes side figures in extra operations, since clock readings and events would slow timed ones.
  absl::Status Profile(Turn& turn) {
    constexpr int64_t kMostOperations = 15;
    for (int64_t i = 0; i < std::min(turn.count(), kMostOperations); ++i) {
      if (path_ == "memcpy") XLA_DEV_RETURN_IF_ERROR(NoteEventTime(turn));
      if (path_ == "literal") XLA_DEV_RETURN_IF_ERROR(NoteStages(turn));
    }
    return absl::OkStatus();
  }

  absl::Status NoteEventTime(Turn& turn) {
    // A driver may have a pageable copy wait for its stream, and so for the gate.
    const bool may_gate = pinned_ || stream().executor().description().runs_on_host;

    XLA_DEV_RETURN_IF_ERROR(turn.Sweep());
    XLA_DEV_ASSIGN_OR_RETURN(const std::optional<Nanos> time,
                             TimeOnDevice(stream(), may_gate, [&] { return EnqueueCopy(); }));
    if (time) turn.Note("event_ns", static_cast<double>(*time));
    return absl::OkStatus();
  }

  absl::Status NoteStages(Turn& turn) {
    if (uploads_) {
      const Nanos start = Now();
      XLA_DEV_RETURN_IF_ERROR(Allocate());
      turn.Note("stage_allocate_ns", static_cast<double>(Now() - start));
    }
    XLA_DEV_RETURN_IF_ERROR(turn.Sweep());
    TransferStages stages;
    XLA_DEV_RETURN_IF_ERROR(MoveLiteral(&stages));
    turn.Note("stage_staging_ns", static_cast<double>(stages.staging));
    turn.Note("stage_enqueue_ns", static_cast<double>(stages.enqueue));
    turn.Note("stage_wait_ns", static_cast<double>(stages.wait));
    return absl::OkStatus();
  }

  // Visits the device's arrays in pieces, each with its offset in the whole.
  absl::Status ForEachPiece(absl::FunctionRef<absl::Status(DeviceMemory, Bytes, size_t)> visit) {
    const Bytes piece = buffers_.piece.bytes();
    const auto nodes = device_shape_.Nodes();
    size_t offset = 0;
    for (size_t node = 0; node < nodes.size(); ++node) {
      for (size_t at = 0; at < nodes[node]->byte_size(); at += piece.size()) {
        const DeviceMemory part = buffer_->regions()[node].Slice(at, piece.size());
        XLA_DEV_RETURN_IF_ERROR(visit(part, piece.first(part.size), offset));
        offset += part.size;
      }
    }
    return absl::OkStatus();
  }

  absl::Status FillDevice(const Pattern& pattern) {
    return ForEachPiece([&](DeviceMemory device, Bytes piece, size_t offset) {
      pattern.Fill(piece, offset);
      return buffers_.raw->ToDevice(piece, device);
    });
  }

  absl::Status VerifyDevice(const Pattern& pattern) {
    return ForEachPiece([&](DeviceMemory device, Bytes piece, size_t offset) {
      XLA_DEV_RETURN_IF_ERROR(buffers_.raw->ToHost(device, piece));
      return Verify(pattern, piece, offset);
    });
  }

  // `arrived` is part of the target, and the source held `pattern`.
  absl::Status Verify(const Pattern& pattern, ConstBytes arrived, size_t offset) const {
    if (literal_.shape() == device_shape_) return pattern.Verify(arrived, offset);
    // The host's column-major matrix is stored as its row-major transpose.
    const Dimensions& size = device_shape_.dimensions();
    return VerifyTransposed(pattern, ViewAs<const uint32_t>(arrived), offset / 4,
                            size[uploads_ ? 1 : 0], size[uploads_ ? 0 : 1]);
  }

  const TransferManager& transfers_;
  CachingAllocator& allocator_;
  Buffers& buffers_;
  const std::string path_;
  const bool uploads_;
  const bool pinned_;
  const Literal literal_;
  const Shape device_shape_;
  std::optional<ScopedShapedBuffer> buffer_;  // Held for one turn.
};

}  // namespace

int64_t MatrixRows(int64_t bytes) {
  if (bytes % 4 != 0) return 0;
  const int64_t elements = bytes / 4;
  for (auto rows = static_cast<int64_t>(std::sqrt(elements)); rows > 1; --rows) {
    if (elements % rows == 0) return rows;
  }
  return 0;
}

absl::StatusOr<std::unique_ptr<Workload>> SetUp(RuntimeTestbed& group, const Params& params) {
  XLA_DEV_ASSIGN_OR_RETURN(Buffers* const buffers,
                           group.Shared(Buffers::Create, group, params.integer("bytes"),
                                        params.word("memory") == "pinned"));
  XLA_DEV_ASSIGN_OR_RETURN(Literal literal,
                           ViewAsShape(params.word("shape"), buffers->host.bytes()));
  Shape device_shape = literal.shape();
  if (device_shape.is_array()) {
    XLA_DEV_ASSIGN_OR_RETURN(device_shape,
                             Shape::Array(device_shape.element_type(), device_shape.dimensions()));
  }
  return std::make_unique<Transfer>(group, params, *buffers, std::move(literal),
                                    std::move(device_shape));
}

}  // namespace xla_dev::bench::transfer
