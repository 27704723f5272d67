#include "reports/check/limits.h"

#include <algorithm>
#include <array>
#include <ranges>

#include <absl/strings/numbers.h>
#include <re2/re2.h>

#include "reports/check/check_kind.h"
#include "reports/check/fleet/host_list.h"
#include "reports/formats/json.h"
#include "system/output_file.h"
#include "xla_dev/base/files.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::check {
namespace {

// A wrong unit could give a limit that every device meets.
absl::Status CheckPlausible(const CheckKind& kind, double value) {
  const bool is_floor = kind.bound == CheckKind::Bound::kFloor;
  const bool plausible = kind.quantity == Quantity::kByteRate || kind.quantity == Quantity::kBitRate
                             ? value >= (kind.id == Check::kNetwork ? 1e5 : 1e8) && value <= 1e14
                         : kind.quantity == Quantity::kTime
                             ? value > 0 && value <= (kind.id == Check::kProgramSpeed ? 1e12 : 1e7)
                         : kind.quantity == Quantity::kShare ? value > 0 && value < 1
                         : kind.id == Check::kLinkGeneration
                             ? value >= 1 && value <= 7
                             : !is_floor || value > 0 || kind.id == Check::kNvlink;
  if (plausible) return absl::OkStatus();
  return InvalidArgument("{} is not a plausible {}", FormatQuantity(kind.quantity, value),
                         is_floor ? "floor" : "ceiling");
}

// "x16", "16x" and "Gen4" are how other tools print them.
std::string WithoutLinkWords(const CheckKind& kind, std::string text) {
  if (kind.id == Check::kLinkWidth || kind.id == Check::kIbWidth)
    RE2::Replace(&text, R"(^\s*[xX×]|[xX×]\s*$)", "");
  if (kind.id == Check::kLinkGeneration) RE2::Replace(&text, R"((?i)^\s*(pcie\s*)?(gen\s*)?)", "");
  return text;
}

std::string DescribeUnknownCheck(const std::string& name) {
  std::vector<std::string> names;
  for (const CheckKind& kind : kCheckKinds) names.emplace_back(kind.name);
  return DescribeUnknown("check", name, names);
}

absl::StatusOr<std::map<std::string, CheckStatus>> ParseSeverities(const Json& json) {
  if (!json.is_object()) return InvalidArgument(R"(it takes an object, as in {{"xid94": "fail"}})");
  const std::map<std::string, CheckStatus> words = {
      {"fail", CheckStatus::kFail}, {"warn", CheckStatus::kWarn}, {"ignore", CheckStatus::kPass}};
  std::map<std::string, CheckStatus> severities;
  for (const auto& item : json.items()) {
    std::string name = Lowercase(Trim(item.key()));
    if (!RE2::Replace(&name, R"(^(s?xid)[ _-]?0*(\d{1,6})$)", R"(\1\2)") &&
        FindCheckKind(name) == nullptr)
      return InvalidArgument("{}. An Xid is written as xid94", DescribeUnknownCheck(name));
    const auto word = words.find(Lowercase(TextOf(item.value())));
    if (word == words.end())
      return InvalidArgument("{} takes fail, warn or ignore, and not {}", name,
                             Quote(TextOf(item.value())));
    if (!severities.emplace(name, word->second).second)
      return InvalidArgument("{} is given twice", name);
  }
  return severities;
}

absl::StatusOr<std::vector<std::string>> ParseFabric(const Json& json) {
  XLA_DEV_ASSIGN_OR_RETURN(const Json names, ListIn(json, "ib_fabric"));
  std::vector<std::string> fabric;
  for (const Json& name : names) {
    std::string adapters;
    std::string port;
    if (!name.is_string() ||
        !RE2::FullMatch(std::string(Trim(TextOf(name))),
                        R"(((?:[\w.*?-]|\[[\d,-]+\])+)(?:(?::|/| port )(\d+))?)", &adapters, &port))
      return InvalidArgument("ib_fabric: {} is not such as mlx5_0, mlx5_0:1 or mlx5_[0-7]",
                             Quote(TextOf(name)));
    // A range is one of numbers, as in a list of hosts.
    const auto each =
        adapters.find('[') == std::string::npos ? std::vector{adapters} : ParseHostList(adapters);
    XLA_DEV_RETURN_IF_ERROR(Annotate(each.status(), "ib_fabric"));
    for (const std::string& adapter : *each)
      fabric.push_back(adapter + (port.empty() ? "" : ":" + port));
  }
  if (json.contains("ib_fabric") && fabric.empty())
    return InvalidArgument("ib_fabric names no port");
  return fabric;
}

absl::StatusOr<DeviceLimits> ParseDeviceLimits(const Json& json, std::vector<std::string> keys) {
  for (const CheckKind& kind : kCheckKinds) {
    if (kind.bound != CheckKind::Bound::kNone) keys.emplace_back(kind.name);
  }
  keys.insert(keys.end(), {"waive", "severity", "ib_fabric"});
  XLA_DEV_RETURN_IF_ERROR(CheckKeys(json, keys));

  DeviceLimits limits;
  for (const auto& item : json.items()) {
    const CheckKind* const kind = FindCheckKind(item.key());
    if (kind == nullptr) continue;
    const absl::StatusOr<double> value =
        ParseQuantity(kind->quantity, WithoutLinkWords(*kind, TextOf(item.value())));
    XLA_DEV_RETURN_IF_ERROR(
        Annotate(value.ok() ? CheckPlausible(*kind, *value) : value.status(), item.key()));
    limits.values[kind->id] = *value;
  }
  XLA_DEV_ASSIGN_OR_RETURN(const Json waived, ListIn(json, "waive"));
  for (const Json& name : waived) {
    const CheckKind* const kind = FindCheckKind(TextOf(name));
    if (kind == nullptr) return InvalidArgument("waive: {}", DescribeUnknownCheck(TextOf(name)));
    limits.waived.insert(kind->id);
  }
  auto severities = ParseSeverities(json.value("severity", Json::object()));
  XLA_DEV_RETURN_IF_ERROR(Annotate(severities.status(), "severity"));
  limits.severities = *std::move(severities);
  XLA_DEV_ASSIGN_OR_RETURN(limits.fabric, ParseFabric(json));
  return limits;
}

absl::StatusOr<Limits> ParseLimits(const Json& json) {
  Limits limits;
  XLA_DEV_ASSIGN_OR_RETURN(limits.everywhere, ParseDeviceLimits(json, {"devices"}));
  XLA_DEV_ASSIGN_OR_RETURN(const Json sections, ListIn(json, "devices"));
  const std::vector<std::string> facts = {"name", "link", "pci_address", "uuid"};
  for (const Json& entry : sections) {
    absl::StatusOr<DeviceLimits> own = ParseDeviceLimits(entry, facts);
    XLA_DEV_RETURN_IF_ERROR(
        Annotate(own.status(), fmt::format("entry {} of devices", limits.sections.size() + 1)));
    Limits::Section& section =
        limits.sections.emplace_back(Limits::Section{.limits = *std::move(own)});
    for (const std::string& fact : facts) {
      if (entry.contains(fact)) section.facts[fact] = TextOf(entry[fact]);
    }
  }
  return limits;
}

// The domain, bus, device and function. lspci omits the domain; nvidia-smi gives it eight digits.
using PciAddress = std::array<std::optional<int64_t>, 4>;

std::optional<PciAddress> ParsePciAddress(const std::string& text) {
  static const RE2 form(
      R"((?i)\s*(?:pci[:@])?(?:([\da-f]{1,8}):)?([\da-f]{1,2}):([\da-f]{1,2})(?:\.([0-7]))?\s*)");
  std::array<std::string, 4> parts;
  if (!RE2::FullMatch(text, form, parts.data(), &parts[1], &parts[2], &parts[3]))
    return std::nullopt;
  PciAddress address;
  for (size_t i = 0; i < parts.size(); ++i) {
    if (int64_t part = 0; absl::SimpleHexAtoi(parts[i], &part)) address[i] = part;
  }
  return address;
}

}  // namespace

bool SameAddress(const std::string& typed, const std::string& found) {
  const std::optional<PciAddress> pattern = ParsePciAddress(typed);
  const std::optional<PciAddress> address = ParsePciAddress(found);
  return pattern && address && std::ranges::equal(*pattern, *address, [](auto part, auto other) {
           return !part || part == other;
         });
}

std::optional<double> DeviceLimits::Find(Check check) const {
  const auto found = values.find(check);
  return found == values.end() ? std::nullopt : std::optional(found->second);
}

CheckStatus DeviceLimits::Severity(Check check, const std::string& error, CheckStatus usual) const {
  if (severities.contains(error)) return severities.at(error);
  const auto found = severities.find(NameOf(check));
  return found != severities.end() && usual >= CheckStatus::kWarn ? found->second : usual;
}

void DeviceLimits::ApplyTo(CheckResult& result) const {
  // The result of events is made of several, and each of them has had its own severity.
  const bool is_of_events = result.kind().retention == Retention::kUntilReboot;
  if (const CheckStatus status = Severity(result.id, "", result.status);
      status != result.status && !is_of_events) {
    result.status = status;
    result.message += kSeverityNote;
    result.unsettled = result.unsettled && status == CheckStatus::kWarn;
  }
  // Several checks depend on the kernel's log, and one waiver covers not being able to read it.
  const bool waives_log = waived.contains(Check::kKernelLog) || waived.contains(Check::kXid);
  result.waived = (result.status == CheckStatus::kWarn || result.status == CheckStatus::kSkip) &&
                  (waived.contains(result.id) || (result.lacks_log && waives_log));
}

DeviceLimits Limits::For(const std::map<std::string, std::string>& facts) const {
  DeviceLimits merged = everywhere;
  for (const Section& section : sections) {
    if (!section.Covers(facts)) continue;
    for (const auto& [check, value] : section.limits.values) merged.values[check] = value;
    merged.waived.insert(section.limits.waived.begin(), section.limits.waived.end());
    for (const auto& [name, status] : section.limits.severities) merged.severities[name] = status;
    if (!section.limits.fabric.empty()) merged.fabric = section.limits.fabric;
  }
  return merged;
}

bool Limits::Section::Covers(const std::map<std::string, std::string>& device) const {
  return std::ranges::all_of(facts, [&](const auto& wanted) {
    const auto found = device.find(wanted.first);
    if (found == device.end()) return false;
    return wanted.first == "pci_address"
               ? SameAddress(wanted.second, found->second)
               : Lowercase(found->second) == Lowercase(Trim(wanted.second));
  });
}

bool Limits::Section::HasMalformedAddress() const {
  return facts.contains("pci_address") && !ParsePciAddress(facts.at("pci_address"));
}

std::string Limits::Section::Label() const {
  std::vector<std::string> parts;
  for (const auto& [fact, value] : facts) parts.push_back(fact + " " + Quote(value));
  return Join(parts, " and ");
}

absl::StatusOr<Limits> ReadLimits(const std::string& path) {
  XLA_DEV_ASSIGN_OR_RETURN(const Json json, ReadSettingsFile(path));
  absl::StatusOr<Limits> limits = ParseLimits(json);
  if (!limits.ok()) return Annotate(limits.status(), Quote(path));
  return limits;
}

absl::StatusOr<std::vector<Limits::Section>> MergeIntoLimitsFile(
    const std::string& path, std::vector<Limits::Section> sections) {
  if (!HasContentsToLose(path)) return sections;
  const absl::StatusOr<Limits> earlier = ReadLimits(path);
  if (!earlier.ok() || ReadFile(path, 64 * kMiB).value_or("") != RenderLimits(earlier->sections)) {
    return InvalidArgument(
        "{} was edited, or was not written by --write-limits, so it is not overwritten; choose "
        "another name",
        Quote(path));
  }
  for (const Limits::Section& section : earlier->sections | std::views::reverse) {
    if (std::ranges::count(sections, section.facts, &Limits::Section::facts) == 0)
      sections.insert(sections.begin(), section);
  }
  return sections;
}

std::string RenderLimits(const std::vector<Limits::Section>& sections) {
  Json entries = Json::array();
  for (const Limits::Section& section : sections) {
    Json& entry = entries.emplace_back(section.facts);
    std::map<std::string, std::string> by_name;
    for (const auto& [check, value] : section.limits.values)
      by_name[NameOf(check)] = FormatQuantity(KindOf(check).quantity, value);
    entry.update(by_name);
  }
  return DumpJson({{"devices", entries}});
}

}  // namespace xla_dev::check
