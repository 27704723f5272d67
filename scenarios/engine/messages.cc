#include "scenarios/engine/messages_json.h"
#include "scenarios/engine/survey.h"

namespace xla_dev::engine {

XLA_DEV_FIELDS(XlaSurvey, description, checksum)
XLA_DEV_FIELDS(Peaks, flops_per_second, bytes_per_second)
XLA_DEV_FIELDS(SurveyRequest, subject, xla, flags, source, run_limit)
XLA_DEV_FIELDS(SurveyReply, xla, program, peaks)

}  // namespace xla_dev::engine

XLA_DEV_MESSAGE(xla_dev::engine::SurveyRequest);
XLA_DEV_MESSAGE(xla_dev::engine::SurveyReply);
