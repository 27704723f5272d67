#pragma once

#include <span>
#include <string>

#include "pjrt/client.h"

// A plug-in's errors and a program's arrays, for people.
namespace xla_dev::plugin {

// InvalidArgument, with what to do about it.
absl::Status ExplainRefusal(const absl::Status& error, const pjrt::PluginDescription& plugin);

// The same if the program is to blame, and otherwise a failure of the device.
absl::Status ExplainFailedRun(const absl::Status& error);

// "f32[2,3], s32[]", without the middle of a long list.
std::string ListArrays(std::span<const pjrt::Placement> arrays);

}  // namespace xla_dev::plugin
