#pragma once

#include <memory>
#include <vector>

#include "pjrt/stepper.h"
#include "reports/check/digests.h"

namespace xla_dev::check {

// Digests the results of a stepper's latest step. An accelerator does that itself, in a program of
// its own, since downloading every result would take longer than the step.
class Digester {
 public:
  static absl::StatusOr<std::unique_ptr<Digester>> Create(pjrt::Xla& xla, pjrt::Stepper& stepper,
                                                          int devices);

  // Appends a digest for each result.
  absl::Status Append(std::vector<Digest>& digests);
  // The first result of which two devices should have had the same copy, and did not, or -1.
  int64_t unequal_copies() const { return unequal_copies_; }

 private:
  explicit Digester(pjrt::Stepper& stepper) : stepper_(stepper) {}

  pjrt::Stepper& stepper_;
  int64_t unequal_copies_ = -1;
  pjrt::Executable on_device_;
  std::unique_ptr<pjrt::Stepper> device_stepper_;  // Null where the host digests.
  std::unique_ptr<pjrt::Stepper::Reader> reader_;
};

}  // namespace xla_dev::check
