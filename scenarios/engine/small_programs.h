#pragma once

#include <memory>
#include <string>

#include "pjrt/program.h"
#include "pjrt/stepper.h"

// Programs of xla-dev's own, in StableHLO.
namespace xla_dev::engine {

// `text` with each $name replaced.
pjrt::Program FromTemplate(std::string_view text,
                           const std::vector<std::pair<std::string, std::string>>& values);

// Adds 1 to each of `arrays` arrays of `words` u32.
pjrt::Program AddOne(int64_t words, int64_t arrays, bool donates);

// Multiplies two square matrices. `type` is StableHLO's name for their elements.
pjrt::Program MatrixProduct(int64_t size, const std::string& type);

// Takes a u32 that chooses a factor, and `words` u32. In each of `passes` it multiplies each word
// by the factor and adds to it. The result is cut, or padded with zeros, to `result_words`.
pjrt::Program MultiplyAdd(int64_t passes, int64_t words, int64_t result_words);
void MultiplyAddOnHost(int64_t passes, uint32_t choice, std::span<uint32_t> words);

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
