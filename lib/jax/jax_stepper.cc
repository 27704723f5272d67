#include "jax/jax.h"

namespace xla_dev::jax {
namespace {

class JaxReader final : public pjrt::Stepper::Reader {
 public:
  JaxReader(const pjrt::Signature& signature, std::vector<size_t> results, Object reader)
      : signature_(signature), results_(std::move(results)), reader_(std::move(reader)) {}

  absl::Status Start() override { return reader_.Do("start"); }
  absl::Status Await() override { return reader_.Do("wait"); }
  absl::Status Reset() override { return reader_.Do("reset"); }

  absl::StatusOr<Literal> Get(size_t i) override {
    const pjrt::Placement& placement = signature_.results[results_[i]];
    XLA_DEV_ASSIGN_OR_RETURN(const Object arrays, reader_.Call("shards", i));
    pjrt::Shards shards;
    for (const Object& array : arrays.Items()) {
      XLA_DEV_ASSIGN_OR_RETURN(Literal shard, ViewOf(array, placement.shard));
      shards.push_back(std::move(shard));
    }
    return placement.Join(shards);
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
