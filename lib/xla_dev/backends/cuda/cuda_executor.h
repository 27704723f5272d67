#pragma once

#include <memory>
#include <string>

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include "xla_dev/backends/cuda/driver.h"
#include "xla_dev/backends/cuda/event_pool.h"
#include "xla_dev/stream_executor/health_monitor.h"
#include "xla_dev/stream_executor/platform.h"
#include "xla_dev/stream_executor/stream.h"
#include "xla_dev/stream_executor/stream_executor.h"
#include "xla_dev/stream_executor/tensor_cores.h"

namespace xla_dev::cuda {

// What needs neither a context nor NVML.
absl::StatusOr<DeviceDescription> IdentifyDevice(const Driver& driver, int ordinal);

// "13.0" for 13000.
std::string FormatVersion(int version);

Installation DescribeNvml();
Installation DescribeDriver(const Driver& driver);

absl::StatusOr<DeviceDescription> Describe(Context& context, int ordinal);

absl::StatusOr<std::unique_ptr<HealthMonitor>> OpenNvmlMonitor(const std::string& pci_address);

absl::StatusOr<std::unique_ptr<StreamExecutor>> CreateCudaExecutor(Platform& platform,
                                                                   const Driver& driver,
                                                                   int ordinal);

absl::StatusOr<Stream::Ptr> CreateCudaStream(StreamExecutor& executor, Context& context,
                                             EventPool& events);

// `kernel` stands in where cuBLAS is missing.
absl::StatusOr<std::unique_ptr<TensorCores>> CreateCudaTensorCores(StreamExecutor& executor,
                                                                   Context& context,
                                                                   const Kernel& kernel);

}  // namespace xla_dev::cuda
