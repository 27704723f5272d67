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

absl::StatusOr<std::vector<Group>> PlanPeer(const PlanRequest& request) {
  std::vector<double> peers(request.peers.begin(), request.peers.end());
  const bool alone = peers.empty() && !request.choices.IsSet("to");
  if (alone && request.named)
    return std::vector<Group>{{.cases = {{.skip_reason = "it needs a second device"}}}};

  std::vector<Group> groups;
  for (const Param& to : request.choices.Numbers("to", peers)) {
    if (to.integer() == request.device.ordinal) continue;
    for (const Param& size : request.choices.Numbers(
             "bytes", {PastTheCache(request.device, request.quick ? 4 * kMiB : 64 * kMiB)})) {
      groups.emplace_back(PlanCopyGroup(request, size.integer(), 1))
          .cases.push_back(PlanCopyCase({{to, size}}));
    }
  }
  if (groups.empty() && !alone)
    groups.push_back({.cases = {{.skip_reason = "a device is not its own peer"}}});
  return groups;
}

absl::StatusOr<std::unique_ptr<Workload>> SetUpPeer(RuntimeTestbed& group, const Params& params) {
  XLA_DEV_ASSIGN_OR_RETURN(StreamExecutor* const peer, group.backend().platform().ExecutorForDevice(
                                                           static_cast<int>(params.integer("to"))));
  XLA_DEV_ASSIGN_OR_RETURN(const bool direct, group.executor().EnablePeerAccess(*peer));
  return MakeCopyWorkload(group, {VerifiedCopy::Route::kToPeer}, params.integer("bytes"), peer,
                          {{Word("route", direct ? "direct" : "host")}});
}

std::vector<Finding> ConcludePeer(const Measured& cases, const DeviceDescription& /*device*/) {
  std::vector<Finding> findings;
  for (const CaseResult* copy : cases) {
    findings.push_back(
        {.text = fmt::format("A copy of {} to device {} moves {}, {}.",
                             FormatBytes(copy->params.integer("bytes")), copy->params.integer("to"),
                             FormatByteRate(BytesPerSecond(*copy)),
                             copy->params.word("route") == "direct"
                                 ? "directly"
                                 : "through the host, since the two have no peer access"),
         .values = {{"to", copy->params.integer("to")},
                    {"bytes_per_second", BytesPerSecond(*copy)}},
         .is_answer = true});
  }
  return findings;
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

Scenario PeerScenario() {
  return {
      .name = "peer",
      .question = "How fast does data reach another device?",
      .axes = {{.name = "to",
                .help = "the device that gets it",
                .quantity = Quantity::kCount,
                .max = 1023},
               CopyBytesAxis()},
      .table = {.params = {"to", "bytes"}},
      .plan = PlanPeer,
      .set_up = SetUpPeer,
      .conclude = ConcludePeer,
  };
}

}  // namespace xla_dev::bench
