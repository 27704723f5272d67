#include "reports/importers/run.h"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>

#include "xla_dev/base/text.h"

namespace xla_dev {

const Figure* Sample::Find(std::string_view name) const {
  const auto found = std::ranges::find(figures, name, &Figure::name);
  return found == figures.end() ? nullptr : &*found;
}

const char* NameOf(Sample::State state) {
  constexpr auto kNames = std::to_array({"measured", "absent", "skipped", "failed", "crashed"});
  return kNames.at(static_cast<size_t>(state));
}

std::string BenchmarkId::Label() const {
  return occurrence == 1 ? name : fmt::format("{} #{}", name, occurrence);
}

Machine SoftwareOf(Machine machine) {
  for (const char* fact : {kDeviceFact, kCpuFact, kCachesFact, kCoresFact, kNearCpusFact,
                           kClockFact, kThrottlingFact, kSharingFact, kLoadedLinkFact})
    machine.erase(fact);
  return machine;
}

std::string DescribeHardware(const Machine& machine) {
  std::vector<std::string> parts;
  const auto add = [&](const char* fact, std::string_view before, std::string_view after) {
    if (const auto found = machine.find(fact); found != machine.end())
      parts.push_back(fmt::format("{}{}{}", before, found->second, after));
  };
  if (!machine.contains(kPlatformFact) || machine.at(kPlatformFact) != "host")
    add(kDeviceFact, "", "");
  add(kCpuFact, "", "");
  // Google Benchmark does not name the CPU, but its caches tell one model from another.
  add(kCachesFact, "caches of ", " B");
  add(kCoresFact, "", " cores");
  return Join(parts, ", ");
}

Work Work::Of(const BenchmarkId& id, const Sample& sample, std::string_view compared) {
  const auto first_of = [&](std::string_view name) -> std::optional<double> {
    const Figure* const figure = sample.Find(name);
    if (figure == nullptr || figure->repetitions.empty() || std::isnan(figure->repetitions.front()))
      return std::nullopt;
    return figure->repetitions.front();
  };
  Work work{first_of(kCompilerFigure), first_of(kInputsFigure), first_of(kVersionFigure)};
  if (compared == kWorkFigure) return work;
  work.size = first_of(kWorkFigure);
  // Reports from before `bench` recorded the size are known by their cases' names alone.
  work.has_unknown_size = !work.size && id.name.starts_with("streams/mode:") &&
                          id.name.find("/compute") != std::string::npos;
  return work;
}

std::optional<std::string> Work::WhyDifferent(const Work& other) const {
  const auto differ = [&](std::optional<double> Work::* part) {
    return this->*part && other.*part && this->*part != other.*part;
  };
  if (compiler != other.compiler) {
    return "the runs had different compilers; measure both with one --python, one --plugin, or "
           "--platform";
  }
  if (differ(&Work::inputs))
    return "the runs had different inputs; measure both with the same --input";
  if (differ(&Work::version))
    return "the runs had different versions of the benchmark, or different units; measure both "
           "alike";
  if (differ(&Work::size) || has_unknown_size || other.has_unknown_size) {
    return "the runs did different work, since each calibrates its own kernel; fix the work with "
           "--set multiply_adds=N, or leave the case out with --filter";
  }
  return std::nullopt;
}

}  // namespace xla_dev
