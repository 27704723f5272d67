#include "scenarios/bench/transfer/transfer.h"

#include <algorithm>

#include "scenarios/bench/catalog.h"
#include "scenarios/bench/shared/queries.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::bench {
namespace transfer {
namespace {

std::string WhyNotShaped(const std::string& shape, int64_t bytes) {
  constexpr int64_t kLeaves = kTupleFanOut * kTupleFanOut;
  if (shape == "tuple" && bytes < kLeaves) {
    return fmt::format("the tuple has {0} arrays, so it takes {0} bytes at least", kLeaves);
  }
  if (shape == "transposed" && MatrixRows(bytes) == 0) {
    return "no matrix of 32-bit elements with several rows and columns has this size";
  }
  return "";
}

Group PlanGroup(const PlanRequest& request, const Param& direction, const Param& memory,
                const Param& size) {
  const Choices& choices = request.choices;
  const int64_t bytes = size.integer();
  const bool shaped_by_default =
      !choices.IsSet("bytes") && (bytes == 64 * kKiB || bytes == 4 * kMiB);
  const std::vector<Param> shapes = choices.Words(
      "shape", shaped_by_default ? std::vector<std::string>{"array", "tuple", "transposed"}
                                 : std::vector<std::string>{"array"});
  const std::vector<Param> paths = choices.Words("path", {"raw", "memcpy", "literal"});
  const Param array = Word("shape", "array");

  Group group{.device_bytes = bytes + bytes / 8,
              .host_bytes = bytes,
              .user_chose_size = choices.IsSet("bytes")};
  const auto add = [&](const Param& path, const Param& shape) {
    std::string skip_reason = WhyNotShaped(shape.word, bytes);
    if (memory.word == "pinned" && request.device.runs_on_host) {
      skip_reason = "the host has no pinned memory";
    } else if (shape != array && path.word != "literal") {
      skip_reason = "only a literal has a shape";
    }
    group.cases.push_back({.params = {{path, direction, memory, shape, size}},
                           .is_baseline = path.word == "raw" && shape == array,
                           .skip_reason = skip_reason});
  };
  // The other shapes are measured against a raw copy of as many bytes.
  if (!choices.IsSet("path") && std::ranges::count(shapes, array) == 0) add(paths.front(), array);
  for (const Param& shape : shapes) {
    if (shape.word == "transposed") group.host_bytes = 2 * bytes;
    for (const Param& path : paths) {
      const bool asked_for = choices.IsSet("path") && choices.IsSet("shape");
      if (shape == array || path.word == "literal" || asked_for) add(path, shape);
    }
  }
  return group;
}

absl::StatusOr<std::vector<Group>> PlanTransfer(const PlanRequest& request) {
  std::vector<double> sizes = {4, 4 * kKiB, 64 * kKiB, 1 * kMiB, 4 * kMiB, 64 * kMiB, 256 * kMiB};
  if (request.quick) sizes = {4, 64 * kKiB, 4 * kMiB};
  std::vector<std::string> memories = {"pinned", "pageable"};
  if (request.device.runs_on_host) memories = {"pageable"};

  std::vector<Group> groups;
  for (const Param& direction : request.choices.Words("direction", {"h2d", "d2h"})) {
    for (const Param& memory : request.choices.Words("memory", memories)) {
      for (const Param& size : request.choices.Numbers("bytes", sizes)) {
        groups.push_back(PlanGroup(request, direction, memory, size));
      }
    }
  }
  return groups;
}

std::string Size(const CaseResult& result) { return FormatBytes(result.params.integer("bytes")); }

// "upload", or where there is a choice of memory, "pinned upload".
std::string Kind(const CaseResult& result, const DeviceDescription& device) {
  const char* const way = result.params.word("direction") == "h2d" ? "upload" : "download";
  return device.runs_on_host ? way : fmt::format("{} {}", result.params.word("memory"), way);
}

Facts Identify(const CaseResult& result) {
  Facts facts;
  for (const char* name : {"path", "direction", "memory", "shape"}) {
    facts.emplace_back(name, std::string(result.params.word(name)));
  }
  return facts;
}

Finding FindingAbout(std::string text, const CaseResult& result) {
  Facts values = Identify(result);
  values.emplace_back("bytes", result.params.integer("bytes"));
  return {std::move(text), result.speed, std::move(values)};
}

// "reaches 60% (55–65%) of a raw copy".
std::string AgainstRaw(const CaseResult& result) {
  return IsClear(*result.speed)
             ? fmt::format("reaches {} of a raw copy's rate", FormatShare(*result.speed))
             : fmt::format("shows no clear difference from a raw copy: {}",
                           FormatShare(*result.speed));
}

// `series` is one path's arrays, by ascending size.
Finding CompareArrays(const Measured& cases, const Measured& series,
                      const DeviceDescription& device) {
  const CaseResult& smallest = *series.front();
  const CaseResult& largest = *series.back();
  std::string text = fmt::format("A {} {} of {} {}.", largest.params.word("path"),
                                 Kind(largest, device), Size(largest), AgainstRaw(largest));
  if (&smallest != &largest) {
    text += fmt::format(" At {} it takes {}, against {}.", Size(smallest),
                        FormatDuration(smallest.Time()),
                        FormatDuration(BaselineOf(cases, smallest).Time()));
  }
  return FindingAbout(text, largest);
}

// Compares pageable with pinned memory, by the raw uploads of the largest size.
std::optional<Finding> ComparePinning(const Measured& by_size) {
  const Measured raw = Where(by_size, {{"path", "raw"}, {"direction", "h2d"}});
  const Measured pinned = Where(raw, {{"memory", "pinned"}});
  const Measured pageable = Where(raw, {{"memory", "pageable"}});
  if (Compared(by_size).empty() || pinned.empty() || pageable.empty() ||
      Size(*pinned.back()) != Size(*pageable.back()))
    return std::nullopt;
  const CaseResult& slow = *pageable.back();
  const CaseResult& fast = *pinned.back();
  if (std::min(slow.repetitions.size(), fast.repetitions.size()) < 2) return std::nullopt;
  return Contrast("A pageable upload of " + Size(slow), slow, "a pinned one", fast);
}

std::string Advice(const std::vector<Finding>& shapes, const std::optional<Finding>& pinning) {
  constexpr double kCostly = 0.8;
  std::vector<std::string> steps;
  if (pinning && IsClearlyAbove(*pinning->ratio)) steps.emplace_back("pin the host's memory");
  for (const Finding& finding : shapes) {
    const std::string shape = FactText(finding.values, "shape");
    if (shape == "array" || !finding.ratio || !IsClearlyBelow(*finding.ratio, kCostly)) continue;
    steps.emplace_back(shape == "tuple" ? "pack small arrays into one"
                                        : "keep the device's layout");
  }
  return "Make few, large transfers" + std::string(steps.empty() ? "" : "; ") + Join(steps, "; ") +
         ".";
}

Finding CompareShape(const CaseResult& result, const DeviceDescription& device) {
  const std::string shape =
      result.params.word("shape") == "tuple"
          ? fmt::format("As a tuple of {} arrays", kTupleFanOut * kTupleFanOut)
          : "With a transposed layout";
  return FindingAbout(fmt::format("{}, the {} of {} {}.", shape, Kind(result, device), Size(result),
                                  AgainstRaw(result)),
                      result);
}

Finding SplitByStage(const CaseResult& result, const DeviceDescription& device) {
  std::vector<std::string> parts;
  for (const char* stage : {"allocate", "staging", "enqueue", "wait"}) {
    const std::vector<double> times = result.Notes(fmt::format("stage_{}_ns", stage));
    if (!times.empty()) parts.push_back(fmt::format("{} {}", stage, FormatDuration(Median(times))));
  }
  return {fmt::format("Literal {}, {} of {}: {}.", Kind(result, device),
                      result.params.word("shape"), Size(result), Join(parts, ", "))};
}

std::optional<Finding> Fit(const Measured& series, const DeviceDescription& device) {
  std::vector<double> bytes;
  std::vector<double> nanos;
  for (const CaseResult* one : series) {
    bytes.push_back(static_cast<double>(one->bytes_per_operation));
    nanos.push_back(one->Time());
  }
  const std::optional<TransferFit> fit = FitTransfer(bytes, nanos);
  // Caches speed up the middle sizes, and then no line describes them all.
  constexpr double kLargestMiss = 0.25;
  if (!fit || fit->worst_miss > kLargestMiss) return std::nullopt;
  Facts values = Identify(*series.front());
  values.insert(values.end(), {{"latency_ns", fit->latency_ns},
                               {"bytes_per_second", fit->bytes_per_second},
                               {"worst_miss", fit->worst_miss}});
  return Finding{fmt::format("Fit, {} {}: {} + size ÷ {}, off by up to {}.",
                             series.front()->params.word("path"), Kind(*series.front(), device),
                             FormatDuration(fit->latency_ns), FormatByteRate(fit->bytes_per_second),
                             FormatPercent(fit->worst_miss)),
                 std::nullopt, std::move(values)};
}

std::vector<Finding> Conclude(const Measured& cases, const DeviceDescription& device) {
  const Measured by_size = SortedBy(cases, "bytes");
  const Measured literals = Where(by_size, {{"path", "literal"}});
  const Measured compared = Compared(literals.empty() ? by_size : literals);
  const std::vector<std::string> kind = {"direction", "memory"};

  std::vector<Finding> findings;
  for (const Measured& series : GroupedBy(Where(compared, {{"shape", "array"}}), kind)) {
    findings.push_back(CompareArrays(cases, series, device));
  }
  // For brevity, the other shapes and the stages are told for the first kind of transfer alone.
  for (const Measured& shaped : GroupedBy(compared, {"shape"})) {
    if (shaped.front()->params.word("shape") == "array") continue;
    findings.push_back(CompareShape(*GroupedBy(shaped, kind).front().back(), device));
  }
  const std::optional<Finding> pinning = ComparePinning(by_size);
  if (findings.empty()) {
    findings.push_back(NothingCompared("the raw path and another"));
  } else {
    findings[0] = AsAnswer(findings[0], Advice(findings, pinning));
  }
  if (pinning) findings.push_back(*pinning);

  for (const Measured& shaped : GroupedBy(literals, {"shape"})) {
    const Measured series = GroupedBy(shaped, kind).front();
    const bool both_ends = series.size() > 1 && series.front()->params.word("shape") == "array";
    if (both_ends) findings.push_back(SplitByStage(*series.front(), device));
    findings.push_back(SplitByStage(*series.back(), device));
  }
  for (const Measured& series :
       GroupedBy(Where(by_size, {{"shape", "array"}}), {"direction", "memory", "path"})) {
    if (std::optional<Finding> fit = Fit(series, device)) findings.push_back(*std::move(fit));
  }
  return findings;
}

}  // namespace
}  // namespace transfer

Scenario TransferScenario() {
  return {
      .name = "transfer",
      .question = "What does a literal transfer cost over a plain copy?",
      .axes = {{.name = "path",
                .help = "through the TransferManager, a stream's copy, or no runtime at all",
                .words = {"literal", "memcpy", "raw"}},
               {.name = "direction", .help = "to the device or from it", .words = {"h2d", "d2h"}},
               {.name = "memory", .help = "the host's side", .words = {"pinned", "pageable"}},
               {.name = "shape",
                .help = "one array, 8 tuples of 8 arrays, or a column-major matrix",
                .words = {"array", "tuple", "transposed"}},
               BytesAxis("the size of one transfer"),
               CachesAxis()},
      .table = {.params = {"caches", "direction", "memory", "bytes", "shape", "path"},
                .speed_header = "of raw",
                .speed_as_share = true},
      .plan = transfer::PlanTransfer,
      .set_up = transfer::SetUp,
      .conclude = transfer::Conclude,
  };
}

}  // namespace xla_dev::bench
