#include "reports/bench/bench_record.h"

#include <algorithm>

#include "reports/stats/statistics.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev {

std::optional<double> BenchRecord::Entry::Typical(const std::string& figure) const {
  std::vector<double> values;
  for (const Row& row : rows) {
    const auto found = row.figures.find(figure);
    if (row.aggregate.empty() && found != row.figures.end()) values.push_back(found->second);
  }
  if (error || values.empty()) return std::nullopt;
  return Median(values);
}

std::optional<double> BenchRecord::Entry::Summary(const std::string& figure) const {
  const auto found = summary.find(figure);
  return found == summary.end() ? std::nullopt : std::optional(found->second);
}

std::string BenchRecord::Entry::ShortName() const {
  if (scenario.empty() || !name.starts_with(scenario + "/")) return name;
  std::vector<std::string> parts = Split(name.substr(scenario.size() + 1), '/');
  for (std::string& part : parts) {
    const std::string axis = part.substr(0, part.find(':'));
    const std::optional<double> size = FactNumber(params, axis);
    if (size && (axis == "bytes" || axis == "upload" || axis == "download")) {
      part = axis + ":" + FormatQuantity(Quantity::kBytes, *size);
    }
  }
  return Join(parts, " / ");
}

std::optional<Verdict> BenchRecord::verdict() const {
  const bool failed =
      std::ranges::any_of(entries, [](const Entry& one) { return one.error.has_value(); });
  if (failed) return Verdict::kFail;
  return context.complete ? std::nullopt : std::optional(Verdict::kInconclusive);
}

}  // namespace xla_dev
