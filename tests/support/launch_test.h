#pragma once

#include <atomic>

#include "tests/support/device_test.h"
#include "tests/support/modules.h"
#include "xla_dev/jit/launch_ops.h"

namespace xla_dev {

// A device with three streams, a cache, and functions of vectors of words.
class LaunchTest : public XlaDeviceTest {
 protected:
  void SetUp() override {
    XlaDeviceTest::SetUp();
    if (HasFatalFailure()) return;
    device_ = MakeDevice({.stream_mode = StreamMode::kMulti});
    cache_ = std::make_unique<CompilationCache>(backend());
  }

  void TearDown() override {
    cache_.reset();
    device_.reset();
    XlaDeviceTest::TearDown();
  }

  XlaDevice& device() { return *device_; }
  CompilationCache& cache() { return *cache_; }
  Stream& compute_stream() { return Must(device_->GetDeviceContext())->compute_stream(); }

  Tensor OnDevice(const Words& words) { return Upload(*device_, words); }
  std::shared_ptr<Variable> NewVariable(const Words& words) {
    return std::make_shared<Variable>(OnDevice(words));
  }

  // Of a tensor or a variable.
  Words WordsOf(const OpValue& value) {
    const auto* const variable = std::get_if<std::shared_ptr<Variable>>(&value);
    return Must(Download(
        *device_, variable != nullptr ? Must((*variable)->Read()) : std::get<Tensor>(value)));
  }

  // Where `instructions` have T, the body has the first argument's shape. It counts its builds.
  Function OfAnyLength(const std::string& instructions, const std::vector<size_t>& updates = {}) {
    return {.name = "test",
            .source = instructions,
            .build = [=, this](std::span<const Argument> arguments) {
              builds_ += 1;
              std::string text;
              for (const char c : instructions) {
                text += c == 'T' ? arguments[0].value->shape().ToString() : std::string(1, c);
              }
              return FunctionBody{MustParse("main { " + text + " }"), updates};
            }};
  }

  Function Add(const std::vector<size_t>& updates = {}) {
    return OfAnyLength("x = T parameter(0)  y = T parameter(1)  sum = T add(x, y)", updates);
  }

  // Has no kernel, so that it is quick to compile on any back end.
  Function Nothing() { return OfAnyLength("x = T parameter(0)  none = () tuple()"); }

  int builds() const { return builds_; }

 private:
  std::unique_ptr<XlaDevice> device_;
  std::unique_ptr<CompilationCache> cache_;
  std::atomic<int> builds_ = 0;
};

}  // namespace xla_dev
