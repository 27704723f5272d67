#include "scenarios/engine/planted_fault.h"

#include <algorithm>

#include "scenarios/engine/small_programs.h"
#include "xla_dev/base/pattern.h"

namespace xla_dev::engine {
namespace {

constexpr const char* kPlantedMessage = "a fault that xla-dev planted";

absl::Status ExpectPlanted(std::string_view what, const absl::Status& outcome) {
  if (outcome.ok()) return DataLoss("{} succeeded, although an input had failed", what);
  if (Message(outcome).find(kPlantedMessage) != std::string::npos) return absl::OkStatus();
  return DataLoss("{} lost the error of its input, and said: {}", what, Message(outcome));
}

}  // namespace

PlantedFault::PlantedFault(pjrt::Client& client, pjrt::Executable executable)
    : client_(client), executable_(std::move(executable)), stepper_(client, executable_) {}

absl::StatusOr<std::unique_ptr<PlantedFault>> PlantedFault::Create(pjrt::Client& client) {
  constexpr int64_t kWords = 4096;
  XLA_DEV_ASSIGN_OR_RETURN(pjrt::Executable executable,
                           client.Compile(AddOne(kWords, 1, /*donates=*/false), {}));
  return std::unique_ptr<PlantedFault>(new PlantedFault(client, std::move(executable)));
}

absl::StatusOr<Nanos> PlantedFault::Plant() {
  return client_.FailUpload(executable_.signature.parameters[0].shard, kPlantedMessage,
                            [&](PJRT_Buffer* pending) {
                              stepper_.LendArgument(0, pending);
                              launched_ = stepper_.Enqueue();
                              return absl::OkStatus();
                            });
}

absl::Status PlantedFault::AwaitError() {
  return ExpectPlanted("a step", launched_.ok() ? stepper_.Await() : launched_);
}

absl::Status PlantedFault::CheckDownloadFails() {
  if (!launched_.ok()) return absl::OkStatus();  // There is no result.
  return ExpectPlanted("the download of a step's result", stepper_.Download().status());
}

absl::Status PlantedFault::RunSoundStep(uint64_t seed) {
  XLA_DEV_ASSIGN_OR_RETURN(const Literal words,
                           CreateArray(executable_.signature.parameters[0].shard));
  Pattern(seed).Fill(words.bytes());
  XLA_DEV_RETURN_IF_ERROR(stepper_.Upload(0, {words}));
  XLA_DEV_RETURN_IF_ERROR(stepper_.Step());
  XLA_DEV_ASSIGN_OR_RETURN(const std::vector<Literal> results, stepper_.Download());
  for (uint32_t& word : words.data<uint32_t>()) ++word;
  if (std::ranges::equal(results[0].bytes(), words.bytes())) return absl::OkStatus();
  return DataLoss("a sound step gave a wrong result");
}

}  // namespace xla_dev::engine
