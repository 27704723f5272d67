#pragma once

#include <memory>
#include <string>

#include "jax/python.h"
#include "pjrt/stepper.h"

// The user's own JAX. Their Python loads xla-dev's code as a library and calls into it, so that
// C++ keeps the clock and binding.py only makes JAX's calls.
namespace xla_dev::jax {

// The text of binding.py. The script takes that library's path and a worker's service as arguments.
const char* BindingScript();

class Jax final : public pjrt::Xla {
 public:
  // `platform` is "cpu", or empty for JAX's default. `devices` is 0 for all that there are. JAX
  // starts only once in a process.
  static absl::StatusOr<std::unique_ptr<Jax>> Open(const std::string& platform, int first_device,
                                                   int devices);

  const pjrt::XlaDescription& description() const override { return description_; }
  absl::StatusOr<pjrt::Executable> Compile(const pjrt::Program& program,
                                           const pjrt::Flags& flags) override;
  absl::StatusOr<pjrt::Program> AsText(const pjrt::Program& program) override;
  absl::StatusOr<pjrt::Shards> Distribute(const pjrt::Placement& placement,
                                          const Literal& array) const override {
    return placement.Split(array);
  }
  absl::StatusOr<std::unique_ptr<pjrt::Stepper>> NewStepper(const pjrt::Executable& executable,
                                                            bool carries_state) override;
  absl::StatusOr<std::string> Collect(absl::FunctionRef<absl::Status()> work) override;

  // A stepper for a program that adds 1 to each of its donated arrays. Its steps call the same
  // function through `jax.jit`, as a script would.
  absl::StatusOr<std::unique_ptr<pjrt::Stepper>> NewJittedCounter(
      const pjrt::Executable& executable);

  // For the scenarios that make JAX's calls without a program.
  const Object& binding() const { return binding_; }

 private:
  Jax(Object binding, Object session)
      : binding_(std::move(binding)), session_(std::move(session)) {}

  absl::Status Describe(int first_device);

  const Object binding_;
  const Object session_;
  pjrt::XlaDescription description_;
};

// Views a row-major NumPy array as a literal, which keeps the array alive.
absl::StatusOr<Literal> ViewOf(const Object& array, const pjrt::ArrayType& type);

}  // namespace xla_dev::jax
