#include "scenarios/check/replay/digester.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "scenarios/engine/small_programs.h"
#include "xla_dev/base/text.h"

namespace xla_dev::check {
namespace {

// Both digests multiply each word by an odd number of its own, so that any change of one word
// changes the sum. The shift keeps two flipped top bits from cancelling.
Digest DigestOnHost(ConstBytes bytes) {
  uint64_t sum = 0;
  uint64_t words = 0;
  uint64_t factor = 0x9e3779b97f4a7c15;
  const auto add = [&](uint64_t word) {
    sum += (word ^ word >> 29) * (factor += 2);
    words ^= word;
  };
  uint64_t word = 0;
  for (; bytes.size() >= sizeof(word); bytes = bytes.subspan(sizeof(word))) {
    std::memcpy(&word, bytes.data(), sizeof(word));
    add(word);
  }
  word = 0;
  if (!bytes.empty()) std::memcpy(&word, bytes.data(), bytes.size());
  add(word);
  return (sum ^ sum >> 32) << 32 | static_cast<uint32_t>(words ^ words >> 32);
}

constexpr std::string_view kDigestOfOne = R"(
  %words$i = stablehlo.reshape %wide$i : ($wide) -> $flat
  %index$i = stablehlo.iota dim = 0 : $flat
  %one$i = stablehlo.constant dense<1> : $flat
  %shift$i = stablehlo.constant dense<15> : $flat
  %even$i = stablehlo.add %index$i, %index$i : $flat
  %factor$i = stablehlo.add %even$i, %one$i : $flat
  %upper$i = stablehlo.shift_right_logical %words$i, %shift$i : $flat
  %mixed$i = stablehlo.xor %words$i, %upper$i : $flat
  %term$i = stablehlo.multiply %mixed$i, %factor$i : $flat
  %sum$i = stablehlo.reduce(%term$i init: %zero) applies stablehlo.add across dimensions = [0] : ($flat, tensor<ui32>) -> tensor<ui32>
  %xor$i = stablehlo.reduce(%words$i init: %zero) applies stablehlo.xor across dimensions = [0] : ($flat, tensor<ui32>) -> tensor<ui32>
  %high$i = stablehlo.reshape %sum$i : (tensor<ui32>) -> tensor<1xui32>
  %low$i = stablehlo.reshape %xor$i : (tensor<ui32>) -> tensor<1xui32>)";

int64_t ElementsIn(const pjrt::ArrayType& type) {
  return std::accumulate(type.dimensions.begin(), type.dimensions.end(), int64_t{1},
                         std::multiplies());
}

bool CanDigestOnDevice(const pjrt::Placement& result) {
  const Dimensions& order = result.layout.minor_to_major();
  return !result.is_offloaded && !result.shard.element->is_narrow() &&
         !result.shard.element->is_complex() && std::ranges::is_sorted(order, std::greater()) &&
         ElementsIn(result.shard) > 0 && ElementsIn(result.shard) < (1 << 30);
}

// Takes each device's own shards, and gives two words for each.
pjrt::Program DigestProgram(std::span<const pjrt::Placement> results, int devices) {
  std::vector<std::string> parameters;
  std::vector<std::string> halves;
  std::string body;
  for (const pjrt::Placement& result : results) {
    const pjrt::ArrayType& type = result.shard;
    const std::string name(type.element->name);
    const size_t bits = 8 * type.element_bytes();
    const auto tensor = [&](const std::string& element) {
      std::string sizes;
      for (const int64_t size : type.dimensions) sizes += fmt::format("{}x", size);
      return "tensor<" + sizes + element + ">";
    };
    const std::string given = tensor(name == "pred"   ? "i1"
                                     : name[0] == 's' ? "i" + name.substr(1)
                                     : name[0] == 'u' ? "ui" + name.substr(1)
                                                      : name);
    const std::string wide = tensor(bits == 64 ? "2xui32" : "ui32");
    const std::string plain = bits == 64       ? wide
                              : name == "pred" ? given
                                               : tensor(fmt::format("ui{}", bits));
    const size_t i = parameters.size();
    parameters.push_back(fmt::format("%given{}: {}", i, given));
    body += fmt::format(
        "\n  %plain{0} = stablehlo.bitcast_convert %given{0} : ({1}) -> {2}\n  %wide{0} = "
        "stablehlo.convert %plain{0} : ({2}) -> {3}",
        i, given, plain, wide);
    body +=
        engine::FromTemplate(
            kDigestOfOne,
            {{"$i", std::to_string(i)},
             {"$wide", wide},
             {"$flat", fmt::format("tensor<{}xui32>", ElementsIn(type) * (bits == 64 ? 2 : 1))}})
            .code;
    halves.push_back(fmt::format("%low{0}, %high{0}", i));
  }
  const std::string digests = fmt::format("tensor<{}xui32>", 2 * results.size());
  return {.code = fmt::format(
              "module @digests {{\nfunc.func public @main({0}) -> {1} {{\n  %zero = "
              "stablehlo.constant dense<0> : tensor<ui32>{2}\n"
              "  %all = stablehlo.concatenate {3}, dim = 0 : ({4}) -> {1}\n  return %all : "
              "{1}\n}}\n}}\n",
              Join(parameters, ", "), digests, body, Join(halves, ", "),
              Join(std::vector<std::string>(2 * results.size(), "tensor<1xui32>"), ", ")),
          .replicas = devices};
}

}  // namespace

absl::StatusOr<std::unique_ptr<Digester>> Digester::Create(pjrt::Xla& xla, pjrt::Stepper& stepper,
                                                           int devices) {
  std::unique_ptr<Digester> made(new Digester(stepper));
  const std::vector<pjrt::Placement>& results = stepper.signature().results;
  if (xla.description().devices.front().runs_on_host ||
      !std::ranges::all_of(results, CanDigestOnDevice)) {
    std::vector<size_t> all(results.size());
    std::iota(all.begin(), all.end(), 0);
    XLA_DEV_ASSIGN_OR_RETURN(made->reader_, stepper.NewReader(all));
    return made;
  }
  XLA_DEV_ASSIGN_OR_RETURN(made->on_device_, xla.Compile(DigestProgram(results, devices), {}));
  XLA_DEV_ASSIGN_OR_RETURN(made->device_stepper_,
                           xla.NewStepper(made->on_device_, /*carries_state=*/false));
  XLA_DEV_ASSIGN_OR_RETURN(made->reader_, made->device_stepper_->NewReader({0}));
  return made;
}

absl::Status Digester::Append(std::vector<Digest>& digests) {
  if (device_stepper_) {
    XLA_DEV_RETURN_IF_ERROR(device_stepper_->ShareResults(stepper_));
    XLA_DEV_RETURN_IF_ERROR(device_stepper_->Enqueue());
  }
  XLA_DEV_RETURN_IF_ERROR(reader_->Start());
  XLA_DEV_RETURN_IF_ERROR(reader_->Await());
  const std::vector<pjrt::Placement>& results = stepper_.signature().results;
  std::vector<std::vector<Digest>> parts(results.size());  // By result, and then by device.
  for (size_t i = 0; i < (device_stepper_ ? 1 : results.size()); ++i) {
    XLA_DEV_ASSIGN_OR_RETURN(const pjrt::Shards shards, reader_->GetShards(i));
    for (const Literal& shard : shards) {
      if (!device_stepper_) {
        parts[i].push_back(DigestOnHost(shard.bytes()));
        continue;
      }
      const auto halves = shard.data<const uint32_t>();
      for (size_t result = 0; result < results.size(); ++result)
        parts[result].push_back(Digest{halves[2 * result + 1]} << 32 | halves[2 * result]);
    }
  }
  for (size_t i = 0; i < results.size(); ++i) {
    Digest& digest = digests.emplace_back();
    const std::vector<Dimensions>& origins = results[i].origins;
    for (size_t device = 0; device < parts[i].size(); ++device) {
      const Digest part = parts[i][device];
      digest = (digest ^ static_cast<uint32_t>(part)) + ((part >> 32) * (2 * device + 1) << 32);
      const auto first_copy = std::ranges::find(origins, origins[device]) - origins.begin();
      if (unequal_copies_ < 0 && part != parts[i][first_copy])
        unequal_copies_ = static_cast<int64_t>(i);
    }
  }
  // On a CPU, what was read is the state's own memory, which the next step could not reuse.
  return device_stepper_ ? absl::OkStatus() : reader_->Release();
}

}  // namespace xla_dev::check
