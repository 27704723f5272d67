#include "app/check/check_files.h"

#include <algorithm>
#include <filesystem>

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include "app/cli/console.h"
#include "reports/report/reports.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"

namespace xla_dev::check {
namespace {

std::string SafeInFileName(std::string text) {
  std::ranges::replace_if(
      text, [](char c) { return !absl::ascii_isalnum(c) && c != '-' && c != '.'; }, '_');
  if (text.starts_with('.')) text.front() = '_';
  return text;
}

bool KnowsMore(const CheckReport& earlier, const CheckReport& report) {
  const auto fails_again = [&](const CheckResult& check) {
    return !check.Fails(earlier.strict) ||
           std::ranges::any_of(report.checks, [&](const CheckResult& now) {
             return now.id == check.id && now.device == check.device && now.Fails(report.strict);
           });
  };
  return earlier.level > report.level || earlier.devices.size() > report.devices.size() ||
         !earlier.context.complete || !std::ranges::all_of(earlier.checks, fails_again);
}

}  // namespace

absl::StatusOr<CheckFiles> CheckFiles::Choose(const std::vector<std::string>& patterns,
                                              const RunContext& context, const Rank& rank) {
  const std::string host = SafeInFileName(context.host_name);
  CheckFiles files{
      Outputs(rank.launched ? fmt::format("check-{}-{}", host, rank.number) : "check")};
  for (const std::string& pattern : patterns) {
    const auto has = [&](const char* mark) {
      return absl::StrReplaceAll(pattern, {{"%%", ""}}).find(mark) != std::string::npos;
    };
    if (IsStandardOutput(pattern) && !std::filesystem::path(pattern).has_extension()) {
      files.outputs.Add("-", Format::kJsonLine);
      continue;
    }
    const bool shared = pattern == "/dev/null";
    const bool of_node = has("%r") || has("%h");
    if (!shared && rank.count_on_node > 1 && !has("%r")) {
      return InvalidArgument("--out {}: the ranks would overwrite each other; put %r in the name",
                             Quote(pattern));
    }
    if (!shared && rank.count > 1 && !of_node) {
      Warn(fmt::format("Every node writes {}. On a shared disk, put %h in the name.",
                       Quote(pattern)));
    }
    const std::filesystem::path path =
        absl::StrReplaceAll(pattern, {{"%%", "%"},
                                      {"%h", host},
                                      {"%r", std::to_string(rank.number)},
                                      {"%t", TimeStamp(context.date)}});
    // Create the folder here: under mpirun or srun, the user cannot create it on each node first.
    if (std::error_code ignored; of_node || has("%t"))
      std::filesystem::create_directories(path.parent_path(), ignored);
    if ((of_node || has("%t")) && path.extension() == ".json") files.of_node.push_back(path);
    XLA_DEV_RETURN_IF_ERROR(files.outputs.AddByExtension({path}));
  }
  return files;
}

absl::Status CheckFiles::SetAsideEarlierReports(const CheckReport& report) const {
  for (const std::string& path : of_node) {
    std::error_code error;
    if (!std::filesystem::is_regular_file(path, error)) continue;
    const absl::StatusOr<StoredReports> stored = ReadReports({path}, /*keeps_json=*/false);
    const auto* const earlier =
        stored.ok() ? std::get_if<CheckReport>(&stored->reports[0].body) : nullptr;
    if (earlier == nullptr || !KnowsMore(*earlier, report)) continue;
    const std::string stem = std::filesystem::path(path).replace_extension();
    const std::string aside =
        UnusedPath(stem + "-" + SafeInFileName(TimeStamp(earlier->context.date)));
    std::filesystem::copy_file(path, aside, error);
    if (error)
      return InvalidArgument("cannot keep the earlier report as {}: {}", Quote(aside),
                             error.message());
  }
  return absl::OkStatus();
}

}  // namespace xla_dev::check
