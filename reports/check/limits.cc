#include "reports/check/limits.h"

#include <algorithm>

#include "base/text.h"
#include "reports/check/check_kind.h"
#include "reports/json.h"

namespace xla_dev {
namespace {

// A slip of the unit gives a limit that lets everything pass.
absl::Status CheckPlausible(const CheckKind& kind, double value) {
  const bool is_floor = kind.bound == CheckKind::Bound::kFloor;
  const bool plausible = kind.measure == Measure::kByteRate ? value >= 1e8 && value <= 1e14
                         : kind.measure == Measure::kTime   ? value > 0 && value <= 1e7
                         : kind.measure == Measure::kShare  ? value > 0 && value < 1
                         : kind.name == "link_generation"
                             ? value >= 1 && value <= 7
                             : !is_floor || value > 0 || kind.name == "nvlink";
  if (plausible) return absl::OkStatus();
  return InvalidArgument("{} is not a plausible {}", FormatMeasure(kind.measure, value),
                         is_floor ? "floor" : "ceiling");
}

absl::StatusOr<DeviceLimits> ParseDeviceLimits(const Json& json, std::vector<std::string> keys) {
  std::vector<std::string> names;
  for (const CheckKind& kind : CheckKinds()) {
    names.emplace_back(kind.name);
    if (kind.bound != CheckKind::Bound::kNone) keys.emplace_back(kind.name);
  }
  keys.emplace_back("waive");
  RETURN_IF_ERROR(CheckKeys(json, keys));

  DeviceLimits limits;
  for (const auto& item : json.items()) {
    const CheckKind* const kind = FindCheckKind(item.key());
    if (kind == nullptr) continue;
    const absl::StatusOr<double> value = ParseMeasure(kind->measure, TextOf(item.value()));
    RETURN_IF_ERROR(
        Annotate(value.ok() ? CheckPlausible(*kind, *value) : value.status(), item.key()));
    limits.values[item.key()] = *value;
  }
  ASSIGN_OR_RETURN(const Json waived, ListIn(json, "waive"));
  for (const Json& name : waived) {
    if (FindCheckKind(TextOf(name)) == nullptr)
      return InvalidArgument("waive: {}", DescribeUnknown("check", TextOf(name), names));
    limits.waived.insert(TextOf(name));
  }
  return limits;
}

absl::StatusOr<Limits> ParseLimits(const Json& json) {
  Limits limits;
  ASSIGN_OR_RETURN(limits.everywhere, ParseDeviceLimits(json, {"devices"}));
  ASSIGN_OR_RETURN(const Json sections, ListIn(json, "devices"));
  const std::vector<std::string> facts = {"name", "link", "pci_address", "uuid"};
  for (const Json& entry : sections) {
    absl::StatusOr<DeviceLimits> own = ParseDeviceLimits(entry, facts);
    RETURN_IF_ERROR(
        Annotate(own.status(), fmt::format("entry {} of devices", limits.sections.size() + 1)));
    Limits::Section& section =
        limits.sections.emplace_back(Limits::Section{.limits = *std::move(own)});
    for (const std::string& fact : facts) {
      if (entry.contains(fact)) section.facts[fact] = TextOf(entry[fact]);
    }
  }
  return limits;
}

bool Covers(const Limits::Section& section, const std::map<std::string, std::string>& facts) {
  return std::ranges::all_of(section.facts, [&](const auto& wanted) {
    const auto found = facts.find(wanted.first);
    return found != facts.end() && Lowercase(found->second) == Lowercase(wanted.second);
  });
}

}  // namespace

std::optional<double> DeviceLimits::Find(const std::string& check) const {
  const auto found = values.find(check);
  return found == values.end() ? std::nullopt : std::optional(found->second);
}

DeviceLimits Limits::For(const std::map<std::string, std::string>& facts) const {
  DeviceLimits merged = everywhere;
  for (const Section& section : sections) {
    if (!Covers(section, facts)) continue;
    for (const auto& [check, value] : section.limits.values) merged.values[check] = value;
    merged.waived.insert(section.limits.waived.begin(), section.limits.waived.end());
  }
  return merged;
}

bool Limits::HasSectionFor(const std::map<std::string, std::string>& facts) const {
  return std::ranges::any_of(sections,
                             [&](const Section& section) { return Covers(section, facts); });
}

absl::StatusOr<Limits> ReadLimits(const std::string& path) {
  ASSIGN_OR_RETURN(const Json json, ReadSettingsFile(path));
  absl::StatusOr<Limits> limits = ParseLimits(json);
  if (!limits.ok()) return Annotate(limits.status(), Quote(path));
  return limits;
}

std::string RenderLimits(const std::vector<Limits::Section>& sections) {
  Json entries = Json::array();
  for (const Limits::Section& section : sections) {
    Json& entry = entries.emplace_back(section.facts);
    for (const auto& [check, value] : section.limits.values)
      entry[check] = FormatMeasure(FindCheckKind(check)->measure, value);
  }
  return DumpJson({{"devices", entries}});
}

}  // namespace xla_dev
