#include "jax/jax.h"

#include "pjrt/formats/formats.h"
#include "xla_dev/base/text.h"

namespace xla_dev::jax {
namespace {

ConstBytes CodeOf(const pjrt::Program& program) { return std::as_bytes(std::span(program.code)); }

bool IsProto(const pjrt::Program& program) {
  return program.format == pjrt::Program::Format::kHloProto;
}

}  // namespace

const char* BindingScript() {
  return
#include "jax/binding.inc"
      ;
}

absl::StatusOr<std::unique_ptr<Jax>> Jax::Open(const std::string& platform, int first_device,
                                               int devices) {
  XLA_DEV_ASSIGN_OR_RETURN(const Object binding, Object::Binding());
  const absl::StatusOr<Object> session = binding.Call("Session", platform, first_device, devices);
  if (!session.ok()) return Unavailable("{}", Message(session.status()));
  std::unique_ptr<Jax> jax(new Jax(binding, *session));
  XLA_DEV_RETURN_IF_ERROR(jax->Describe(first_device));
  return jax;
}

absl::Status Jax::Describe(int first_device) {
  XLA_DEV_ASSIGN_OR_RETURN(const Object described, session_.Call("describe"));
  const std::vector<Object> parts = described.Items();
  description_ = {.platform = Printable(parts[0].Text()),
                  .platform_version = Printable(parts[1].Text()),
                  .jaxlib_version = Printable(parts[2].Text()),
                  .has_profiler = true};
  for (const Object& one : parts[3].Items()) {
    const std::vector<Object> facts = one.Items();
    DeviceDescription device{
        .ordinal = first_device + static_cast<int>(description_.devices.size()),
        .name = Printable(facts[0].Text()),
        .driver = "jaxlib " + description_.jaxlib_version,
        .total_memory = facts[1].Integer(),
        .free_memory = facts[2].Integer(),
        .runs_on_host = description_.platform == "cpu"};
    if (device.runs_on_host) pjrt::DescribeHostDevice(device);
    description_.devices.push_back(std::move(device));
  }
  return absl::OkStatus();
}

absl::StatusOr<pjrt::Program> Jax::AsText(const pjrt::Program& program) {
  if (IsText(program)) return program;
  XLA_DEV_ASSIGN_OR_RETURN(const Object text,
                           binding_.Call("as_text", CodeOf(program), IsProto(program)));
  pjrt::Program converted = program;
  converted.format = pjrt::Program::Format::kMlir;
  // Converting a proto keeps only the donations that name their result.
  std::map<size_t, std::optional<size_t>> donors;
  for (const size_t donor : std::exchange(converted.donors, {})) donors[donor];
  XLA_DEV_ASSIGN_OR_RETURN(converted.code, pjrt::WithDonations(text.Text(), donors));
  return converted;
}

absl::StatusOr<pjrt::Executable> Jax::Compile(const pjrt::Program& program,
                                              const pjrt::Flags& flags) {
  if (IsProto(program)) {
    XLA_DEV_ASSIGN_OR_RETURN(const pjrt::Program text, AsText(program));
    return Compile(text, flags);
  }
  std::vector<std::vector<std::string>> overrides;
  for (const auto& [name, value] : flags) overrides.push_back({name, pjrt::SpellFlagValue(value)});
  XLA_DEV_ASSIGN_OR_RETURN(
      const Object compile,
      session_.Call("compiler", CodeOf(program), program.replicas, program.partitions, overrides));
  const Nanos start = Now();
  XLA_DEV_ASSIGN_OR_RETURN(const Object compiled, compile());
  pjrt::Executable executable{.handle = std::make_shared<Object>(compiled),
                              .devices = program.devices(),
                              .compile_time = Now() - start};

  XLA_DEV_ASSIGN_OR_RETURN(const Object described, binding_.Call("describe_executable", compiled));
  const std::vector<Object> parts = described.Items();
  XLA_DEV_ASSIGN_OR_RETURN(executable.signature, pjrt::ReadSignature(parts[0].Text(), program));
  // Negative means unknown.
  executable.costs = {program.devices() * std::max(parts[1].Number(), 0.0),
                      program.devices() * std::max(parts[2].Number(), 0.0), parts[3].Integer()};
  return executable;
}

absl::StatusOr<Timeline> Jax::Profile(absl::FunctionRef<absl::Status()> work, size_t most_spans) {
  XLA_DEV_ASSIGN_OR_RETURN(const Object profiler, binding_.Call("start_profiler"));
  const absl::Status status = work();
  XLA_DEV_ASSIGN_OR_RETURN(const Object profile, profiler.Call("stop"));
  XLA_DEV_RETURN_IF_ERROR(status);
  return pjrt::ReadProfile(profile.Text(), most_spans);
}

absl::StatusOr<Literal> ViewOf(const Object& array, const pjrt::ArrayType& type) {
  XLA_DEV_ASSIGN_OR_RETURN(const Shape shape, type.Stored());
  XLA_DEV_ASSIGN_OR_RETURN(const Object memory, Object::Binding()->Call("memory_of", array));
  const std::vector<Object> parts = memory.Items();
  // NOLINTNEXTLINE(performance-no-int-to-ptr): Python has addresses only as integers.
  const Bytes bytes(reinterpret_cast<std::byte*>(parts[0].Integer()), parts[1].Integer());
  if (bytes.size() != shape.byte_size())
    return Internal("JAX gave {} bytes for {}", bytes.size(), type.ToString());
  return Literal::Borrow(shape, {&bytes, 1}, std::make_shared<Object>(array));
}

}  // namespace xla_dev::jax
