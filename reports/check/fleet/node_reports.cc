#include "reports/check/fleet/node_reports.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <optional>

#include <absl/time/time.h>

#include "reports/input/json_visitor.h"
#include "reports/input/report_file.h"
#include "system/for_each.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::check {
namespace {

int WholeNumberOf(double number) { return static_cast<int>(std::clamp(number, -1.0, 1e7)); }

// Fills in the lists of a report.
class CheckVisitor final : public ReportVisitor {
 public:
  using ReportVisitor::ReportVisitor;

  NodeReport report;

 private:
  enum class List : uint8_t { kChecks, kPaths, kLostRanks, kNotTested };

  bool Wants(std::string_view list) override {
    constexpr auto kNames = std::to_array({"checks", "paths", "lost_ranks", "not_tested"});
    const auto* const found = std::ranges::find(kNames, list);
    list_ = static_cast<List>(found - kNames.begin());
    return found != kNames.end();
  }

  bool AddText(std::string_view /*list*/, std::string_view text) override {
    if (list_ == List::kNotTested) report.not_tested.emplace_back(text);
    return list_ == List::kNotTested;
  }

  void BeginEntry(std::string_view /*list*/) override {
    if (list_ == List::kChecks) report.checks.emplace_back();
    if (list_ == List::kPaths) report.paths.emplace_back();
    if (list_ == List::kLostRanks) report.lost_ranks.emplace_back();
    status_.clear();
    explanation_ = {};
    lacks_log_ = false;
  }

  absl::Status SetField(std::string_view name, const Scalar& value) override {
    if (list_ == List::kChecks) SetCheckField(name, value, report.checks.back());
    if (list_ == List::kPaths) SetPathField(name, value, report.paths.back());
    if (list_ != List::kLostRanks) return absl::OkStatus();
    if (const auto* text = std::get_if<std::string_view>(&value); text != nullptr && name == "host")
      report.lost_ranks.back().host = *text;
    if (const auto* number = std::get_if<double>(&value); number != nullptr && name == "rank")
      report.lost_ranks.back().rank = WholeNumberOf(*number);
    return absl::OkStatus();
  }

  static void SetPathField(std::string_view name, const Scalar& value, NetworkPath& path) {
    if (const auto* text = std::get_if<std::string_view>(&value)) {
      if (name == "from") path.from = *text;
      if (name == "to") path.to = *text;
      if (name == "to_island") path.to_island = *text;
    } else if (const auto* number = std::get_if<double>(&value)) {
      if (name == "bytes_per_second") path.bytes_per_second = *number;
      if (name == "floor") path.floor = *number;
    } else if (const auto* flag = std::get_if<bool>(&value); flag != nullptr && name == "bad") {
      path.is_bad = *flag;
    }
  }

  static ReplayFacts& ReplayOf(StoredCheck& check) {
    if (!check.replay) check.replay = std::make_shared<ReplayFacts>();
    return *check.replay;
  }

  void SetCheckField(std::string_view name, const Scalar& value, StoredCheck& check) {
    if (const auto* text = std::get_if<std::string_view>(&value)) {
      if (name == "name") check.name = *text;
      if (name == "program") ReplayOf(check).program = *text;
      if (name == "group") ReplayOf(check).group = *text;
      if (name == "digests") ReplayOf(check).digests = *text;
      if (name == "status") status_ = *text;
      if (name == "message") explanation_.message = *text;
      if (name == "cause") explanation_.advice.cause = *text;
      if (name == "next_step") explanation_.advice.next_step = *text;
      if (name == "source")
        check.has_own_limit = *text == kLimitsSource || *text == kDeviceCountSource;
    } else if (const auto* number = std::get_if<double>(&value)) {
      if (name == "value") check.value = *number;
      if (name == "set_size") ReplayOf(check).devices = WholeNumberOf(*number);
      if (name == "expected") check.limit = *number;
      if (name == "device") check.device = WholeNumberOf(*number);
    } else if (const auto* flag = std::get_if<bool>(&value)) {
      if (name == "fails") check.fails = *flag;
      if (name == "applies") check.applies = *flag;
      if (name == "waived") check.waived = *flag;
      if (name == "unsettled") check.unsettled = *flag;
      if (name == "remembered") check.remembered = *flag;
      if (name == "lacks_log") lacks_log_ = *flag;
    }
  }

  absl::Status EndEntry() override {
    using enum CheckStatus;
    if (list_ != List::kChecks) return absl::OkStatus();
    StoredCheck& check = report.checks.back();
    check.kind = FindCheckKind(check.name);
    for (const CheckStatus status : {kPass, kSkip, kWarn, kFail}) {
      if (status_ != NameOf(status)) continue;
      check.status = status;
      check.fails = check.fails || status == kFail;
      if (!check.has_own_limit && !check.Is(Check::kDeviceCount) && !check.Is(Check::kNetwork))
        check.limit = NAN;
      if (status == kSkip && check.applies && !check.waived && !lacks_log_ &&
          !check.NeedsOtherDevices())
        check.unsettled = true;
      if (check.fails || check.unsettled)
        check.explanation = std::make_shared<Explanation>(explanation_);
      return absl::OkStatus();
    }
    return InvalidArgument("the check {} has the unknown status {}", Quote(check.name),
                           Quote(status_));
  }

  List list_ = List::kChecks;
  std::string status_;
  Explanation explanation_;
  bool lacks_log_ = false;
};

// Reports of 0.2.0 have their lost ranks in a setting, with a number and a host on each line.
void MigrateLostRanks(const std::string& setting, NodeReport& report) {
  for (const std::string& line : Split(setting, '\n')) {
    if (const size_t space = line.find(' '); space != std::string::npos)
      report.lost_ranks.push_back(
          {WholeNumberOf(ToNumber(line.substr(0, space))), line.substr(space + 1)});
  }
}

// The value that the report's command gave a flag, if it did.
std::optional<std::string> FlagValue(const ReportVisitor& report, const std::string& flag) {
  const auto word = [&](size_t i) { return report.Context(fmt::format("/xla_dev/command/{}", i)); };
  std::optional<std::string> value;
  for (size_t i = 1; !word(i).empty(); ++i) {
    if (word(i) == flag) value = word(i + 1);
    if (word(i).starts_with(flag + "=")) value = word(i).substr(flag.size() + 1);
  }
  return value;
}

// Reads how thorough the check was, which decides the earlier faults that it can clear.
void ReadThoroughness(const ReportVisitor& visitor, NodeReport& report) {
  const auto setting = [&](const std::string& name) {
    return ToNumber(visitor.Context("/xla_dev/settings/" + name));
  };
  report.complete = visitor.Context("/xla_dev/complete") == "true";
  report.burn_in_ns = setting("duration_ns");
  report.program_ns = setting("program_duration_ns");
  report.has_limits = FlagValue(visitor, kLimitsSource).has_value();
  report.expects_devices = FlagValue(visitor, kDeviceCountSource).has_value();
  if (report.level >= 2) {
    report.memory_share =
        ParsePercent(FlagValue(visitor, "--memory-share").value_or(""))
            .value_or(report.platform == "host" ? kSharedMemoryShare : kUsualMemoryShare);
  }
  const StoredCheck* const log = report.Find(Check::kKernelLog);
  report.read_kernel_log = log != nullptr && log->status != CheckStatus::kSkip;
  double devices = setting("node_devices");
  const StoredCheck* const count = report.Find(Check::kDeviceCount);
  if (count != nullptr && devices == 0) devices = std::fmax(count->value, count->limit);
  report.node_devices = devices > 0 && devices < 1e6 ? static_cast<size_t>(devices) : 0;
}

// NotFound for a report of another kind.
absl::StatusOr<NodeReport> ParseNodeReport(const FoundReport& found) {
  XLA_DEV_RETURN_IF_ERROR(found.status);
  if (found.kind.empty()) return NotFound("it is not a report of xla-dev");
  if (found.kind != kCheckKind)
    return NotFound("it is a report of {}, not of check", Quote(found.kind));
  CheckVisitor visitor(found.text, found.origin);
  XLA_DEV_RETURN_IF_ERROR(visitor.Visit());
  const auto ours = [&](const std::string& path) { return visitor.Context("/xla_dev/" + path); };
  if (!ours("settings/plugin_path").empty())
    return NotFound("it is a check of a plug-in, not of a machine");
  const auto number = [&](const std::string& path) { return ToNumber(ours(path)); };
  const auto whole = [&](const std::string& path) {
    return static_cast<int>(std::clamp(number(path), 0.0, 1e6));
  };
  absl::Time date;
  NodeReport report{.host = visitor.Context("/host_name"),
                    .platform = ours("platform"),
                    .job = ours("settings/job"),
                    .started = number("settings/started"),
                    .level = whole("settings/level"),
                    .rank = whole("settings/rank"),
                    .network_ranks = whole("settings/network_ranks"),
                    .island = ours("settings/island"),
                    .whole_node = ours("settings/whole_node") != "false",
                    .checks = std::move(visitor.report.checks),
                    .paths = std::move(visitor.report.paths),
                    .lost_ranks = std::move(visitor.report.lost_ranks),
                    .not_tested = std::move(visitor.report.not_tested)};
  MigrateLostRanks(ours("settings/lost_ranks"), report);
  if (report.host.empty() || report.checks.empty() ||
      !absl::ParseTime(absl::RFC3339_full, visitor.Context("/date"), &date, nullptr)) {
    return found.Error(
        "the report lacks its host_name, its checks, or a date such as 2026-01-31T12:00:00Z");
  }
  report.time = {absl::ToUnixSeconds(date), number("finished")};
  const size_t cards = visitor.EachInContext("/xla_dev/devices", "ordinal").size();
  for (size_t i = 0; i < cards; ++i) {
    const std::string card = fmt::format("devices/{}/", i);
    report.cards.push_back({whole(card + "ordinal"), ours(card + "uuid"),
                            ours(card + "pci_address"), ours(card + "name"), ours(card + "link"),
                            ours(card + "driver"), ours(card + "serial")});
  }
  ReadThoroughness(visitor, report);
  const bool complete = report.complete;
  report.checks.push_back({.name = std::string(kInterruption),
                           .explanation = complete ? nullptr
                                                   : std::make_shared<Explanation>(
                                                         Explanation{"the check was interrupted"}),
                           .status = complete ? CheckStatus::kPass : CheckStatus::kFail,
                           .fails = !complete});
  if (visitor.verdict() == "fail" && std::ranges::none_of(report.checks, &StoredCheck::fails)) {
    return found.Error("its verdict is fail, but it does not list the check that failed");
  }
  report.checks.shrink_to_fit();
  return report;
}

using Parsed = std::vector<absl::StatusOr<NodeReport>>;

Parsed ReadLog(const InputFile& input, size_t threads) {
  const absl::StatusOr<ReportFile> file = ReportFile::Read(input, 2 * kGiB);
  if (!file.ok()) return {file.status()};
  Parsed reports(file->reports().size());
  ForEachInParallel(reports.size(), threads,
                    [&](size_t i) { reports[i] = ParseNodeReport(file->reports()[i]); });
  return reports;
}

absl::StatusOr<std::vector<InputFile>> FindLogs(const std::vector<std::string>& paths,
                                                const std::vector<std::string>& own_files) {
  constexpr size_t kMostFiles = 200'000;
  XLA_DEV_ASSIGN_OR_RETURN(
      std::vector<InputFile> files,
      ListInputs(paths, {".json", ".jsonl", ".log", ".out", ".txt"}, kMostFiles));
  for (InputFile& file : files) {
    for (const std::string& own : own_files) {
      std::error_code ignored;
      if (!file.named && std::filesystem::equivalent(file.path, own, ignored))
        file.must_hold_report = false;
    }
  }
  return files;
}

}  // namespace

const StoredCheck* NodeReport::Find(Check check) const {
  const auto found = std::ranges::find(checks, &KindOf(check), &StoredCheck::kind);
  return found == checks.end() ? nullptr : &*found;
}

absl::StatusOr<NodeReports> ReadNodeReports(const std::vector<std::string>& paths,
                                            const std::vector<std::string>& own_files) {
  XLA_DEV_ASSIGN_OR_RETURN(const std::vector<InputFile> files, FindLogs(paths, own_files));
  const size_t threads = ReadingThreads();
  std::vector<Parsed> parsed(files.size());
  ForEachInParallel(files.size(), threads, [&](size_t i) {
    parsed[i] = ReadLog(files[i], files.size() < threads ? threads : 1);
  });

  NodeReports read;
  LeftOutFiles left_out;
  for (size_t i = 0; i < files.size(); ++i) {
    const std::string& path = files[i].path;
    const auto is_other = [](const auto& report) { return absl::IsNotFound(report.status()); };
    if (std::ranges::all_of(parsed[i], is_other)) {
      left_out.Add(path, Message(parsed[i].front().status()));
      continue;
    }
    read.files.push_back(path);
    for (absl::StatusOr<NodeReport>& report : parsed[i]) {
      if (report.ok()) {
        read.reports.push_back(*std::move(report));
      } else if (!is_other(report)) {
        read.unreadable.push_back({path, Message(report.status())});
      }
    }
  }
  left_out.AddWarning(read.warnings);
  if (!read.reports.empty()) return read;
  if (!read.unreadable.empty())
    return InvalidArgument("no report can be read. {}: {}", Quote(read.unreadable[0].path),
                           read.unreadable[0].cause);
  return left_out.NothingRemains("there is no report of xla-dev check in " +
                                 Quote(Join(paths, ", ")));
}

}  // namespace xla_dev::check
