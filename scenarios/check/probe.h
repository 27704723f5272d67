#pragma once

// A probe is what a worker does for `check`. It is a struct whose fields are its request, with:
//
//   using Reply = ...;
//   absl::StatusOr<Reply> Run(Prober&) const;   // Runs in the worker. Wrong data is DataLoss.
//
// A probe that puts work on a device takes a StreamExecutor& first, and also has:
//
//   ProbeWords words() const;
//   void Judge(const Reply&, DeviceResults&) const;   // Runs in the parent, if it has a figure.
//
// probe.cc names them all, and messages.cc says how they travel.

#include <map>
#include <memory>
#include <string>
#include <typeindex>

#include <absl/functional/function_ref.h>

#include "reports/check/check_report.h"
#include "scenarios/worker/worker.h"

namespace xla_dev::check {

// The reply of a probe that only verifies.
struct Verified {};

// Puts off the time limit, for a probe that is long and still getting on.
using Heartbeat = absl::FunctionRef<void()>;

// A probe's access to the worker that runs it.
class Prober {
 public:
  explicit Prober(Worker& worker) : worker_(worker) {}

  Platform& platform() const { return worker_.platform(); }

  // Starts the time limit again, with `extra` added to it.
  void RenewTimeout(Nanos extra = 0) const { worker_.watchdog().Arm(0, timeout + extra); }
  auto heartbeat() const {
    return [this] { RenewTimeout(); };
  }

  // The worker's one value of type T, which lasts from request to request.
  template <typename T>
  T& Kept() {
    std::shared_ptr<void>& kept = kept_[typeid(T)];
    if (!kept) kept = std::make_shared<T>();
    return *static_cast<T*>(kept.get());
  }

  int ordinal = 0;  // The device and the time limit of the present request.
  Nanos timeout = 0;

 private:
  Worker& worker_;
  std::map<std::type_index, std::shared_ptr<void>> kept_;
};

// How a probe travels. The parent and the worker are one executable, so they agree on type names.
struct ProbeCall {
  template <typename Probe>
  static ProbeCall Of(const Probe& probe, Nanos timeout) {
    return {typeid(Probe).name(), Encode(probe), timeout};
  }

  std::string type;
  std::string request;
  Nanos timeout = 0;
  int ordinal = 0;
};

struct ProbeAnswer {
  std::string reply;
};

inline constexpr const char* kService = "check";
absl::Status Serve(Worker& worker);

// What to say of a probe that works on a device.
struct ProbeWords {
  Check check;
  const char* doing;
  Advice wrong_data;
  const char* passed = nullptr;  // Null where a figure decides whether the check passes.
};

CheckResult JudgeProbeError(const ProbeWords& words, const absl::Status& error);

inline constexpr const char* kReturnIt =
    "power-cycle the node and check again; if it recurs, send the card back with this report";

inline Advice LinkCorrupts() {
  return {
      "the PCIe link corrupts data: a bad riser, slot or connector, or else bad memory at one end",
      "reseat the card or try it in another slot; if the fault follows it, send it back"};
}

inline Advice FaultyInstallation() {
  return {"a fault of the software's installation, and not of the hardware",
          "do what the message says, and check again"};
}

}  // namespace xla_dev::check
