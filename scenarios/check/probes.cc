#include "scenarios/check/probes.h"

#include <algorithm>
#include <cstdlib>

#include "scenarios/check/judges.h"

namespace xla_dev::check {
namespace {

constexpr const char* kLinkCorrupts =
    "the PCIe link corrupts data: a bad riser, slot or connector, or else bad memory at one end";

struct ProbeWords {
  const char* name;
  const char* doing = "large copies";
  const char* wrong_data_cause = kLinkCorrupts;
  const char* passed = nullptr;  // Null where a figure decides whether the check passes.
};

ProbeWords WordsFor(Probe probe) {
  using enum Probe;
  constexpr const char* kBadCell = "a bad or stuck memory cell";
  switch (probe) {
    case kInventory:
      return {"device_count"};
    case kHealth:
    case kSensors:
      return {"management"};
    case kNodeFiles:
      return {"node_files"};
    case kOpen:
      return {"open", "opening it", "", "the device opens"};
    case kRelease:
      return {"release", "releasing it", "", "the device is released cleanly"};
    case kLaunch:
      return {"launch", "its first kernel", "the device cannot compute", "a kernel runs"};
    case kOrdering:
      return {"ordering", "waits between streams",
              "the driver or the device breaks the order of work",
              "streams keep their order and wait for events"};
    case kArithmetic:
      return {"arithmetic", "a kernel", "a faulty compute unit, which corrupts results silently",
              "integer and floating-point results are right"};
    case kCopies:
      return {"copies", "an upload, a download or a copy", kLinkCorrupts,
              "uploads, downloads and copies on the device arrive whole"};
    case kRecovery:
      return {"recovery", "recovery from a failed stream",
              "the driver does not contain a stream's failure",
              "work goes on after a stream has failed"};
    case kMemoryPattern:
      return {"memory_pattern", "a test of its memory", kBadCell};
    case kMemoryBandwidth:
      return {"memory_bandwidth", "a test of its memory", kBadCell};
    case kLaunchLatency:
      return {"launch_latency", "a run of small kernels", "the device loses or repeats work"};
    case kUpload:
      return {"upload_bandwidth"};
    case kDownload:
      return {"download_bandwidth"};
    case kDuplex:
      return {"duplex_bandwidth"};
    case kUploadTogether:
      return {"upload_together"};
    case kDownloadTogether:
      return {"download_together"};
    case kDuplexTogether:
      return {"duplex_together"};
    case kPeer:
      return {"peer"};
    case kAllReduce:
      return {"all_reduce"};
    case kNetwork:
      return {"network"};
    case kBurnIn:
      return {"burn_in", "the burn-in", "the device miscalculates or corrupts data under load"};
  }
  std::abort();
}

}  // namespace

int NextInRing(const std::vector<int>& ring, int device) {
  return ring[(std::ranges::find(ring, device) - ring.begin() + 1) % ring.size()];
}

std::string NameOf(Probe probe) { return WordsFor(probe).name; }

std::optional<CheckResult> JudgeProbe(Probe probe, const absl::Status& status) {
  const ProbeWords words = WordsFor(probe);
  if (status.ok() && words.passed == nullptr) return std::nullopt;
  if (status.ok()) return CheckResult{words.name, CheckStatus::kPass, words.passed};

  const Cause cause = CauseOf(status);
  CheckResult result{words.name, CheckStatus::kFail, Message(status), {"", kReturnIt}};
  if (cause == Cause::kTensorCores) {
    result.name = "tensor_cores";
    result.advice.cause = "a faulty tensor core, which corrupts results silently";
  } else if (absl::IsDataLoss(status)) {
    result.advice.cause =
        cause == Cause::kDeviceMemory ? "faulty device memory" : words.wrong_data_cause;
    if (cause != Cause::kDeviceMemory && words.wrong_data_cause == kLinkCorrupts) {
      result.advice.next_step =
          "reseat the card or try it in another slot; if the fault follows it, send it back";
    }
  } else if (absl::IsDeadlineExceeded(status)) {
    result.message = fmt::format("the device hung during {}: {}", words.doing, result.message);
    result.advice = {"the device or its driver has stopped responding",
                     std::string("look for an Xid in dmesg, then ") + kReturnIt};
  } else if (cause == Cause::kInstallation) {
    result.advice = {"a fault of the driver's installation, and not of the card",
                     "do what the message says, and check again"};
  } else if (absl::IsResourceExhausted(status) || cause == Cause::kDeviceInUse) {
    result.advice = {"another process or a limit holds the device or the memory",
                     "stop other work, and check again"};
  } else {
    result.message = fmt::format("the device failed during {}: {}", words.doing, result.message);
    result.advice.cause = cause == Cause::kDeadContext
                              ? "a sticky fault on the device, which kills its context"
                              : "a fault of the device or its driver";
  }
  return result;
}

}  // namespace xla_dev::check
