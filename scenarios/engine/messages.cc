#include "reports/formats/json.h"
#include "scenarios/engine/find_plugin.h"
#include "scenarios/engine/messages_json.h"
#include "scenarios/engine/survey.h"
#include "scenarios/worker/messages_json.h"
#include "xla_dev/base/units.h"

namespace xla_dev::engine {

XLA_DEV_FIELDS(XlaSurvey, description, checksum)
XLA_DEV_FIELDS(Peaks, flops_per_second, bytes_per_second)
XLA_DEV_FIELDS(SurveyRequest, subject, xla, flags, source, run_limit)
XLA_DEV_FIELDS(SurveyReply, xla, program, peaks)

absl::StatusOr<pjrt::Plugin> ReadPluginConfig(const std::string& path) {
  XLA_DEV_ASSIGN_OR_RETURN(const std::string text, ReadText(path, kMiB));
  XLA_DEV_ASSIGN_OR_RETURN(const Json json, ParseJson(text));
  try {
    return pjrt::Plugin{
        .path = json.at("library_path"),
        .options = json.value("create_options", Json::object()).get<pjrt::Values>()};
  } catch (const Json::exception& error) {
    return InvalidArgument("{}", DescribeJsonError(error));
  }
}

}  // namespace xla_dev::engine

XLA_DEV_MESSAGE(xla_dev::engine::SurveyRequest);
XLA_DEV_MESSAGE(xla_dev::engine::SurveyReply);
