#include "scenarios/engine/small_programs.h"

#include <algorithm>

#include <absl/strings/str_replace.h>

#include "xla_dev/base/pattern.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"

namespace xla_dev::engine {
namespace {

constexpr uint32_t kPassFactor = 1'664'525;
constexpr uint32_t kPassAddend = 1'013'904'223;

std::string Words(int64_t count) { return fmt::format("tensor<{}xui32>", count); }

constexpr const char* kPlantedMessage = "a fault that xla-dev planted";

absl::Status ExpectPlanted(std::string_view what, const absl::Status& outcome) {
  if (outcome.ok()) return DataLoss("{} succeeded, although an input had failed", what);
  if (Message(outcome).find(kPlantedMessage) != std::string::npos) return absl::OkStatus();
  return DataLoss("{} lost the error of its input, and said: {}", what, Message(outcome));
}

}  // namespace

pjrt::Program FromTemplate(std::string_view text,
                           const std::vector<std::pair<std::string, std::string>>& values) {
  return {.code = absl::StrReplaceAll({text.data(), text.size()}, values)};
}

pjrt::Program AddOne(int64_t words, int64_t arrays, bool donates) {
  std::vector<std::string> parameters;
  std::vector<std::string> results;
  std::string sums;
  for (int64_t i = 0; i < arrays; ++i) {
    parameters.push_back(
        fmt::format("%x{}: {}{}", i, Words(words),
                    donates ? fmt::format(" {{tf.aliasing_output = {} : i32}}", i) : ""));
    results.push_back(fmt::format("%y{}", i));
    sums += fmt::format("%y{0} = stablehlo.add %x{0}, %one : {1}\n", i, Words(words));
  }
  return FromTemplate(R"(
    func.func @main($parameters) -> ($types) {
      %one = stablehlo.constant dense<1> : $words
      $sums
      return $results : $types
    })",
                      {{"$parameters", Join(parameters, ", ")},
                       {"$types", Join(std::vector(arrays, Words(words)), ", ")},
                       {"$words", Words(words)},
                       {"$sums", sums},
                       {"$results", Join(results, ", ")}});
}

pjrt::Program MatrixProduct(int64_t size, const std::string& type) {
  return FromTemplate(R"(
    func.func @main(%a: $matrix, %b: $matrix) -> $matrix {
      %c = stablehlo.dot_general %a, %b, contracting_dims = [1] x [0] : ($matrix, $matrix) -> $matrix
      return %c : $matrix
    })",
                      {{"$matrix", fmt::format("tensor<{0}x{0}x{1}>", size, type)}});
}

// The factor is not known in advance, so no compiler can fold the passes into one. The count of
// passes is a constant, because on a GPU a loop of unknown length stops the host in each round.
pjrt::Program MultiplyAdd(int64_t passes, int64_t words, int64_t result_words) {
  constexpr int64_t kPassesInRound = 32;
  // Writes `count` passes, which lead from %NAME0 to %NAMEcount.
  const auto spell_out = [&](char name, int64_t count) {
    std::string text = fmt::format(
        "%{0}f = stablehlo.broadcast_in_dim %factor, dims = [] : (tensor<ui32>) -> {1}\n"
        "%{0}a = stablehlo.constant dense<{2}> : {1}\n",
        name, Words(words), kPassAddend);
    for (int64_t i = 0; i < count; ++i) {
      text += fmt::format(
          "%{0}p{1} = stablehlo.multiply %{0}{1}, %{0}f : {3}\n"
          "%{0}{2} = stablehlo.add %{0}p{1}, %{0}a : {3}\n",
          name, i, i + 1, Words(words));
    }
    return text;
  };
  return FromTemplate(R"(
    func.func @main(%choice: tensor<ui32>, %w0: $input) -> $result {
      %zero = stablehlo.constant dense<0> : tensor<ui32>
      %odd = stablehlo.constant dense<$factor> : tensor<ui32>
      %even = stablehlo.add %choice, %choice : tensor<ui32>
      %factor = stablehlo.add %odd, %even : tensor<ui32>
      $first_passes
      %start = stablehlo.constant dense<0> : tensor<i32>
      %done:2 = stablehlo.while(%round = %start, %x0 = %w$rest) : tensor<i32>, $input
      cond {
        %rounds = stablehlo.constant dense<$count> : tensor<i32>
        %more = stablehlo.compare LT, %round, %rounds, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
        stablehlo.return %more : tensor<i1>
      } do {
        %one = stablehlo.constant dense<1> : tensor<i32>
        %next = stablehlo.add %round, %one : tensor<i32>
        $later_passes
        stablehlo.return %next, %x$last : tensor<i32>, $input
      }
      %sized = stablehlo.pad %done#1, %zero, low = [0], high = [$growth], interior = [0]
          : ($input, tensor<ui32>) -> $result
      return %sized : $result
    })",
                      {{"$input", Words(words)},
                       {"$result", Words(result_words)},
                       {"$factor", std::to_string(kPassFactor)},
                       {"$first_passes", spell_out('w', passes % kPassesInRound)},
                       {"$rest", std::to_string(passes % kPassesInRound)},
                       {"$count", std::to_string(passes / kPassesInRound)},
                       {"$later_passes", spell_out('x', kPassesInRound)},
                       {"$last", std::to_string(kPassesInRound)},
                       {"$growth", std::to_string(result_words - words)}});
}

void MultiplyAddOnHost(int64_t passes, uint32_t choice, std::span<uint32_t> words) {
  const uint32_t pass_factor = kPassFactor + 2 * choice;
  uint32_t factor = 1;
  uint32_t addend = 0;
  for (int64_t pass = 0; pass < passes; ++pass) {
    factor *= pass_factor;
    addend = addend * pass_factor + kPassAddend;
  }
  for (uint32_t& word : words) word = word * factor + addend;
}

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
