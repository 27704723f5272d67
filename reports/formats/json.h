#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <absl/functional/function_ref.h>
#include <nlohmann/json.hpp>

#include "reports/formats/exports.h"
#include "reports/model/context.h"
#include "reports/model/document.h"
#include "system/text_file.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"

// What the files that read and write JSON share. It is slow to compile, so no header includes it.
namespace xla_dev {

std::string DumpJson(const Json& json);
std::string DumpJsonLine(const Json& json);

// Writes `head` and then a long list with one entry a line, without building the list as a tree.
// `entry` is called from two threads.
std::string DumpJson(const Json& head, std::string_view list, size_t size,
                     absl::FunctionRef<Json(size_t)> entry);

Json ToJson(const Facts& facts);
Json ToJson(const std::vector<Facts>& list);

// These throw Json::exception if a value is missing or of the wrong type.
const Json::array_t& ListOf(const Json& json);
Facts FactsFrom(const Json& object);
std::optional<double> NumberIn(const Json& object, const char* key);

// Refuses a report whose `verdict` is not the one that follows from the rest of it.
absl::Status CheckStoredVerdict(const Json& report, Verdict follows);

// Allows comments, and refuses a key that appears twice. An error gives the position.
absl::StatusOr<Json> ParseJson(std::string_view text, TextPosition origin = {});

// A string's contents, or any other value as it is written.
std::string TextOf(const Json& value);

std::string DescribeJsonError(const Json::exception& error);

// Reads JSON that people write by hand, such as a policy or limits. Errors name the file.
absl::StatusOr<Json> ReadSettingsFile(const std::string& path);

// Refuses anything but an object whose keys are all known.
absl::Status CheckKeys(const Json& object, const std::vector<std::string>& known);

// Returns the list under `key`, or an empty list if the object has no such key.
absl::StatusOr<Json> ListIn(const Json& object, const char* key);

}  // namespace xla_dev
