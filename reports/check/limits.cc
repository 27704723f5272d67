#include "reports/check/limits.h"

#include <algorithm>
#include <array>
#include <ranges>

#include <absl/strings/numbers.h>
#include <re2/re2.h>

#include "reports/check/check_kind.h"
#include "reports/formats/json.h"
#include "reports/input/settings_file.h"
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
                             ? value >= (kind.name == "network" ? 1e5 : 1e8) && value <= 1e14
                         : kind.quantity == Quantity::kTime  ? value > 0 && value <= 1e7
                         : kind.quantity == Quantity::kShare ? value > 0 && value < 1
                         : kind.name == "link_generation"
                             ? value >= 1 && value <= 7
                             : !is_floor || value > 0 || kind.name == "nvlink";
  if (plausible) return absl::OkStatus();
  return InvalidArgument("{} is not a plausible {}", FormatQuantity(kind.quantity, value),
                         is_floor ? "floor" : "ceiling");
}

// "x16", "16x" and "Gen4" are how other tools print them.
std::string WithoutLinkWords(const CheckKind& kind, std::string text) {
  if (kind.name == "link_width") RE2::Replace(&text, R"(^\s*[xX×]|[xX×]\s*$)", "");
  if (kind.name == "link_generation") RE2::Replace(&text, R"((?i)^\s*(pcie\s*)?(gen\s*)?)", "");
  return text;
}

absl::StatusOr<DeviceLimits> ParseDeviceLimits(const Json& json, std::vector<std::string> keys) {
  std::vector<std::string> names;
  for (const CheckKind& kind : CheckKinds()) {
    names.emplace_back(kind.name);
    if (kind.bound != CheckKind::Bound::kNone) keys.emplace_back(kind.name);
  }
  keys.emplace_back("waive");
  XLA_DEV_RETURN_IF_ERROR(CheckKeys(json, keys));

  DeviceLimits limits;
  for (const auto& item : json.items()) {
    const CheckKind* const kind = FindCheckKind(item.key());
    if (kind == nullptr) continue;
    const absl::StatusOr<double> value =
        ParseQuantity(kind->quantity, WithoutLinkWords(*kind, TextOf(item.value())));
    XLA_DEV_RETURN_IF_ERROR(
        Annotate(value.ok() ? CheckPlausible(*kind, *value) : value.status(), item.key()));
    limits.values[item.key()] = *value;
  }
  XLA_DEV_ASSIGN_OR_RETURN(const Json waived, ListIn(json, "waive"));
  for (const Json& name : waived) {
    if (FindCheckKind(TextOf(name)) == nullptr)
      return InvalidArgument("waive: {}", DescribeUnknown("check", TextOf(name), names));
    limits.waived.insert(TextOf(name));
  }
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

// The domain, bus, device and function. lspci leaves out the domain, and nvidia-smi gives it eight
// digits.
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

bool SameAddress(const std::string& wanted, const std::string& found) {
  const std::optional<PciAddress> pattern = ParsePciAddress(wanted);
  const std::optional<PciAddress> address = ParsePciAddress(found);
  return pattern && address && std::ranges::equal(*pattern, *address, [](auto part, auto other) {
           return !part || part == other;
         });
}

}  // namespace

std::optional<double> DeviceLimits::Find(const std::string& check) const {
  const auto found = values.find(check);
  return found == values.end() ? std::nullopt : std::optional(found->second);
}

bool DeviceLimits::Waives(const CheckResult& result) const {
  if (result.status != CheckStatus::kWarn && result.status != CheckStatus::kSkip) return false;
  // Three checks depend on the kernel's log, and one waiver covers not being able to read it.
  const bool needs_log =
      result.status == CheckStatus::kSkip && result.message.starts_with(kUnreadableLog);
  return waived.contains(result.name) ||
         (needs_log && (waived.contains("kernel_log") || waived.contains("xid")));
}

DeviceLimits Limits::For(const std::map<std::string, std::string>& facts) const {
  DeviceLimits merged = everywhere;
  for (const Section& section : sections) {
    if (!section.Covers(facts)) continue;
    for (const auto& [check, value] : section.limits.values) merged.values[check] = value;
    merged.waived.insert(section.limits.waived.begin(), section.limits.waived.end());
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
        "{} is not as --write-limits left it, so writing it would destroy somebody's work; choose "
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
    for (const auto& [check, value] : section.limits.values)
      entry[check] = FormatQuantity(FindCheckKind(check)->quantity, value);
  }
  return DumpJson({{"devices", entries}});
}

}  // namespace xla_dev::check
