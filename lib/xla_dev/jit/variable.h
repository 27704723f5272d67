#pragma once

#include <mutex>
#include <optional>
#include <span>

#include <absl/container/inlined_vector.h>

#include "xla_dev/jit/tensor.h"

namespace xla_dev {

// A resource variable: a device tensor that ops replace or overwrite. Its shape may change, and its
// element type may not. A tensor that has been read from it keeps its value. Thread-safe.
class Variable {
 public:
  // Uninitialised.
  explicit Variable(PrimitiveType type) : type_(type) {}
  explicit Variable(Tensor value) : type_(value.shape().element_type()), value_(std::move(value)) {}

  PrimitiveType type() const { return type_; }

  // FailedPrecondition while it is uninitialised.
  absl::StatusOr<Tensor> Read() const;
  // InvalidArgument for another element type.
  absl::Status Assign(Tensor value);

 private:
  friend class VariableLocks;

  const PrimitiveType type_;
  mutable std::mutex mutex_;
  std::optional<Tensor> value_;
};

// Holds the locks of several variables. All take them in one order, so no two ops deadlock.
class VariableLocks {
 public:
  using Variables = absl::InlinedVector<Variable*, 4>;

  // Unimplemented if one is there twice.
  static absl::StatusOr<VariableLocks> Acquire(Variables variables);

  // Of a variable that is locked.
  static std::optional<Tensor>& ValueOf(Variable& variable) { return variable.value_; }

 private:
  absl::InlinedVector<std::unique_lock<std::mutex>, 4> locks_;
};

}  // namespace xla_dev
