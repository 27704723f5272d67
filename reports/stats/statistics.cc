#include "reports/stats/statistics.h"

#include <algorithm>
#include <boost/math/statistics/univariate_statistics.hpp>
#include <cmath>
#include <utility>

#include <fmt/format.h>

#include "reports/stats/shift.h"
#include "xla_dev/base/units.h"

namespace xla_dev {
namespace {

constexpr size_t kMostDifferences = 256;

// The estimate takes quadratic time, so long series are first cut into runs of neighbours.
std::vector<double> Shorten(const std::vector<double>& values) {
  if (values.size() <= kMostDifferences) return values;
  std::vector<double> medians(kMostDifferences);
  const auto start = [&](size_t run) {
    return values.begin() + static_cast<ptrdiff_t>(run * values.size() / kMostDifferences);
  };
  for (size_t run = 0; run < medians.size(); ++run) {
    medians[run] = Median({start(run), start(run + 1)});
  }
  return medians;
}

}  // namespace

double Mean(std::span<const double> values) {
  return values.empty() ? 0 : boost::math::statistics::mean(values.begin(), values.end());
}

double Median(std::vector<double> values) {
  return values.empty() ? 0 : boost::math::statistics::median(values);
}

double StandardDeviation(std::span<const double> values) {
  if (values.size() < 2) return 0;
  return std::sqrt(boost::math::statistics::sample_variance(values.begin(), values.end()));
}

double RobustDeviation(std::vector<double> values) {
  constexpr double kDeviationsPerMad = 1.4826;
  // Not Boost's median_absolute_deviation, which in 1.74 forgets to subtract the median.
  const double median = Median(values);
  for (double& value : values) value = std::abs(value - median);
  return kDeviationsPerMad * Median(std::move(values));
}

double RelativeSpread(const std::vector<double>& values) {
  const double median = Median(values);
  return median == 0 ? 0 : RobustDeviation(values) / median;
}

std::optional<Ratio> PairedRatio(std::span<const double> numerators,
                                 std::span<const double> denominators) {
  std::vector<double> logs;
  for (size_t i = 0; i < std::min(numerators.size(), denominators.size()); ++i) {
    if (numerators[i] > 0 && denominators[i] > 0) {
      logs.push_back(std::log(numerators[i] / denominators[i]));
    }
  }
  const int64_t pairs = std::ssize(logs);
  if (pairs < kFewestPairs) return std::nullopt;

  const Shift shift = PairedShift(Shorten(logs), 0.025);
  return Ratio{std::exp(shift.estimate), std::exp(shift.low), std::exp(shift.high), pairs};
}

std::string FormatTimes(const Ratio& ratio) {
  return fmt::format("{}× ({}–{})", FormatNumber(ratio.estimate), FormatNumber(ratio.low),
                     FormatNumber(ratio.high));
}

std::string FormatShare(const Ratio& ratio) {
  std::string low = FormatPercent(ratio.low);
  low.pop_back();
  return fmt::format("{} ({}–{})", FormatPercent(ratio.estimate), low, FormatPercent(ratio.high));
}

std::optional<TransferFit> FitTransfer(std::span<const double> bytes,
                                       std::span<const double> nanos) {
  if (bytes.size() < 3) return std::nullopt;
  const auto smallest = std::ranges::min_element(bytes) - bytes.begin();
  double products = 0;
  double squares = 0;
  for (size_t i = 0; i < bytes.size(); ++i) {
    const double more_bytes = bytes[i] - bytes[smallest];
    products += more_bytes * (nanos[i] - nanos[smallest]);
    squares += more_bytes * more_bytes;
  }
  const double slope = products / squares;
  TransferFit fit{nanos[smallest] - slope * bytes[smallest], 1e9 / slope, 0};
  if (!(slope > 0 && fit.latency_ns > 0)) return std::nullopt;
  for (size_t i = 0; i < bytes.size(); ++i) {
    fit.worst_miss =
        std::max(fit.worst_miss, std::abs((fit.latency_ns + slope * bytes[i]) / nanos[i] - 1));
  }
  return fit;
}

}  // namespace xla_dev
