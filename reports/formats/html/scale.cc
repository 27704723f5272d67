#include <algorithm>
#include <cmath>

#include "reports/formats/html/html.h"

namespace xla_dev {
namespace {

constexpr int kMostDivisions = 4;

// "1.50 ms" becomes "1.5 ms".
std::string TickLabel(Quantity quantity, double value) {
  if (value == 0) return "0";
  std::string text = FormatQuantity(quantity, value);
  const size_t end = std::min(text.find_first_not_of("-0123456789."), text.size());
  if (text.find('.') > end) return text;
  size_t kept = text.find_last_not_of('0', end - 1);
  if (text[kept] != '.') ++kept;
  return text.erase(kept, end - kept);
}

// The smallest round step of at least `least`.
double RoundStep(Quantity quantity, double least) {
  if (quantity == Quantity::kBytes) return std::exp2(std::ceil(std::log2(std::max(least, 1.0))));
  const bool whole = quantity == Quantity::kCount || quantity == Quantity::kCelsius ||
                     quantity == Quantity::kWatts || quantity == Quantity::kMegahertz;
  if (whole) least = std::max(least, 1.0);
  const double decade = std::pow(10, std::floor(std::log10(least)));
  for (const double factor : {1.0, 2.0, 5.0}) {
    if (factor * decade >= least) return factor * decade;
  }
  return 10 * decade;
}

}  // namespace

Scale::Scale(const ChartAxis& axis, std::vector<double> values) {
  const bool may_be_logarithmic = axis.spacing == ChartAxis::Spacing::kLogarithmic;
  if (axis.reference) values.push_back(*axis.reference);
  if (axis.spacing == ChartAxis::Spacing::kFromZero) values.push_back(0);
  std::erase_if(values, [&](double value) {
    return !(std::abs(value) < 1e30) || (may_be_logarithmic && value < 1e-30);
  });
  if (values.empty()) values = {1};
  low_ = std::ranges::min(values);
  high_ = std::ranges::max(values);
  logarithmic_ = may_be_logarithmic && (axis.quantity == Quantity::kBytes || high_ > 10 * low_);
  if (axis.quantity == Quantity::kDate) {
    DivideDates();
  } else if (logarithmic_) {
    DivideLogarithmically(axis.quantity);
  } else {
    DivideLinearly(axis.quantity);
  }
}

void Scale::DivideLinearly(Quantity quantity) {
  // Labels have three digits, and would be all alike over a narrower range.
  const double size = std::max(std::abs(low_), std::abs(high_));
  const double range = std::max(high_ - low_, size < 1e-30 ? 1 : 0.04 * size);
  const double step = RoundStep(quantity, range / kMostDivisions);
  double first = std::floor(low_ / step + 1e-9);
  double last = std::ceil(high_ / step - 1e-9);
  if (first == last) {
    first -= first == 0 ? 0 : 1;
    last += 1;
  }
  for (int i = 0; first + i <= last; ++i) {
    ticks_.push_back({(first + i) * step, TickLabel(quantity, (first + i) * step)});
  }
  low_ = first * step;
  high_ = last * step;
}

void Scale::DivideLogarithmically(Quantity quantity) {
  const double base = quantity == Quantity::kBytes ? 2 : 10;
  const auto exponent = [&](double value) { return std::log(value) / std::log(base); };
  int first = static_cast<int>(std::floor(exponent(low_) + 1e-9));
  int last = static_cast<int>(std::ceil(exponent(high_) - 1e-9));
  if (first == last) --first, ++last;
  const int stride = (last - first + kMostDivisions - 1) / kMostDivisions;
  for (int power = last; power >= first; power -= stride) {
    ticks_.push_back({std::pow(base, power), TickLabel(quantity, std::pow(base, power))});
  }
  low_ = std::pow(base, first);
  high_ = std::pow(base, last);
}

void Scale::DivideDates() {
  if (high_ - low_ < 2) --low_, ++high_;
  constexpr double kDay = 86'400;
  for (const double date : {low_, (low_ + high_) / 2, high_}) {
    const std::string text = FormatQuantity(Quantity::kDate, date);
    const size_t time = std::min(text.find(' '), text.size() - 1);
    ticks_.push_back({date, high_ - low_ >= kDay ? text.substr(0, time) : text.substr(time + 1)});
  }
}

double Scale::Percent(double value) const {
  const double share = logarithmic_ ? std::log(value / low_) / std::log(high_ / low_)
                                    : (value - low_) / (high_ - low_);
  return share >= 0 ? 100 * std::min(share, 1.0) : 0;
}

}  // namespace xla_dev
