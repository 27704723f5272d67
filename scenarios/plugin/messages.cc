#include "scenarios/plugin/messages_json.h"
#include "scenarios/plugin/survey.h"

namespace xla_dev::plugin {

XLA_DEV_FIELDS(PluginSurvey, description, checksum)
XLA_DEV_FIELDS(ProgramSurvey, inputs, donates, array_bytes, device_bytes, compile_time,
               first_run_time)
XLA_DEV_FIELDS(Peaks, flops_per_second, bytes_per_second)
XLA_DEV_FIELDS(SurveyRequest, subject, client, flags, source)
XLA_DEV_FIELDS(SurveyReply, plugin, program, peaks)

}  // namespace xla_dev::plugin

XLA_DEV_MESSAGE(xla_dev::plugin::SurveyRequest);
XLA_DEV_MESSAGE(xla_dev::plugin::SurveyReply);
