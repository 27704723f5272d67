#pragma once

#include <memory>
#include <string>
#include <string_view>

#include <absl/status/statusor.h>

#include "xla_dev/base/thread_pool.h"
#include "xla_dev/compiler/schedule.h"
#include "xla_dev/hlo/module.h"
#include "xla_dev/stream_executor/stream_executor.h"

namespace xla_dev {

// The half of compiling that all devices share: lowering, fusion and buffer planning. It needs no
// device. Unimplemented names all that the compilers lack.
absl::StatusOr<compiler::Schedule> MakeSchedule(const HloModule& module,
                                                const CompileOptions& options = {});

// A schedule's steps, loaded on one device. It must outlive the work that it enqueues. Thread-safe.
class DeviceCode {
 public:
  virtual ~DeviceCode() = default;

  // `buffers` has the address of each of the step's. `pool` may be null.
  virtual absl::Status Launch(size_t step, Stream& stream, KernelArguments buffers,
                              ThreadPool* pool) const = 0;
};

// The half that a back end supplies, for one device. Thread-safe.
class Compiler {
 public:
  virtual ~Compiler() = default;

  // Changes whenever the same schedule might give other code.
  virtual std::string_view version() = 0;

  // Unimplemented if it can compile nothing here.
  virtual absl::Status CheckUsable() { return absl::OkStatus(); }
  // The library that multiplies matrices, if the back end has one. Unimplemented if it is missing,
  // and a far slower kernel stands in.
  virtual absl::StatusOr<std::string> ProductLibrary() { return ""; }
  // Whether any of the schedule's products would be rounded to TF32 here.
  virtual absl::StatusOr<bool> UsesTf32(const compiler::Schedule& /*schedule*/) { return false; }
  // Unimplemented if a library that it needs is missing.
  virtual absl::StatusOr<std::unique_ptr<DeviceCode>> Load(const compiler::Schedule& schedule) = 0;
};

// What an executor derives from, beside StreamExecutor, if its back end can compile.
class HasCompiler {
 public:
  virtual ~HasCompiler() = default;
  virtual Compiler& compiler() = 0;
};

}  // namespace xla_dev
