#include "xla_dev/jit/variable.h"

#include <algorithm>

#include "xla_dev/base/status.h"

namespace xla_dev {

absl::StatusOr<Tensor> Variable::Read() const {
  const std::scoped_lock lock(mutex_);
  if (!value_) return FailedPrecondition("the variable has not been initialised");
  return *value_;
}

absl::Status Variable::Assign(Tensor value) {
  if (value.shape().element_type() != type_) {
    return InvalidArgument("a variable of {} cannot hold {}", TypeName(type_),
                           value.shape().ToStringWithoutLayout());
  }
  const std::scoped_lock lock(mutex_);
  value_ = std::move(value);
  return absl::OkStatus();
}

absl::StatusOr<VariableLocks> VariableLocks::Acquire(Variables variables) {
  std::ranges::sort(variables);
  if (std::ranges::adjacent_find(variables) != variables.end()) {
    return Unimplemented("one variable is passed twice");
  }
  VariableLocks held;
  for (Variable* variable : variables) held.locks_.emplace_back(variable->mutex_);
  return held;
}

}  // namespace xla_dev
