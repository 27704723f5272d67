#include "scenarios/worker/messages.h"

#include "scenarios/worker/messages_json.h"

namespace xla_dev {

XLA_DEV_FIELDS(WorkerFailure, code, cause, message)
XLA_DEV_FIELDS(DeviceRequest, platform, ordinals, all_devices, compiles, multiplies)

}  // namespace xla_dev

XLA_DEV_MESSAGE(xla_dev::WorkerFailure);
XLA_DEV_MESSAGE(xla_dev::DeviceRequest);
XLA_DEV_MESSAGE(xla_dev::DeviceList);
