#include "scenarios/bench/catalog.h"
#include "scenarios/bench/shared/copy_workload.h"
#include "scenarios/bench/shared/queries.h"
#include "xla_dev/base/units.h"

namespace xla_dev::bench {
namespace {

absl::StatusOr<std::vector<Group>> PlanDuplex(const PlanRequest& request) {
  std::vector<Group> groups;
  for (const Param& size : request.choices.Numbers(
           "bytes", {PastTheCache(request.device, request.quick ? 4 * kMiB : 32 * kMiB)})) {
    Group& group = groups.emplace_back(PlanCopyGroup(request, size.integer(), 4));
    group.host_bytes = group.device_bytes;
    for (const Param& flow : request.choices.Words("flow", {"up", "down", "both"})) {
      group.cases.emplace_back(PlanCopyCase({{flow, size}})).is_baseline = flow.word == "up";
    }
  }
  return groups;
}

absl::StatusOr<std::unique_ptr<Workload>> SetUpDuplex(RuntimeTestbed& group, const Params& params) {
  std::vector<VerifiedCopy::Route> routes;
  if (params.word("flow") != "down") routes.push_back(VerifiedCopy::Route::kUpload);
  if (params.word("flow") != "up") routes.push_back(VerifiedCopy::Route::kDownload);
  return MakeCopyWorkload(group, routes, params.integer("bytes"));
}

std::vector<Finding> ConcludeDuplex(const Measured& cases, const DeviceDescription& /*device*/) {
  const Measured both = SortedBy(Compared(Where(cases, {{"flow", "both"}})), "bytes");
  if (both.empty()) return {NothingCompared("the flows up and both")};
  const CaseResult& largest = *both.back();
  const Ratio& gain = *largest.speed;
  const std::string text = fmt::format(
      "At {}, both directions together move {}{} {} an upload alone.",
      FormatBytes(largest.params.integer("bytes")), FormatByteRate(BytesPerSecond(largest)),
      IsClear(gain) ? ", which is" : ": no clear difference, at", FormatTimes(gain));
  return {AsAnswer({text, gain}, IsClearlyAbove(gain) ? "Give uploads and downloads a stream each."
                                                      : "One stream will do for both.")};
}

}  // namespace

Scenario DuplexScenario() {
  return {
      .name = "duplex",
      .question = "Do an upload and a download run side by side?",
      .axes = {{.name = "flow",
                .help = "an upload, a download, or one of each at once",
                .words = {"up", "down", "both"}},
               CopyBytesAxis(),
               CachesAxis()},
      .table = {.params = {"caches", "bytes", "flow"}, .speed_header = "throughput against up"},
      .plan = PlanDuplex,
      .set_up = SetUpDuplex,
      .conclude = ConcludeDuplex,
  };
}

}  // namespace xla_dev::bench
