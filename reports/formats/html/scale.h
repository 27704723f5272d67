#pragma once

#include <string>
#include <vector>

#include "reports/model/chart.h"

namespace xla_dev {

// Places values along an axis, and chooses round ones to label: few enough for a telephone.
class Scale {
 public:
  struct Tick {
    double value;
    std::string label;
  };

  // It holds all of `values` that it can show, and the axis's reference.
  Scale(const ChartAxis& axis, std::vector<double> values);

  // From 0 to 100. What lies outside comes to the nearer end.
  double Percent(double value) const;

  const std::vector<Tick>& ticks() const { return ticks_; }
  bool logarithmic() const { return logarithmic_; }

 private:
  void DivideLinearly(Quantity quantity);
  void DivideLogarithmically(Quantity quantity);
  void DivideDates();

  double low_ = 0;
  double high_ = 1;
  bool logarithmic_ = false;
  std::vector<Tick> ticks_;
};

}  // namespace xla_dev
