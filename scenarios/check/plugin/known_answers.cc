#include <algorithm>
#include <array>

#include "scenarios/check/plugin/plugin_probes.h"
#include "scenarios/engine/small_programs.h"
#include "xla_dev/base/pattern.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"
#include "xla_dev/shape/closeness.h"
#include "xla_dev/shape/element.h"

namespace xla_dev::check {
namespace {

struct TriedType {
  const char* name;
  const char* in_stablehlo;
  bool needed = false;  // By nearly every program. An accelerator may lack the others.
  // Of a narrow type: the bits of 1, and what doubling adds to them.
  Bits one = 0;
  Bits doubling = 0;
};

constexpr auto kTriedTypes = std::to_array<TriedType>({
    {"pred", "i1", true},
    {"s8", "i8"},
    {"s16", "i16"},
    {"s32", "i32", true},
    {"s64", "i64"},
    {"u8", "ui8"},
    {"u16", "ui16"},
    {"u32", "ui32", true},
    {"u64", "ui64"},
    {"f16", "f16"},
    {"bf16", "bf16"},
    {"f32", "f32", true},
    {"f64", "f64"},
    {"c64", "complex<f32>"},
    {"c128", "complex<f64>"},
    {"f8e5m2", "f8E5M2", false, 0x3c, 4},
    {"f8e4m3fn", "f8E4M3FN", false, 0x38, 8},
    {"s4", "i4", false, 1, 1},
    {"u4", "ui4", false, 1, 1},
});

constexpr int64_t kTriedElements = 1000;

// A value that uses all the bits of its type, and its double, which is exact.
std::pair<Bits, Bits> ValueAndDouble(const TriedType& tried, PrimitiveType type, uint64_t random) {
  if (tried.one != 0) return {tried.one, tried.one + tried.doubling};
  if (type == PrimitiveType::kPred) return {random % 2, random % 2};  // Their sum is their or.
  if (!IsFloat(type)) return {FromInteger(type, random), FromInteger(type, 2 * random)};
  const Bits value = FromDouble(type, 1 + static_cast<double>(random) * 0x1p-64);
  return {value, FromDouble(type, 2 * ToDouble(type, value))};
}

absl::Status ExpectEqual(const Literal& expected, const Literal& actual, double tolerance = 0) {
  const Deviation deviation =
      FindDeviation(expected.shape().element_type(), expected.bytes(), actual.bytes(), tolerance);
  return deviation.count == 0 ? absl::OkStatus() : DataLoss("{}", deviation.first);
}

// Gives whether the sums are exact. A TPU makes f64 of two f32, which hold a few bits fewer.
absl::StatusOr<bool> TryDoubling(pjrt::Client& client, int device, const TriedType& tried) {
  const pjrt::ArrayType type{&pjrt::ElementNamed(tried.name), {kTriedElements}};
  const PrimitiveType stored = type.element->stored_as;
  XLA_DEV_ASSIGN_OR_RETURN(const Literal values, CreateArray(type));
  XLA_DEV_ASSIGN_OR_RETURN(const Literal doubles, CreateArray(type));
  for (int64_t i = 0; i < values.shape().element_count(); ++i) {
    const auto [value, twice] = ValueAndDouble(tried, stored, Pattern::BlockAt(i + 1));
    StoreElement(values.bytes().data(), ByteWidth(stored), i, value);
    StoreElement(doubles.bytes().data(), ByteWidth(stored), i, twice);
  }
  const pjrt::Program program = engine::FromTemplate(
      R"(
    func.func @main(%a: $array, %b: $array) -> $array {
      %sum = stablehlo.add %a, %b : $array
      return %sum : $array
    })",
      {{"$array", fmt::format("tensor<{}x{}>", kTriedElements, tried.in_stablehlo)}});
  XLA_DEV_ASSIGN_OR_RETURN(const auto sums,
                           RunOnce(client, program, std::array{values, values}, device));
  XLA_DEV_RETURN_IF_ERROR(
      ExpectEqual(doubles, sums[0], stored == PrimitiveType::kF64 ? 0x1p-40 : 0));
  return ExpectEqual(doubles, sums[0]).ok();
}

// Of small whole numbers, so it is exact however few bits the device multiplies in.
absl::Status TryProduct(pjrt::Client& client, int device) {
  constexpr int64_t kSize = 128;
  const pjrt::ArrayType type{&pjrt::ElementNamed("f32"), {kSize, kSize}};
  XLA_DEV_ASSIGN_OR_RETURN(const Literal matrix, CreateArray(type));
  XLA_DEV_ASSIGN_OR_RETURN(const Literal square, CreateArray(type));
  const std::span<float> a = matrix.data<float>();
  for (size_t i = 0; i < a.size(); ++i) a[i] = static_cast<float>(Pattern::BlockAt(i) % 8);
  for (size_t i = 0; i < a.size(); ++i) {
    for (size_t k = 0; k < kSize; ++k)
      square.data<float>()[i] += a[i / kSize * kSize + k] * a[k * kSize + i % kSize];
  }
  XLA_DEV_ASSIGN_OR_RETURN(const auto products, RunOnce(client, engine::MatrixProduct(kSize, "f32"),
                                                        std::array{matrix, matrix}, device));
  return ExpectEqual(square, products[0]);
}

}  // namespace

absl::StatusOr<PluginReply> ProbeTypes(pjrt::Client& client) {
  const std::vector<DeviceDescription>& devices = client.description().devices;
  std::vector<std::string> lacking;
  std::vector<std::string> inexact;
  for (int device = 0; device < std::ssize(devices); ++device) {
    const auto on_device = [&](std::string_view what, const absl::Status& status) {
      return DataLoss("{} on device {}: {}", what, devices[device].ordinal, Message(status));
    };
    for (const TriedType& tried : kTriedTypes) {
      const absl::StatusOr<bool> exact = TryDoubling(client, device, tried);
      const absl::Status& status = exact.status();
      if (!exact.value_or(true) && std::ranges::count(inexact, tried.name) == 0)
        inexact.emplace_back(tried.name);
      if (status.ok()) continue;
      const bool refused = absl::IsUnimplemented(status) || absl::IsInvalidArgument(status);
      if (tried.needed || !refused)
        return on_device(fmt::format("a sum of {}", tried.name), status);
      if (std::ranges::count(lacking, tried.name) == 0) lacking.emplace_back(tried.name);
    }
    if (const absl::Status status = TryProduct(client, device); !status.ok())
      return on_device("a matrix product", status);
  }
  std::vector<std::string> warnings;
  if (!lacking.empty()) warnings.push_back("it refuses the types " + Join(lacking, ", "));
  if (!inexact.empty()) warnings.push_back("it drops the last bits of " + Join(inexact, ", "));
  return PluginReply{fmt::format("sums of {} types and a matrix product are right on {}",
                                 kTriedTypes.size() - lacking.size() - inexact.size(),
                                 FormatCount(devices.size(), "device")),
                     Join(warnings, ", and ")};
}

}  // namespace xla_dev::check
