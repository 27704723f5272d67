#include "reports/bench/report.h"

#include <algorithm>
#include <cmath>

#include "reports/stats/statistics.h"
#include "xla_dev/base/text.h"

namespace xla_dev::bench {

std::optional<double> Entry::Typical(const std::string& figure) const {
  std::vector<double> values;
  for (const Row& row : rows) {
    const auto found = row.figures.find(figure);
    if (row.aggregate.empty() && found != row.figures.end()) values.push_back(found->second);
  }
  if (error || values.empty()) return std::nullopt;
  return Median(values);
}

std::optional<double> Entry::Rate(const std::string& figure) const {
  const std::optional<double> time = Summary("time_ns");
  if (!time || rows.empty() || !rows[0].figures.contains(figure)) return Typical(figure);
  return rows[0].figures.at(figure) * rows[0].figures.at("real_time") / *time;
}

bool Entry::IsVerified() const {
  const std::string reference = FactText(params, kCheckedAgainstParam);
  return !error && reference != kFirstRun && reference != kDefaultFlags &&
         FactText(params, kUnjudgedParam).empty();
}

std::string Entry::ShortName() const {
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

std::optional<Verdict> Report::verdict() const {
  const bool failed =
      std::ranges::any_of(entries, [](const Entry& one) { return one.error.has_value(); });
  if (failed) return Verdict::kFail;
  const bool settled = context.complete && std::ranges::none_of(findings, &Finding::unsettled);
  return settled ? std::nullopt : std::optional(Verdict::kInconclusive);
}

Report ReportFrom(const StoredRun& run) {
  Report report{.context = {.kind = kBenchKind,
                            .date = run.date,
                            .host_name = run.host,
                            .commit = run.commit,
                            .host = {{"cpu", DescribeHardware(run.machine)}},
                            .complete = true}};
  if (run.machine.contains(kClockFact))
    report.context.mhz_per_cpu = ToNumber(run.machine.at(kClockFact));
  for (const auto& [id, sample] : run.samples) {
    if (sample.state == Sample::State::kSkipped) {
      report.skipped.push_back({id.Label(), sample.message});
      continue;
    }
    Entry& entry = report.entries.emplace_back(Entry{.name = id.Label(), .label = sample.label});
    if (!sample.measured()) entry.error = sample.message;
    for (const Figure& figure : sample.figures) {
      entry.rows.resize(std::max(entry.rows.size(), figure.repetitions.size()),
                        {.name = entry.name, .iterations = sample.iterations});
      for (size_t i = 0; i < figure.repetitions.size(); ++i) {
        const double value = figure.repetitions[i];
        if (std::isfinite(value)) entry.rows[i].figures[figure.name] = value;
      }
    }
  }
  return report;
}

std::string DescribeEngines(const RunContext& context, bool has_runtime) {
  const std::string jaxlib = FactText(context.settings, "jaxlib");
  const std::string plugin = FactText(context.settings, "plugin");
  const std::string xla = !jaxlib.empty()   ? "JAX, with " + jaxlib
                          : !plugin.empty() ? "the " + plugin
                                            : "";
  if (!has_runtime && !jaxlib.empty()) return fmt::format("This measures {}.", xla);
  const std::string subject =
      !has_runtime  ? xla
      : xla.empty() ? "xla-dev's own runtime"
                    : fmt::format("xla-dev's own runtime and, where a heading says so, {}", xla);
  return fmt::format("This measures {}{}", subject,
                     jaxlib.empty() ? ", not JAX. For JAX, add --python python3." : ".");
}

std::string OnDevice(const Report& report, int device) {
  if (report.context.devices.size() < 2) return "";
  return fmt::format(" on {}:{}", report.context.platform, device);
}

}  // namespace xla_dev::bench
