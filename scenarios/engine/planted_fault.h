#pragma once

#include <memory>

#include "pjrt/plugin_stepper.h"

namespace xla_dev::engine {

// A step whose input fails to arrive, and a sound one after it.
class PlantedFault {
 public:
  static absl::StatusOr<std::unique_ptr<PlantedFault>> Create(pjrt::Client& client);

  // Launches the step, fails its upload, and gives the time at which it did.
  absl::StatusOr<Nanos> Plant();
  // DataLoss unless the step ends in that error, and so does a download of its result.
  absl::Status AwaitError();
  absl::Status CheckDownloadFails();

  // Uploads, runs, downloads and verifies.
  absl::Status RunSoundStep(uint64_t seed);

 private:
  PlantedFault(pjrt::Client& client, pjrt::Executable executable);

  pjrt::Client& client_;
  const pjrt::Executable executable_;
  pjrt::PluginStepper stepper_;
  absl::Status launched_;  // A launch that waits for its inputs may give their error itself.
};

}  // namespace xla_dev::engine
