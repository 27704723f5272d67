#include <algorithm>
#include <array>

#include "scenarios/bench/catalog.h"
#include "scenarios/bench/shared/queries.h"
#include "scenarios/workloads/scratch_stream.h"
#include "xla_dev/base/units.h"
#include "xla_dev/runtime/fast_transfers.h"

namespace xla_dev::bench {
namespace {

struct Technique {
  const char* name;
  const char* claim;  // "… is N× as fast as …"
  const char* against;
  double target;
};

constexpr auto kTechniques = std::to_array<Technique>({
    {"ring_up", "An upload through the pinned ring", "the driver's pageable copy", 1.5},
    {"ring_down", "A download through the pinned ring", "the driver's pageable copy", 1.5},
    {"gather_up", "Uploading 64 small arrays as one", "a copy for each", 1},
    {"gather_down", "Downloading 64 small arrays as one", "a copy for each", 1},
    {"events", "Recording a pooled event", "making one each time", 1},
    {"launches", "A stream's launch", "the driver's bare one", 1 / 1.2},
});

std::vector<std::string> TechniqueNames() {
  std::vector<std::string> names;
  for (const Technique& technique : kTechniques) names.emplace_back(technique.name);
  return names;
}

bool MovesData(std::string_view technique) {
  return technique.ends_with("_up") || technique.ends_with("_down");
}

// Both variants move the same literal to and from the same buffer.
struct ShortcutFixture {
  static absl::StatusOr<std::unique_ptr<ShortcutFixture>> Create(RuntimeTestbed& group,
                                                                 const Params& params) {
    const bool gathers = params.word("technique").starts_with("gather");
    constexpr int64_t kLeaves = 64;
    XLA_DEV_ASSIGN_OR_RETURN(
        const Shape array,
        Shape::Array(PrimitiveType::kU8, {params.integer("size") / (gathers ? kLeaves : 1)}));
    const Shape shape = gathers ? Shape::Tuple(std::vector(kLeaves, array)) : array;
    XLA_DEV_ASSIGN_OR_RETURN(Literal literal, Literal::Create(shape));
    XLA_DEV_ASSIGN_OR_RETURN(
        ScopedShapedBuffer buffer,
        group.backend().transfer_manager().AllocateScopedShapedBuffer(shape, group.allocator()));
    XLA_DEV_ASSIGN_OR_RETURN(std::unique_ptr<FastTransfers> fast,
                             FastTransfers::Create(group.executor()));
    XLA_DEV_ASSIGN_OR_RETURN(StreamPool::Lease stream, group.BorrowStream());
    return std::unique_ptr<ShortcutFixture>(
        new ShortcutFixture{group.backend().transfer_manager(), std::move(literal),
                            std::move(buffer), std::move(fast), std::move(stream)});
  }

  absl::Status Move(bool up, bool by_shortcut) const {
    if (by_shortcut)
      return up ? fast->TransferLiteralToDevice(*stream, literal, buffer)
                : fast->TransferLiteralFromDevice(*stream, buffer, literal);
    return up ? plain.TransferLiteralToDevice(*stream, literal, buffer)
              : plain.TransferLiteralFromDevice(*stream, buffer, literal);
  }

  const TransferManager& plain;
  Literal literal;
  ScopedShapedBuffer buffer;
  std::unique_ptr<FastTransfers> fast;
  StreamPool::Lease stream;
};

// The other half of each round trip goes the plain way, outside the timed span.
class ShortcutTransfer final : public Workload {
 public:
  ShortcutTransfer(ShortcutFixture& fixture, const Params& params)
      : fixture_(fixture),
        up_(params.word("technique").ends_with("_up")),
        fast_(params.word("variant") == "fast"),
        bytes_(params.integer("size")) {}

  Traits traits() const override { return {.bytes_per_operation = bytes_}; }

  absl::Status TakeTurn(Turn& turn) override {
    const Literal& literal = fixture_.literal;
    const size_t nodes = literal.shape().node_count();
    const auto move = [&](bool up) {
      return up == up_ ? turn.MeasureEach([&] { return fixture_.Move(up, fast_); })
                       : fixture_.Move(up, false);
    };
    for (size_t node = 0; node < nodes; ++node)
      Pattern(turn.seed() + node).Fill(literal.bytes(node));
    XLA_DEV_RETURN_IF_ERROR(move(true));
    for (size_t node = 0; node < nodes; ++node)
      std::ranges::fill(literal.bytes(node), std::byte{0});
    XLA_DEV_RETURN_IF_ERROR(move(false));
    for (size_t node = 0; node < nodes; ++node)
      XLA_DEV_RETURN_IF_ERROR(Pattern(turn.seed() + node).Verify(literal.bytes(node)));
    return absl::OkStatus();
  }

 private:
  ShortcutFixture& fixture_;
  const bool up_;
  const bool fast_;
  const int64_t bytes_;
};

// One operation is a launch, and for `events` also an event behind it.
class ShortcutLaunch final : public Workload {
 public:
  ShortcutLaunch(const Params& params, std::unique_ptr<ScratchStream> scratch, DeviceMemory word,
                 std::unique_ptr<RawCopier> raw)
      : events_(params.word("technique") == "events"),
        fast_(params.word("variant") == "fast"),
        scratch_(std::move(scratch)),
        word_(word),
        raw_(std::move(raw)) {}

  absl::Status TakeTurn(Turn& turn) override {
    Stream& stream = scratch_->stream();
    XLA_DEV_RETURN_IF_ERROR(LaunchFill(stream, word_, turn.pattern().Word(0)));
    XLA_DEV_RETURN_IF_ERROR(stream.BlockHostUntilDone());
    uint64_t steps = 0;
    XLA_DEV_RETURN_IF_ERROR(turn.MeasureEach(
        [&] {
          ++steps;
          XLA_DEV_RETURN_IF_ERROR(fast_ ? LaunchStep(stream, word_) : raw_->LaunchStep(word_));
          if (events_ && fast_) stream.RecordEvent();
          return events_ && !fast_ ? raw_->RecordNewEvent() : absl::OkStatus();
        },
        [&] { return fast_ ? stream.BlockHostUntilDone() : raw_->Wait(); }));
    XLA_DEV_ASSIGN_OR_RETURN(const std::vector<uint32_t> found,
                             scratch_->Download<uint32_t>(word_));
    return found[0] == Steps(steps)(turn.pattern().Word(0))
               ? absl::OkStatus()
               : DataLoss("not every one of {} kernels ran once", steps);
  }

 private:
  const bool events_;
  const bool fast_;
  const std::unique_ptr<ScratchStream> scratch_;
  const DeviceMemory word_;
  const std::unique_ptr<RawCopier> raw_;
};

absl::StatusOr<std::vector<Group>> PlanShortcuts(const PlanRequest& request) {
  std::vector<Group> groups;
  if (request.device.runs_on_host && !request.named) return groups;
  for (const Param& technique : request.choices.Words("technique", TechniqueNames())) {
    const int64_t size = technique.word.starts_with("gather") ? 64 * kKiB
                         : request.quick                      ? 8 * kMiB
                                                              : 64 * kMiB;
    const bool moves = MovesData(technique.word);
    Group& group = groups.emplace_back(
        Group{.device_bytes = moves ? size : 0, .host_bytes = moves ? size : 0});
    for (const Param& variant : request.choices.Words("variant", {"plain", "fast"})) {
      Case& one = group.cases.emplace_back(
          Case{.params = {{technique, variant}}, .is_baseline = variant.word == "plain"});
      if (moves)
        one.params.list.push_back(Number("size", Quantity::kBytes, static_cast<double>(size)));
      if (!moves && request.device.runs_on_host)
        one.skip_reason = "the host has no driver to compare with";
    }
  }
  return groups;
}

absl::StatusOr<std::unique_ptr<Workload>> SetUpShortcuts(RuntimeTestbed& group,
                                                         const Params& params) {
  if (MovesData(params.word("technique"))) {
    XLA_DEV_ASSIGN_OR_RETURN(ShortcutFixture* const fixture,
                             group.Shared(ShortcutFixture::Create, group, params));
    return std::make_unique<ShortcutTransfer>(*fixture, params);
  }
  XLA_DEV_ASSIGN_OR_RETURN(std::unique_ptr<ScratchStream> scratch,
                           ScratchStream::Create(group.executor()));
  XLA_DEV_ASSIGN_OR_RETURN(const DeviceMemory word, scratch->Allocate(sizeof(uint32_t)));
  XLA_DEV_ASSIGN_OR_RETURN(std::unique_ptr<RawCopier> raw, group.executor().CreateRawCopier());
  return std::make_unique<ShortcutLaunch>(params, std::move(scratch), word, std::move(raw));
}

std::vector<Finding> ConcludeShortcuts(const Measured& cases, const DeviceDescription& device) {
  std::vector<Finding> findings;
  for (const Technique& technique : kTechniques) {
    for (const CaseResult* fast : Compared(Where(cases, {{"technique", technique.name}}))) {
      findings.push_back(
          {fmt::format("{}{} {} as fast as {}{}.", technique.claim,
                       IsClear(*fast->speed) ? " is" : " makes no clear difference: it is",
                       FormatTimes(*fast->speed), technique.against,
                       device.runs_on_host
                           ? ""
                           : fmt::format("; the aim is {}×", FormatNumber(technique.target))),
           fast->speed,
           {{"technique", std::string(technique.name)}, {"target", technique.target}}});
    }
  }
  if (findings.empty()) findings.push_back(NothingCompared("the variants plain and fast"));
  if (findings[0].ratio)
    findings[0] = AsAnswer(findings[0],
                           "In your own program, FastTransfers takes the shortcuts for transfers.");
  return findings;
}

}  // namespace

Scenario ShortcutsScenario() {
  return {
      .name = "shortcuts",
      .question = "What do the runtime's fast paths for a GPU gain?",
      .axes = {{.name = "technique", .help = "which fast path", .words = TechniqueNames()},
               {.name = "variant", .help = "with it or without", .words = {"plain", "fast"}}},
      .table = {.params = {"technique", "size", "variant"}, .speed_header = "against plain"},
      .plan = PlanShortcuts,
      .set_up = SetUpShortcuts,
      .conclude = ConcludeShortcuts,
  };
}

}  // namespace xla_dev::bench
