#include "reports/check/node_reports.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include <absl/time/time.h>

#include "base/input_file.h"
#include "base/text.h"
#include "base/units.h"
#include "reports/json.h"
#include "reports/report_visitor.h"
#include "system/for_each.h"

namespace xla_dev {
namespace {

class CheckVisitor final : public ReportVisitor {
 public:
  using ReportVisitor::ReportVisitor;

  std::vector<StoredCheck> checks;

 private:
  bool Wants(std::string_view list) override { return list == "checks"; }

  void BeginEntry(std::string_view /*list*/) override {
    checks.emplace_back();
    status_.clear();
    cause_.clear();
  }

  absl::Status SetField(std::string_view name, const Scalar& value) override {
    StoredCheck& check = checks.back();
    if (const auto* text = std::get_if<std::string_view>(&value)) {
      if (name == "name") check.name = *text;
      if (name == "status") status_ = *text;
      if (name == "message") message_ = *text;
      if (name == "cause") cause_ = *text;
    } else if (const auto* number = std::get_if<double>(&value)) {
      if (name == "value") check.value = *number;
      if (name == "device") check.device = static_cast<int>(std::clamp(*number, -1.0, 1e6));
    } else if (const auto* flag = std::get_if<bool>(&value)) {
      if (name == "fails") check.fails = *flag;
      if (name == "applies") check.applies = *flag;
    }
    return absl::OkStatus();
  }

  absl::Status EndEntry() override {
    using enum CheckStatus;
    StoredCheck& check = checks.back();
    for (const CheckStatus status : {kPass, kSkip, kWarn, kFail}) {
      if (status_ != NameOf(status)) continue;
      check.status = status;
      check.fails = check.fails || status == kFail;
      if (check.fails)
        check.message = message_ + (cause_.empty() ? "" : ". Probable cause: " + cause_);
      return absl::OkStatus();
    }
    return InvalidArgument("the check {} has the unknown status {}", Quote(check.name),
                           Quote(status_));
  }

  std::string status_;
  std::string message_;
  std::string cause_;
};

// NotFound for a report of another kind.
absl::StatusOr<NodeReport> ParseNodeReport(std::string_view text, size_t start) {
  CheckVisitor visitor(text, start);
  RETURN_IF_ERROR(visitor.Visit(JsonVisitor::Rest::kLeft));
  const auto ours = [&](const std::string& path) { return visitor.Context("/xla_dev/" + path); };
  const auto number = [&](const std::string& path) {
    return std::strtod(ours(path).c_str(), nullptr);
  };
  const auto whole = [&](const std::string& path) {
    return static_cast<int>(std::clamp(number(path), 0.0, 1e6));
  };
  if (ours("kind").empty())
    return InvalidArgument("{}: it is not a report of xla-dev", DescribePosition(text, start));
  if (ours("kind") != "check")
    return NotFound("it is a report of {}, not of check", Quote(ours("kind")));
  RETURN_IF_ERROR(CheckFormat(whole("format")));

  absl::Time date;
  NodeReport report{.host = visitor.Context("/host_name"),
                    .platform = ours("platform"),
                    .job = ours("settings/job"),
                    .level = whole("settings/level"),
                    .whole_node = ours("settings/whole_node") != "false",
                    .checks = std::move(visitor.checks)};
  if (report.host.empty() || report.checks.empty() ||
      !absl::ParseTime(absl::RFC3339_full, visitor.Context("/date"), &date, nullptr)) {
    return InvalidArgument(
        "{}: the report lacks its host_name, its checks, or a date such as 2026-01-31T12:00:00Z",
        DescribePosition(text, start));
  }
  report.time = {absl::ToUnixSeconds(date), number("finished")};
  const size_t cards = visitor.EachInContext("/xla_dev/devices", "ordinal").size();
  for (size_t i = 0; i < cards; ++i) {
    const std::string card = fmt::format("devices/{}/", i);
    report.cards.push_back({whole(card + "ordinal"), ours(card + "uuid"),
                            ours(card + "pci_address"), ours(card + "name"), ours(card + "link"),
                            ours(card + "driver")});
  }
  const bool complete = ours("complete") == "true";
  report.checks.push_back({.name = "complete",
                           .message = complete ? "" : "the check was interrupted",
                           .status = complete ? CheckStatus::kPass : CheckStatus::kFail,
                           .fails = !complete});
  report.checks.shrink_to_fit();
  return report;
}

using Parsed = std::vector<absl::StatusOr<NodeReport>>;

Parsed ReadLog(const std::string& path, size_t threads) {
  absl::StatusOr<std::string> bytes = ReadFile(path, 2 * kGiB);
  if (!bytes.ok()) return {bytes.status()};
  const std::string text = DecodeText(*std::move(bytes));
  std::vector<size_t> starts;
  for (auto at = FindJsonReport(text); at; at = FindJsonReport(text, *at + 1))
    starts.push_back(*at);
  if (starts.empty() && Trim(text).starts_with('{')) starts.push_back(0);
  if (starts.empty())
    return {InvalidArgument("{}", Trim(text).empty() ? "it is empty" : "it holds no report")};

  // One that was cut short must not swallow the next.
  starts.push_back(text.size());
  Parsed reports(starts.size() - 1);
  ForEachInParallel(reports.size(), threads, [&](size_t i) {
    reports[i] = ParseNodeReport(std::string_view(text).substr(0, starts[i + 1]), starts[i]);
  });
  return reports;
}

absl::StatusOr<std::vector<std::string>> FindLogs(const std::vector<std::string>& paths,
                                                  const std::vector<std::string>& ignored) {
  namespace fs = std::filesystem;
  constexpr size_t kMostFiles = 200'000;
  std::vector<std::string> files;
  std::error_code error;
  for (const std::string& path : paths) {
    if (!fs::exists(path, error))
      return InvalidArgument("there is no file or folder {}", Quote(path));
    if (!fs::is_directory(path, error)) {
      files.push_back(path);
      continue;
    }
    ASSIGN_OR_RETURN(const FolderListing listing,
                     ListFolder(path, {".json", ".jsonl", ".log", ".out", ".txt"}, kMostFiles));
    std::ranges::copy_if(listing.files, std::back_inserter(files), [&](const std::string& file) {
      return std::ranges::none_of(
          ignored, [&](const std::string& other) { return fs::equivalent(file, other, error); });
    });
  }
  return files;
}

}  // namespace

absl::StatusOr<NodeReports> ReadNodeReports(const std::vector<std::string>& paths,
                                            const std::vector<std::string>& ignored) {
  ASSIGN_OR_RETURN(const std::vector<std::string> files, FindLogs(paths, ignored));
  const size_t threads = ReadingThreads();
  std::vector<Parsed> parsed(files.size());
  ForEachInParallel(files.size(), threads, [&](size_t i) {
    parsed[i] = ReadLog(files[i], files.size() < threads ? threads : 1);
  });

  NodeReports read;
  std::vector<std::string> others;
  for (size_t i = 0; i < files.size(); ++i) {
    for (absl::StatusOr<NodeReport>& report : parsed[i]) {
      if (report.ok()) {
        read.reports.push_back(*std::move(report));
      } else if (absl::IsNotFound(report.status())) {
        others.push_back(fmt::format("{}: {}", Quote(files[i]), Message(report.status())));
      } else {
        read.unreadable.push_back({files[i], Message(report.status())});
      }
    }
  }
  if (!others.empty()) {
    read.warnings.push_back(fmt::format("Passed over {}, such as {}.",
                                        FormatCount(others.size(), "report"), others.front()));
  }
  if (!read.reports.empty()) return read;
  if (!read.unreadable.empty())
    return InvalidArgument("no report can be read. {}: {}", Quote(read.unreadable[0].path),
                           read.unreadable[0].cause);
  return InvalidArgument("there is no report of xla-dev check in {}{}", Quote(Join(paths, ", ")),
                         others.empty() ? "" : ". " + others.front());
}

}  // namespace xla_dev
