// Fits a line by gradient descent. The weights are variables that each step overwrites, on a device
// that uploads, computes and downloads on three streams. Usage: training_step [host|cuda]

#include <array>
#include <random>

#include "xla_dev/base/status.h"
#include "xla_dev/jit/launch_ops.h"
#include "xla_dev/jit/uncompiled.h"
#include "xla_dev/jit/xla_device.h"
#include "xla_dev/platforms/platforms.h"

namespace xla_dev {
namespace {

constexpr int64_t kBatch = 64;
constexpr int kSteps = 200;

// Gives the loss, and then the new weights and bias.
constexpr const char* kStep = R"(
sum {
  a = f32[] parameter(0)
  b = f32[] parameter(1)
  ROOT c = f32[] add(a, b)
}

ENTRY step {
  rate = f32[] parameter(0)
  x = f32[64,2] parameter(1)
  y = f32[64] parameter(2)
  weights = f32[2] parameter(3)
  bias = f32[] parameter(4)

  products = f32[64] dot(x, weights), lhs_contracting_dims={1}, rhs_contracting_dims={0}
  biases = f32[64] broadcast(bias), dimensions={}
  guess = f32[64] add(products, biases)
  error = f32[64] subtract(guess, y)
  loss = f32[] dot(error, error), lhs_contracting_dims={0}, rhs_contracting_dims={0}

  rates = f32[64] broadcast(rate), dimensions={}
  push = f32[64] multiply(error, rates)
  zero = f32[] constant(0)
  weights_push = f32[2] dot(push, x), lhs_contracting_dims={0}, rhs_contracting_dims={0}
  bias_push = f32[] reduce(push, zero), dimensions={0}, to_apply=sum
  new_weights = f32[2] subtract(weights, weights_push)
  new_bias = f32[] subtract(bias, bias_push)
  ROOT results = (f32[], f32[2], f32[]) tuple(loss, new_weights, new_bias)
})";

absl::StatusOr<Tensor> Floats(XlaDevice& device, const Dimensions& sizes,
                              std::span<const float> values) {
  XLA_DEV_ASSIGN_OR_RETURN(
      Tensor tensor, device.AllocateTensor(PrimitiveType::kF32, sizes, Placement::kPinnedHost));
  std::ranges::copy(values, tensor.data<float>().begin());
  return tensor;
}

// Does not wait: whatever reads the tensor does, and hears of any error.
absl::StatusOr<Tensor> StartUpload(XlaDevice& device, const Dimensions& sizes,
                                   std::span<const float> values) {
  XLA_DEV_ASSIGN_OR_RETURN(const Tensor on_host, Floats(device, sizes, values));
  XLA_DEV_ASSIGN_OR_RETURN(Tensor on_device, device.AllocateTensor(PrimitiveType::kF32, sizes));
  XLA_DEV_ASSIGN_OR_RETURN(const auto context, device.GetDeviceContext());
  context->CopyCPUTensorToDevice(on_host, on_device, [](const absl::Status&) {});
  return on_device;
}

// Points on y = 2a - 3b + 0.5.
absl::Status NextBatch(XlaDevice& device, std::mt19937& random, OpValue& x, OpValue& y) {
  std::array<float, 2 * kBatch> points{};
  std::array<float, kBatch> heights{};
  for (float& coordinate : points) coordinate = std::normal_distribution<float>()(random);
  for (size_t i = 0; i < kBatch; ++i) heights[i] = 2 * points[2 * i] - 3 * points[2 * i + 1] + 0.5F;
  XLA_DEV_ASSIGN_OR_RETURN(x, StartUpload(device, {kBatch, 2}, points));
  XLA_DEV_ASSIGN_OR_RETURN(y, StartUpload(device, {kBatch}, heights));
  return absl::OkStatus();
}

absl::Status Train(std::string_view platform_name) {
  XLA_DEV_ASSIGN_OR_RETURN(const auto platform, OpenPlatform(platform_name));
  XLA_DEV_ASSIGN_OR_RETURN(const auto backend, Backend::Create(*platform));
  XLA_DEV_ASSIGN_OR_RETURN(const auto device,
                           XlaDevice::Create(*backend, {.stream_mode = StreamMode::kMulti}));
  XLA_DEV_ASSIGN_OR_RETURN(const auto context, device->GetDeviceContext());

  // The rate is a constant, the batch is two arguments, and the last two inputs are updated.
  const InputRoles roles = InputRoles::Ordered(/*constants=*/1, /*arguments=*/2, /*resources=*/2);
  XLA_DEV_ASSIGN_OR_RETURN(const Function step, Function::FromHlo(kStep, /*updates=*/{3, 4}));
  CompilationCache cache(*backend);
  CompileOp compile(cache, step, roles);
  const RunOp run(cache);

  const auto weights = std::make_shared<Variable>(PrimitiveType::kF32);
  const auto bias = std::make_shared<Variable>(PrimitiveType::kF32);
  for (const auto& [variable, sizes] : {std::pair(weights, Dimensions{2}), {bias, {}}}) {
    XLA_DEV_ASSIGN_OR_RETURN(Tensor zeros,
                             StartUpload(*device, sizes, std::vector<float>(Product(sizes))));
    XLA_DEV_RETURN_IF_ERROR(variable->Assign(std::move(zeros)));
  }
  XLA_DEV_ASSIGN_OR_RETURN(const Tensor rate, Floats(*device, {}, std::array{0.1F / kBatch}));
  OpValues inputs = {rate, Tensor(), Tensor(), weights, bias};

  std::mt19937 random;
  std::vector<Tensor> losses;
  for (int i = 0; i < kSteps; ++i) {
    XLA_DEV_RETURN_IF_ERROR(NextBatch(*device, random, inputs[1], inputs[2]));
    XLA_DEV_ASSIGN_OR_RETURN(const CompileOp::Result result, compile.Compute(*device, inputs));
    XLA_DEV_ASSIGN_OR_RETURN(const OpValues outputs,
                             result.compiled
                                 ? run.Compute(*device, std::span(inputs).subspan(1), result.key)
                                 : RunUncompiled(*device, step, roles, inputs));
    XLA_DEV_ASSIGN_OR_RETURN(losses.emplace_back(), Floats(*device, {}, {}));
    context->CopyDeviceTensorToCPU(std::get<Tensor>(outputs[0]), losses.back(),
                                   [](const absl::Status&) {});
  }
  XLA_DEV_RETURN_IF_ERROR(device->Sync());  // Which returns the error of any copy.

  std::vector<float> learned;
  for (const auto& variable : {weights, bias}) {
    XLA_DEV_ASSIGN_OR_RETURN(const Tensor on_device, variable->Read());
    XLA_DEV_ASSIGN_OR_RETURN(const Tensor on_host, context->ToHost(on_device));
    std::ranges::copy(on_host.data<float>(), std::back_inserter(learned));
  }
  fmt::print(
      "{}: y = {:.2f}a {:+.2f}b {:+.2f}, with a loss of {:.3f} after {} steps and {} compilation\n",
      device->name(), learned[0], learned[1], learned[2], losses.back().data<float>()[0], kSteps,
      cache.stats().compilations);
  return absl::OkStatus();
}

}  // namespace
}  // namespace xla_dev

int main(int argc, char** argv) {
  const absl::Status status = xla_dev::Train(argc > 1 ? argv[1] : "");
  if (!status.ok()) fmt::print(stderr, "{}\n", xla_dev::Message(status));
  return status.ok() ? 0 : 1;
}
