#include "scenarios/bench/transfer/transfer.h"

#include <algorithm>

#include "scenarios/bench/shared/queries.h"
#include "scenarios/bench/xla/xla_scenarios.h"
#include "xla_dev/base/units.h"

namespace xla_dev::bench::on_xla {
namespace {

constexpr int kAligned = 64;
constexpr int kAsMalloc = 16;  // NumPy's arrays have this alignment too.

struct TransferKind {
  bool operator==(const TransferKind&) const = default;

  std::string semantics = "until_done";
  int64_t alignment = kAligned;
  int64_t arrays = 1;
  std::string order = "rows";
};

// JAX chooses the semantics itself, and a script's arrays are NumPy's.
TransferKind PlainKind(EngineKind engine) {
  return engine == EngineKind::kJax ? TransferKind{"", kAsMalloc} : TransferKind();
}

// The plain upload comes first. By default each of the others differs from it in one way.
std::vector<TransferKind> PlanKinds(const PlanRequest& request, bool uploads) {
  const Choices& choices = request.choices;
  const TransferKind plain = PlainKind(request.engine);
  const auto is_set = [&](const char* axis) { return choices.IsSet(axis); };
  std::vector<TransferKind> kinds = {plain};
  if (std::ranges::none_of(std::array{"semantics", "alignment", "arrays", "order"}, is_set)) {
    if (uploads && plain.semantics.empty()) kinds.push_back({"", kAligned});
    if (uploads && !plain.semantics.empty())
      kinds.insert(
          kinds.end(),
          {{"during_call"}, {"zero_copy"}, {"zero_copy", kAsMalloc}, {"mutable_zero_copy"}});
    kinds.emplace_back(plain).arrays = 64;
    if (!uploads) return kinds;
    for (const char* order : {"columns", "reordered"}) kinds.emplace_back(plain).order = order;
    return kinds;
  }
  // Alignment matters to an upload that may do without a copy.
  const std::string usual =
      is_set("alignment") && !plain.semantics.empty() ? "zero_copy" : plain.semantics;
  for (const Param& semantics : choices.Words("semantics", {usual})) {
    for (const Param& alignment :
         choices.Numbers("alignment", {static_cast<double>(plain.alignment)})) {
      for (const Param& arrays : choices.Numbers("arrays", {1})) {
        for (const Param& order : choices.Words("order", {"rows"})) {
          TransferKind kind{semantics.word, alignment.integer(), arrays.integer(), order.word};
          if (!uploads) kind = {plain.semantics, plain.alignment, kind.arrays};
          if (std::ranges::count(kinds, kind) == 0) kinds.push_back(kind);
        }
      }
    }
  }
  return kinds;
}

std::string WhyNotPossible(const TransferKind& kind, int64_t bytes) {
  if (bytes % kind.arrays != 0) return "the size does not divide into that many arrays";
  if (kind.order == "rows") return "";
  if (kind.arrays > 1) return "a matrix is one array";
  if (kind.order == "reordered" && kind.semantics.ends_with("zero_copy"))
    return "the reordered array is a copy already";
  return transfer::MatrixRows(bytes) == 0 ? "no matrix of 32-bit elements has this size" : "";
}

absl::StatusOr<std::vector<Group>> PlanTransfers(const PlanRequest& request) {
  const Choices& choices = request.choices;
  for (const Param& alignment : choices.Numbers("alignment", {})) {
    if (!std::has_single_bit(static_cast<uint64_t>(alignment.integer())))
      return InvalidArgument("an alignment is a power of two, which {} is not",
                             alignment.integer());
  }
  std::vector<double> sizes = {4 * kKiB, 1 * kMiB, 16 * kMiB};
  if (request.quick) sizes = {1 * kMiB};
  std::vector<Group> groups;
  for (const Param& direction : choices.Words("direction", {"h2d", "d2h"})) {
    const bool uploads = direction.word == "h2d";
    for (const Param& size : choices.Numbers("bytes", sizes)) {
      Group& group = groups.emplace_back(Group{.device_bytes = size.integer(),
                                               .host_bytes = 2 * size.integer(),
                                               .user_chose_size = choices.IsSet("bytes")});
      for (const TransferKind& kind : PlanKinds(request, uploads)) {
        Params params{{Runtime(request), direction}};
        if (uploads && !kind.semantics.empty())
          params.list.push_back(Word("semantics", kind.semantics));
        if (uploads) {
          params = params.With(
              {Number("alignment", Quantity::kCount, static_cast<double>(kind.alignment)),
               Word("order", kind.order)});
        }
        params = params.With(
            {Number("arrays", Quantity::kCount, static_cast<double>(kind.arrays)), size});
        group.cases.push_back({params, group.cases.empty(), WhyNotPossible(kind, size.integer())});
      }
    }
  }
  return groups;
}

// The findings of the uploads of one size.
class UploadFindings {
 public:
  explicit UploadFindings(const Measured& uploads)
      : uploads_(uploads), size_(FormatBytes(uploads.front()->params.integer("bytes"))) {}

  std::vector<Finding> Conclude() {
    for (const CaseResult* one : uploads_) {
      const TransferKind kind = KindOf(*one);
      const auto& [semantics, alignment, arrays, order] = kind;
      if (arrays > 1) {
        Add(fmt::format("{} arrays", arrays), kind, "one array", {semantics, alignment},
            "Put small leaves into one array.");
      } else if (order == "reordered") {
        Add("a column-major matrix that is first made contiguous", kind, "one left as it is",
            {semantics, alignment, 1, "columns"}, "Hand a transposed array over as it is.");
      } else if (order == "columns") {
        Add("a column-major matrix", kind, "a row-major one", {semantics, alignment}, "");
      } else if (alignment != kAligned) {
        Add(fmt::format("{} aligned to only {} bytes", semantics.empty() ? "an array" : semantics,
                        alignment),
            kind, "one aligned to 64", {semantics},
            "NumPy aligns to 16. Align host arrays to 64 bytes, so that XLA need not copy them.");
      } else if (!semantics.empty() && kind != TransferKind()) {
        Add(semantics, kind, "until_done", {}, "");
      }
    }
    return findings_;
  }

 private:
  static TransferKind KindOf(const CaseResult& one) {
    return {std::string(one.params.word("semantics")), one.params.integer("alignment"),
            one.params.integer("arrays"), std::string(one.params.word("order"))};
  }

  const CaseResult* Find(const TransferKind& kind) const {
    const auto found =
        std::ranges::find(uploads_, kind, [](const CaseResult* one) { return KindOf(*one); });
    return found == uploads_.end() ? nullptr : *found;
  }

  void Add(const std::string& subject, const TransferKind& kind, const std::string& other,
           const TransferKind& other_kind, const std::string& advice) {
    const CaseResult* const compared = Find(other_kind);
    if (compared == nullptr) return;
    Finding& finding = findings_.emplace_back(
        Contrast(fmt::format("Uploading {} as {}", size_, subject), *Find(kind), other, *compared));
    if (Find(kind)->params.word("copied") == "no") finding.text += " Nothing is copied.";
    finding.is_answer = !advice.empty();
    if (IsClearlyAbove(*finding.ratio, 1.25)) finding.advice = advice;
  }

  const Measured& uploads_;
  const std::string size_;
  std::vector<Finding> findings_;
};

std::vector<Finding> ConcludeTransfers(const Measured& cases, const DeviceDescription& /*device*/) {
  std::vector<Finding> findings;
  const std::vector<Measured> sizes =
      GroupedBy(SortedBy(Where(cases, {{"direction", "h2d"}}), "bytes"), {"bytes"});
  // Only the middle size gets findings. The table has the other sizes.
  if (!sizes.empty() && !Compared(sizes[sizes.size() / 2]).empty())
    findings = UploadFindings(sizes[sizes.size() / 2]).Conclude();
  for (const CaseResult* many : Compared(Where(cases, {{"direction", "d2h"}}))) {
    findings.push_back(Contrast(
        fmt::format("Downloading {} as {} arrays", FormatBytes(many->params.integer("bytes")),
                    many->params.integer("arrays")),
        *many, "one array", BaselineOf(cases, *many)));
  }
  if (findings.empty())
    return {NothingCompared("two transfers of one size that differ in one way")};
  return findings;
}

}  // namespace

Scenario TransferScenario(EngineKind engine) {
  Scenario scenario{
      .name = "transfer",
      .question = "How should arrays be handed over?",
      .axes = {{.name = "direction", .help = "to the device or from it", .words = {"h2d", "d2h"}},
               BytesAxis("the size of one transfer"),
               {.name = "semantics",
                .help = "for how long the plug-in may use the host's memory",
                .words = SemanticsWords()},
               {.name = "alignment",
                .help = "of the host's memory, in bytes",
                .quantity = Quantity::kCount,
                .min = 4,
                .max = kAligned},
               {.name = "order",
                .help = "row-major, column-major, or column-major and first made contiguous",
                .words = {"rows", "columns", "reordered"}},
               ArraysAxis()},
      .table = {.params = {"direction", "bytes", "order", "arrays", "semantics", "alignment"},
                .speed_header = "speed against the first",
                .caption = "Each upload makes a new buffer, and lasts until that is ready."},
      .plan = PlanTransfers,
      .set_up = SetUpTransfer,
      .conclude = ConcludeTransfers,
  };
  if (engine == EngineKind::kPlugin) return scenario;
  std::erase_if(scenario.axes, [](const Axis& axis) { return axis.name == "semantics"; });
  scenario.table.caption =
      "An upload is jax.device_put and the wait for it. A download is jax.device_get of a new "
      "array.";
  return scenario;
}

}  // namespace xla_dev::bench::on_xla
