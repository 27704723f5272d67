#pragma once

#include <array>
#include <concepts>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <absl/status/statusor.h>

#include "xla_dev/base/host_buffer.h"
#include "xla_dev/base/status.h"

namespace xla_dev::jax {

// An object of the Python interpreter that has loaded this code. Only the thread that Python called
// in on may use it. A call costs about as much as one between two Python functions.
class Object {
 public:
  // The module of binding.py. FailedPrecondition if this process is not Python.
  static absl::StatusOr<Object> Binding();

  Object() = default;
  Object(const Object& other);
  Object(Object&& other) noexcept : pointer_(std::exchange(other.pointer_, nullptr)) {}
  Object& operator=(Object other) noexcept {
    std::swap(pointer_, other.pointer_);
    return *this;
  }
  ~Object();

  // Arguments become int, str, a memoryview of the bytes, or a list of those. An exception becomes
  // an error with its message.
  template <typename... Args>
  absl::StatusOr<Object> operator()(const Args&... args) const {
    return Apply(std::array<Object, sizeof...(Args)>{From(args)...});
  }
  template <typename... Args>
  absl::StatusOr<Object> Call(const char* method, const Args&... args) const {
    XLA_DEV_ASSIGN_OR_RETURN(const Object function, Get(method));
    return function(args...);
  }
  // As Call, for a method that gives nothing.
  template <typename... Args>
  absl::Status Do(const char* method, const Args&... args) const {
    return Call(method, args...).status();
  }
  absl::StatusOr<Object> Get(const char* attribute) const;

  // These conversions do not check the type. It must be the one that binding.py declares.
  int64_t Integer() const;
  double Number() const;
  std::string Text() const;  // Of a str, or of bytes.
  std::vector<Object> Items() const;

 private:
  explicit Object(void* owned) : pointer_(owned) {}
  static absl::StatusOr<Object> OrException(void* owned);

  static Object From(const Object& object) { return object; }
  static Object From(std::integral auto number) {
    return FromInteger(static_cast<int64_t>(number));
  }
  static Object From(std::string_view text);
  static Object From(ConstBytes bytes);
  template <typename T>
  static Object From(const std::vector<T>& list) {
    std::vector<Object> items;
    for (const T& item : list) items.push_back(From(item));
    return FromItems(items);
  }
  static Object FromInteger(int64_t number);
  static Object FromItems(std::span<const Object> items);

  absl::StatusOr<Object> Apply(std::span<const Object> arguments) const;

  void* pointer_ = nullptr;
};

}  // namespace xla_dev::jax
