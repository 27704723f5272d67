// The JSON of the messages that belong to no one product.

#include "scenarios/cluster/meeting.h"
#include "scenarios/engine/choose_engine.h"
#include "scenarios/engine/messages_json.h"
#include "xla_dev/base/units.h"

namespace xla_dev {

XLA_DEV_FIELDS(WorkerFailure, code, cause, message)
XLA_DEV_FIELDS(DeviceRequest, platform, ordinals, all_devices, compiles, multiplies)
XLA_DEV_FIELDS(Greeting, nonce, ranks, host, purpose, devices, seen, session, error)

}  // namespace xla_dev

namespace xla_dev::engine {

XLA_DEV_FIELDS(XlaSurvey, description, checksum)
XLA_DEV_FIELDS(Peaks, flops_per_second, bytes_per_second)
XLA_DEV_FIELDS(SurveyRequest, subject, xla, flags, source, run_limit)
XLA_DEV_FIELDS(SurveyReply, xla, program, peaks, text)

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

XLA_DEV_MESSAGE(xla_dev::WorkerFailure);
XLA_DEV_MESSAGE(xla_dev::DeviceRequest);
XLA_DEV_MESSAGE(xla_dev::DeviceList);
XLA_DEV_MESSAGE(xla_dev::Greeting);
XLA_DEV_MESSAGE(xla_dev::engine::SurveyRequest);
XLA_DEV_MESSAGE(xla_dev::engine::SurveyReply);
