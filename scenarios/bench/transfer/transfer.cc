#include "scenarios/bench/transfer/transfer.h"

#include <algorithm>

#include "scenarios/bench/catalog.h"
#include "xla_dev/base/units.h"

namespace xla_dev::bench {
namespace {

std::string WhyNotShaped(const std::string& shape, int64_t bytes) {
  constexpr int64_t kLeaves = transfer::kTupleFanOut * transfer::kTupleFanOut;
  if (shape == "tuple" && bytes < kLeaves) {
    return fmt::format("the tuple has {0} arrays, so it takes {0} bytes at least", kLeaves);
  }
  if (shape == "transposed" && transfer::MatrixRows(bytes) == 0) {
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

}  // namespace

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
               {.name = "bytes",
                .help = "the size of one transfer",
                .quantity = Quantity::kBytes,
                .min = 1},
               CachesAxis()},
      .table = {.params = {"caches", "direction", "memory", "bytes", "shape", "path"},
                .speed_header = "of raw",
                .speed_as_share = true},
      .plan = PlanTransfer,
      .set_up = transfer::SetUp,
      .conclude = transfer::Conclude,
  };
}

}  // namespace xla_dev::bench
