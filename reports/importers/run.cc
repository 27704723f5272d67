#include "reports/importers/run.h"

#include <algorithm>

#include <fmt/format.h>

namespace xla_dev {

const Figure* Sample::Find(std::string_view name) const {
  const auto found = std::ranges::find(figures, name, &Figure::name);
  return found == figures.end() ? nullptr : &*found;
}

std::string BenchmarkId::Label() const {
  return occurrence == 1 ? name : fmt::format("{} #{}", name, occurrence);
}

}  // namespace xla_dev
