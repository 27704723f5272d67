#include "scenarios/check/plugin/plugin_probes.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "pjrt/formats/formats.h"
#include "pjrt/stepper.h"
#include "scenarios/engine/small_programs.h"
#include "xla_dev/base/pattern.h"
#include "xla_dev/base/units.h"

namespace xla_dev::check {
namespace {

absl::StatusOr<PluginReply> PassWith(const absl::Status& status, std::string message) {
  XLA_DEV_RETURN_IF_ERROR(status);
  return PluginReply{std::move(message)};
}

// 1, 2, 3 and so on.
template <typename T>
Literal Counting(std::string_view type, Dimensions dimensions) {
  Literal array = pjrt::CreateArray({&pjrt::ElementNamed(type), std::move(dimensions)}).value();
  std::iota(array.data<T>().begin(), array.data<T>().end(), 1);
  return array;
}

template <typename T>
absl::Status ExpectElements(std::string_view what, const Literal& array,
                            absl::FunctionRef<T(size_t)> expected) {
  const std::span<const T> elements = array.data<const T>();
  for (size_t i = 0; i < elements.size(); ++i) {
    if (elements[i] != expected(i))
      return DataLoss("{}: element {} is {}, not {}", what, i, elements[i], expected(i));
  }
  return absl::OkStatus();
}

absl::StatusOr<PluginReply> ProbeCompiling(pjrt::Client& client) {
  XLA_DEV_ASSIGN_OR_RETURN(const auto sums, RunOnce(client, engine::AddOne(4, 1, false),
                                                    std::array{Counting<uint32_t>("u32", {4})}));
  XLA_DEV_RETURN_IF_ERROR(
      ExpectElements<uint32_t>("StableHLO", sums[0], [](size_t i) { return i + 2; }));
  XLA_DEV_ASSIGN_OR_RETURN(const auto negated, RunOnce(client, pjrt::NegationInHlo(),
                                                       std::array{Counting<float>("f32", {4})}));
  return PassWith(ExpectElements<float>("an HLO proto", negated[0],
                                        [](size_t i) { return -1 - static_cast<float>(i); }),
                  "StableHLO and an HLO proto compile and run");
}

// The host's memory is overwritten as soon as the semantics allow, so a late read shows.
absl::Status TryUpload(pjrt::Client& client, pjrt::Semantics semantics, Bytes host) {
  const Pattern pattern(host.size() + static_cast<int>(semantics));
  pattern.Fill(host);
  const pjrt::ArrayType type{&pjrt::ElementNamed("u8"), {std::ssize(host)}};
  XLA_DEV_ASSIGN_OR_RETURN(const pjrt::Buffer buffer,
                           client.StartUpload({type, host.data(), 0, semantics}));
  if (semantics != pjrt::Semantics::kDuringCall)
    XLA_DEV_RETURN_IF_ERROR(client.AwaitReady(buffer.get()));
  if (semantics < pjrt::Semantics::kZeroCopy) std::ranges::fill(host, std::byte{0});
  XLA_DEV_ASSIGN_OR_RETURN(const Literal back, CreateArray(type));
  XLA_DEV_ASSIGN_OR_RETURN(const pjrt::Event done,
                           client.StartDownload(buffer.get(), back.bytes()));
  XLA_DEV_RETURN_IF_ERROR(client.Await(done.get()));
  return pattern.Verify(back.bytes());
}

absl::StatusOr<PluginReply> ProbeUploads(pjrt::Client& client) {
  using enum pjrt::Semantics;
  XLA_DEV_ASSIGN_OR_RETURN(const HostBuffer host, HostBuffer::Allocate(5 * kMiB));
  for (const auto& [semantics, name] : {std::pair{kDuringCall, "during_call"},
                                        {kUntilDone, "until_done"},
                                        {kZeroCopy, "zero_copy"},
                                        {kMutableZeroCopy, "mutable_zero_copy"}}) {
    for (const int64_t bytes : {int64_t{4}, 4 * kMiB}) {
      for (const int offset : {0, 4}) {
        XLA_DEV_RETURN_IF_ERROR(
            Annotate(TryUpload(client, semantics, host.bytes().subspan(offset, bytes)),
                     fmt::format("{} as {}", FormatBytes(bytes), name)));
      }
    }
  }
  return PluginReply{"uploads arrive whole with each of the four semantics, aligned or not"};
}

absl::StatusOr<PluginReply> ProbeLayouts(pjrt::Client& client) {
  const pjrt::Program program = engine::FromTemplate(R"(
    func.func @main(%x: $matrix) -> ($matrix {mhlo.layout_mode = "{0,1}"}) {
      %y = stablehlo.add %x, %x : $matrix
      return %y : $matrix
    })",
                                                     {{"$matrix", "tensor<2x3xui32>"}});
  XLA_DEV_ASSIGN_OR_RETURN(const auto doubled,
                           RunOnce(client, program, std::array{Counting<uint32_t>("u32", {2, 3})}));
  XLA_DEV_RETURN_IF_ERROR(ExpectElements<uint32_t>("a column-major result", doubled[0],
                                                   [](size_t i) { return 2 * i + 2; }));

  XLA_DEV_ASSIGN_OR_RETURN(const pjrt::Executable wide,
                           client.Compile(engine::AddOne(8, 1, false), {}));
  const Literal narrow = Counting<uint32_t>("u32", {4});
  XLA_DEV_ASSIGN_OR_RETURN(
      const pjrt::Buffer buffer,
      client.StartUpload({{&pjrt::ElementNamed("u32"), {4}}, narrow.bytes().data()}));
  XLA_DEV_RETURN_IF_ERROR(client.AwaitReady(buffer.get()));
  pjrt::PluginStepper stepper(client, wide);
  stepper.LendArgument(0, buffer.get());
  if (stepper.Step().ok()) return DataLoss("a program ran on an argument of half its size");
  return PluginReply{
      "a column-major result lies as its layout says, and too small an argument is refused"};
}

absl::StatusOr<PluginReply> ProbeDonation(pjrt::Client& client) {
  constexpr int64_t kWords = 4096;
  constexpr int kSteps = 3;
  XLA_DEV_ASSIGN_OR_RETURN(const pjrt::Executable executable,
                           client.Compile(engine::AddOne(kWords, 1, /*donates=*/true), {}));
  const Literal start = Counting<uint32_t>("u32", {kWords});
  for (const bool donates : {true, false}) {
    pjrt::PluginStepper stepper(client, executable, /*carries_state=*/donates);
    if (donates && !stepper.IsState(0)) return Unimplemented("the plug-in ignores donation");
    XLA_DEV_RETURN_IF_ERROR(stepper.Upload(0, {start}));
    for (int step = 0; step < kSteps; ++step) XLA_DEV_RETURN_IF_ERROR(stepper.Step());
    XLA_DEV_ASSIGN_OR_RETURN(const auto end, stepper.Download());
    XLA_DEV_RETURN_IF_ERROR(ExpectElements<uint32_t>(
        donates ? "donated state" : "an argument that was kept from donation", end[0],
        [&](size_t i) { return i + 1 + (donates ? kSteps : 1); }));
  }

  XLA_DEV_ASSIGN_OR_RETURN(
      const pjrt::Buffer donated,
      client.StartUpload({executable.signature.parameters[0].shard, start.bytes().data()}));
  pjrt::PluginStepper stepper(client, executable);
  stepper.LendArgument(0, donated.get());
  XLA_DEV_RETURN_IF_ERROR(stepper.Step());
  XLA_DEV_ASSIGN_OR_RETURN(const bool deleted, client.IsDeleted(donated.get()));
  if (!deleted) return DataLoss("a donated buffer can still be used");
  return PluginReply{"donated state passes from step to step, and what is kept stays as it was"};
}

absl::StatusOr<PluginReply> ProbeErrors(pjrt::Client& client) {
  XLA_DEV_ASSIGN_OR_RETURN(const auto fault, engine::PlantedFault::Create(client));
  XLA_DEV_RETURN_IF_ERROR(fault->Plant().status());
  XLA_DEV_RETURN_IF_ERROR(fault->AwaitError());
  XLA_DEV_RETURN_IF_ERROR(fault->CheckDownloadFails());
  return PassWith(fault->RunSoundStep(1),
                  "a failed upload fails what depends on it, and nothing else");
}

absl::StatusOr<PluginReply> ProbeAllReduce(pjrt::Client& client) {
  constexpr int64_t kWords = 4096;
  const int64_t devices = std::ssize(client.description().devices);
  if (devices == 1) return PluginReply{.message = "there is one device", .applies = false};
  pjrt::Program program =
      engine::FromTemplate(R"(
    func.func @main(%x: $words) -> $words {
      %sum = "stablehlo.all_reduce"(%x) ({
      ^bb0(%a: tensor<ui32>, %b: tensor<ui32>):
        %c = stablehlo.add %a, %b : tensor<ui32>
        stablehlo.return %c : tensor<ui32>
      }) {replica_groups = dense<> : tensor<0x0xi64>} : ($words) -> $words
      return %sum : $words
    })",
                           {{"$words", fmt::format("tensor<{}xui32>", kWords)}});
  program.replicas = static_cast<int>(devices);
  XLA_DEV_ASSIGN_OR_RETURN(
      const auto sums,
      RunOnce(client, program, std::array{Counting<uint32_t>("u32", {devices, kWords})}));
  const auto sum = [&](size_t i) {
    return devices * (i % kWords + 1) + kWords * devices * (devices - 1) / 2;
  };
  return PassWith(ExpectElements<uint32_t>("an all-reduce", sums[0], sum),
                  fmt::format("an all-reduce gives each of {} devices the right sums", devices));
}

}  // namespace

absl::StatusOr<std::vector<Literal>> RunOnce(pjrt::Client& client, const pjrt::Program& program,
                                             std::span<const Literal> inputs, int first_device) {
  XLA_DEV_ASSIGN_OR_RETURN(const pjrt::Executable executable,
                           client.CompileFor(program, {}, first_device));
  pjrt::PluginStepper stepper(client, executable, /*carries_state=*/true, first_device);
  XLA_DEV_RETURN_IF_ERROR(stepper.UploadAll(inputs));
  XLA_DEV_RETURN_IF_ERROR(stepper.Step());
  return stepper.Download();
}

std::span<const PluginProbe> PluginProbes() {
  using enum pjrt::Contract;
  using pjrt::Client;
  static constexpr auto kProbes = std::to_array<PluginProbe>({
      {Check::kPluginVersion,
       [](Client& client) {
         return PassWith(client.Check(kVersion), "its table of functions fits its version");
       }},
      {Check::kPluginAttributes,
       [](Client& client) {
         return PassWith(client.Check(kAttributes), "it gives its versions of XLA and StableHLO");
       }},
      {Check::kPluginDevices,
       [](Client& client) {
         return PassWith(client.Check(kDevices), "its devices and memories can be looked up");
       }},
      {Check::kPluginBuffers,
       [](Client& client) {
         return PassWith(client.Check(kBuffers), "a buffer keeps its data until it is deleted");
       }},
      {Check::kPluginRefusals,
       [](Client& client) {
         return PassWith(client.Check(kRefusals), "it refuses bad arguments with the right codes");
       }},
      {Check::kPluginUploads, ProbeUploads},
      {Check::kPluginCompiling, ProbeCompiling},
      {Check::kPluginTypes, ProbeTypes},
      {Check::kPluginLayouts, ProbeLayouts},
      {Check::kPluginDonation, ProbeDonation},
      {Check::kPluginErrors, ProbeErrors},
      {Check::kPluginAllReduce, ProbeAllReduce},
  });
  return kProbes;
}

absl::Status ServePluginProbes(Worker& worker) {
  return worker.Serve<PluginRequest>(
      [&](const PluginRequest& request) -> absl::StatusOr<PluginReply> {
        XLA_DEV_ASSIGN_OR_RETURN(pjrt::Xla* const xla, worker.OpenXla(request.client));
        return PluginProbes()[request.probe].run(dynamic_cast<pjrt::Client&>(*xla));
      });
}

}  // namespace xla_dev::check
