#include "scenarios/engine/messages_json.h"
#include "scenarios/run/program_run.h"

namespace xla_dev::run {

XLA_DEV_FIELDS(RunRequest, stage, engine, ordinals, source, devices, must_compile, traces, timeout,
               paths)
XLA_DEV_FIELDS(RunReply, name, input_types, result_types, missing_constants, how, check, mismatch,
               share_not_finite, previews, names_operations, timeline)

}  // namespace xla_dev::run

XLA_DEV_MESSAGE(xla_dev::run::RunRequest);
XLA_DEV_MESSAGE(xla_dev::run::RunReply);
