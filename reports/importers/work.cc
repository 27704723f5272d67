#include "reports/importers/work.h"

#include <cmath>

namespace xla_dev {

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
