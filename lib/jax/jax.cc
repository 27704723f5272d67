#include "jax/jax.h"

#include "pjrt/formats/formats.h"
#include "xla_dev/base/text.h"

namespace xla_dev::jax {
namespace {

ConstBytes CodeOf(const pjrt::Program& program) { return std::as_bytes(std::span(program.code)); }

bool IsProto(const pjrt::Program& program) {
  return program.format == pjrt::Program::Format::kHloProto;
}

class JaxReader final : public pjrt::Stepper::Reader {
 public:
  JaxReader(const pjrt::Signature& signature, std::vector<size_t> results, Object reader)
      : signature_(signature), results_(std::move(results)), reader_(std::move(reader)) {}

  absl::Status Start() override { return reader_.Do("start"); }
  absl::Status Await() override { return reader_.Do("wait"); }
  absl::Status Reset() override { return reader_.Do("reset"); }
  absl::Status Release() override { return Reset(); }

  absl::StatusOr<Literal> Get(size_t i) override {
    XLA_DEV_ASSIGN_OR_RETURN(const pjrt::Shards shards, GetShards(i));
    return signature_.results[results_[i]].Join(shards);
  }

  absl::StatusOr<pjrt::Shards> GetShards(size_t i) override {
    const pjrt::Placement& placement = signature_.results[results_[i]];
    XLA_DEV_ASSIGN_OR_RETURN(const Object arrays, reader_.Call("shards", i));
    pjrt::Shards shards;
    for (const Object& array : arrays.Items()) {
      XLA_DEV_ASSIGN_OR_RETURN(Literal shard, ViewOf(array, placement.shard));
      shards.push_back(std::move(shard));
    }
    return shards;
  }

 private:
  const pjrt::Signature& signature_;
  const std::vector<size_t> results_;
  const Object reader_;
};

class JaxStepper final : public pjrt::Stepper {
 public:
  JaxStepper(const Jax& jax, const pjrt::Executable& executable, bool carries_state)
      : Stepper(jax, executable, carries_state) {}

  // `kind` is one of binding.py's classes of steppers.
  absl::Status Bind(const Object& binding, const Object& session, const char* kind) {
    XLA_DEV_ASSIGN_OR_RETURN(const auto parameters, Describe(binding, signature().parameters));
    XLA_DEV_ASSIGN_OR_RETURN(const auto results, Describe(binding, signature().results));
    std::vector<std::vector<size_t>> state;
    std::vector<size_t> donated;
    for (size_t i = 0; i < parameters.size(); ++i) {
      if (IsState(i)) state.push_back({i, *state_from()[i]});
      if (signature().uses[i].is_donated) donated.push_back(i);
    }
    XLA_DEV_ASSIGN_OR_RETURN(
        stepper_, binding.Call(kind, session, *static_cast<Object*>(executable().handle.get()),
                               parameters, results, state, donated));
    XLA_DEV_ASSIGN_OR_RETURN(enqueue_, stepper_.Get("enqueue"));
    XLA_DEV_ASSIGN_OR_RETURN(step_, stepper_.Get("step"));
    return absl::OkStatus();
  }

  absl::Status StartUpload(size_t parameter, const pjrt::Shards& shards) override {
    std::vector<ConstBytes> areas;
    for (const Literal& shard : shards) areas.emplace_back(shard.bytes());
    return stepper_.Do("upload", parameter, areas);
  }
  absl::Status Upload(size_t parameter, const pjrt::Shards& shards) override {
    XLA_DEV_RETURN_IF_ERROR(StartUpload(parameter, shards));
    return stepper_.Do("wait_for_argument", parameter);
  }
  absl::Status Share(size_t parameter, const Stepper& owner) override {
    return stepper_.Do("share", parameter, static_cast<const JaxStepper&>(owner).stepper_);
  }
  absl::Status ShareResults(const Stepper& owner) override {
    return stepper_.Do("share_results", static_cast<const JaxStepper&>(owner).stepper_);
  }
  absl::Status Enqueue() override { return enqueue_().status(); }
  absl::Status Await() override { return stepper_.Do("wait"); }
  absl::Status Step() override { return step_().status(); }
  absl::Status Release() override { return stepper_.Do("release"); }

  absl::StatusOr<std::unique_ptr<Reader>> NewReader(std::vector<size_t> results) override {
    XLA_DEV_ASSIGN_OR_RETURN(Object reader, stepper_.Call("reader", results));
    return std::make_unique<JaxReader>(signature(), std::move(results), std::move(reader));
  }

 private:
  static absl::StatusOr<std::vector<Object>> Describe(const Object& binding,
                                                      std::span<const pjrt::Placement> arrays) {
    std::vector<Object> described;
    for (const pjrt::Placement& array : arrays) {
      const Dimensions& sizes = array.shard.dimensions;
      const Dimensions& order = array.layout.minor_to_major();
      XLA_DEV_ASSIGN_OR_RETURN(
          described.emplace_back(),
          binding.Call("Shard", array.shard.element->name, std::vector(sizes.begin(), sizes.end()),
                       std::vector(order.rbegin(), order.rend()), array.is_offloaded));
    }
    return described;
  }

  Object stepper_;
  Object enqueue_;
  Object step_;
};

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
  // XLA gives a negative count where it does not know.
  executable.costs = {program.devices() * std::max(parts[1].Number(), 0.0),
                      program.devices() * std::max(parts[2].Number(), 0.0), parts[3].Integer()};
  return executable;
}

absl::StatusOr<std::string> Jax::Collect(absl::FunctionRef<absl::Status()> work) {
  XLA_DEV_ASSIGN_OR_RETURN(const Object profiler, binding_.Call("start_profiler"));
  const absl::Status status = work();
  XLA_DEV_ASSIGN_OR_RETURN(const Object profile, profiler.Call("stop"));
  XLA_DEV_RETURN_IF_ERROR(status);
  return std::string(profile.Text());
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

absl::StatusOr<std::unique_ptr<pjrt::Stepper>> Jax::NewStepper(const pjrt::Executable& executable,
                                                               bool carries_state) {
  auto stepper = std::make_unique<JaxStepper>(*this, executable, carries_state);
  XLA_DEV_RETURN_IF_ERROR(stepper->Bind(binding_, session_, "Stepper"));
  return stepper;
}

absl::StatusOr<std::unique_ptr<pjrt::Stepper>> Jax::NewJittedCounter(
    const pjrt::Executable& executable) {
  auto stepper = std::make_unique<JaxStepper>(*this, executable, /*carries_state=*/true);
  XLA_DEV_RETURN_IF_ERROR(stepper->Bind(binding_, session_, "JittedCounter"));
  return stepper;
}

}  // namespace xla_dev::jax
