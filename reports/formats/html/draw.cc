#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "reports/formats/html/html.h"

namespace xla_dev {
namespace {

constexpr size_t kMostStrips = 200;
constexpr size_t kColours = 8;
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

// Places values along an axis, and labels round ones, few enough to fit a phone's screen.
class Scale {
 public:
  struct Tick {
    double value;
    std::string label;
  };

  // The scale spans the axis's reference and all of `values` that can be drawn.
  Scale(const ChartAxis& axis, std::vector<double> values);

  // The position of a value, from 0 to 100. A value off the scale gets the nearer end.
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

// Gives each name the next colour.
class Palette {
 public:
  std::string ClassFor(const std::string& name) {
    const size_t index = std::ranges::find(names_, name) - names_.begin();
    if (index == names_.size()) names_.push_back(name);
    return fmt::format("c{}", index % kColours);
  }

  const std::vector<std::string>& names() const { return names_; }

 private:
  std::vector<std::string> names_;
};

std::string AxisTitle(const ChartAxis& axis, const Scale& scale) {
  return EscapeMarkup(axis.title) + (scale.logarithmic() ? " (logarithmic)" : "");
}

std::string Upright(const char* kind, double x) {
  return fmt::format(R"(<line class="{0}" x1="{1:.2f}%" x2="{1:.2f}%" y1="0" y2="100%"/>)", kind,
                     x);
}

std::string Level(const char* kind, double y) {
  return fmt::format(R"(<line class="{0}" x1="0" x2="100%" y1="{1:.2f}%" y2="{1:.2f}%"/>)", kind,
                     y);
}

std::string UprightRules(const ChartAxis& axis, const Scale& scale) {
  std::string svg;
  for (const Scale::Tick& tick : scale.ticks()) svg += Upright("rule", scale.Percent(tick.value));
  return axis.reference ? svg + Upright("reference", scale.Percent(*axis.reference)) : svg;
}

std::string LabelsBelow(const Scale& scale, const char* y) {
  std::string svg;
  for (const Scale::Tick& tick : scale.ticks()) {
    svg += fmt::format(R"(<text class="below" x="{:.2f}%" y="{}" dy="16">{}</text>)",
                       scale.Percent(tick.value), y, tick.label);
  }
  return svg;
}

class PlotDrawing {
 public:
  explicit PlotDrawing(const Plot& plot)
      : plot_(plot), x_(plot.x, Values(plot, /*of_x=*/true)), y_(plot.y, Values(plot, false)) {}

  std::string Html() {
    std::string svg = UprightRules(plot_.x, x_) + LabelsBelow(x_, "100%");
    for (const Scale::Tick& tick : y_.ticks()) {
      svg += Level("rule", Y(tick.value));
      svg += fmt::format(R"(<text class="beside" x="-8" y="{:.2f}%" dy="4">{}</text>)",
                         Y(tick.value), tick.label);
    }
    if (plot_.y.reference) svg += Level("reference", Y(*plot_.y.reference));
    for (const Plot::Mark& mark : plot_.marks) {
      svg += fmt::format(R"(<g class="{}"><title>{}</title>{}</g>)", ClassOf(mark.tone),
                         EscapeMarkup(mark.hint), Upright("step", X(mark.x)));
    }
    for (const Plot::Line& line : plot_.lines) svg += DrawLine(line);
    return fmt::format(
        R"(<div class="axis">{}</div><svg class="plot">{}</svg><div class="axis x">{}</div>)"
        R"(<ul class="legend">{}</ul><details><summary>Values</summary><div class="scroll"><table>{}</table></div></details>)",
        AxisTitle(plot_.y, y_), svg, AxisTitle(plot_.x, x_), legend_, values_);
  }

 private:
  static std::vector<double> Values(const Plot& plot, bool of_x) {
    std::vector<double> values;
    for (const Plot::Line& line : plot.lines) {
      for (const Plot::Point& point : line.points) {
        values.push_back(of_x ? point.x : point.y);
        if (!of_x && point.low && point.high)
          values.insert(values.end(), {*point.low, *point.high});
      }
    }
    return values;
  }

  double X(double value) const { return x_.Percent(value); }
  double Y(double value) const { return 100 - y_.Percent(value); }

  // Colour tells lines apart by their names, and dashes by their reports.
  std::string ClassesOf(const Plot::Line& line) {
    const bool one_name =
        std::ranges::count(plot_.lines, line.name, &Plot::Line::name) == std::ssize(plot_.lines);
    const std::string colour = line.tone != Tone::kPlain     ? ClassOf(line.tone)
                               : one_name && line.report > 0 ? fmt::format("c{}", line.report - 1)
                                                             : palette_.ClassFor(line.name);
    return fmt::format("{} r{}", colour, line.report);
  }

  std::string DrawLine(const Plot::Line& line) {
    const std::string name =
        EscapeMarkup(line.report > 0 ? ReportLetter(line.report) + " " + line.name : line.name);
    const std::string classes = ClassesOf(line);
    if (!name.empty()) {
      legend_ += fmt::format(
          R"(<li><svg class="{}">{}<circle cx="15" cy="6" r="3.5"/></svg>{}</li>)", classes,
          line.joined ? R"(<line class="path" x2="30" y1="6" y2="6"/>)" : "", name);
    }
    std::vector<Plot::Point> points = line.points;
    if (line.joined) std::ranges::stable_sort(points, {}, &Plot::Point::x);
    std::string svg = fmt::format(R"(<g class="{}">)", classes);
    for (size_t i = 1; line.joined && i < points.size(); ++i) {
      svg +=
          fmt::format(R"(<line class="path" x1="{:.2f}%" y1="{:.2f}%" x2="{:.2f}%" y2="{:.2f}%"/>)",
                      X(points[i - 1].x), Y(points[i - 1].y), X(points[i].x), Y(points[i].y));
    }
    for (const Plot::Point& point : points) {
      svg += DrawPoint(name, point, points.size() > 30 && line.joined ? 2 : 3.5);
    }
    return svg + "</g>";
  }

  std::string DrawPoint(const std::string& line, const Plot::Point& point, double radius) {
    const auto format = [&](double value) { return FormatQuantity(plot_.y.quantity, value); };
    const double x = X(point.x);
    const double y = Y(point.y);
    std::string value = format(point.y);
    std::string svg;
    if (point.low && point.high) {
      value += fmt::format(" ({} to {})", format(*point.low), format(*point.high));
      svg += fmt::format(
          R"(<line class="whisker" x1="{0:.2f}%" x2="{0:.2f}%" y1="{1:.2f}%" y2="{2:.2f}%"/>)", x,
          Y(*point.low), Y(*point.high));
    }
    const std::string name = point.name.empty() ? line : EscapeMarkup(point.name);
    const std::string place = FormatQuantity(plot_.x.quantity, point.x);
    values_ += fmt::format(R"(<tr><td>{}<td class="n">{}<td class="n">{})", name, place, value);
    const char* const side = x < 50 ? R"(dx="7")" : R"(dx="-7" text-anchor="end")";
    svg += fmt::format(
        R"(<g class="point" tabindex="-1"><title>{0}{1}{2} at {3}</title><circle cx="{4:.2f}%" cy="{5:.2f}%" r="{6}"/>)"
        R"(<text x="{4:.2f}%" y="{5:.2f}%" dy="-8" {7}>{2}</text></g>)",
        name, name.empty() ? "" : ": ", value, place, x, y, radius, side);
    if (point.name.empty()) return svg;
    const std::optional<double> row = FreeRowNear(y);
    if (!row) return svg;
    return svg +
           fmt::format(R"(<text class="name" x="{:.2f}%" y="{:.2f}%" dy="4" {}>{}: {}</text>)", x,
                       *row, side, name, value);
  }

  // Names that would cover each other move towards the middle, until there is no room.
  std::optional<double> FreeRowNear(double y) {
    constexpr double kHeight = 7;
    for (int steps = 0; steps < 8; ++steps) {
      const double row = y + steps * (y < 50 ? kHeight : -kHeight);
      const auto covers = [&](double taken) { return std::abs(taken - row) < kHeight - 0.01; };
      if (std::ranges::none_of(named_rows_, covers)) return named_rows_.emplace_back(row);
    }
    return std::nullopt;
  }

  const Plot& plot_;
  const Scale x_;
  const Scale y_;
  Palette palette_;
  std::vector<double> named_rows_;
  std::string legend_;
  std::string values_;
};

std::string DrawMark(const Strips::Mark& mark, const Scale& scale, const std::string& colour) {
  using enum Strips::Mark::Shape;
  const double from = scale.Percent(mark.from);
  const double to = scale.Percent(mark.to);
  const std::string shape =
      mark.shape == kDot ? fmt::format(R"(<circle cx="{:.2f}%" cy="50%" r="4"/>)", from)
      : mark.shape == kTick
          ? fmt::format(R"(<line class="tick" x1="{0:.2f}%" x2="{0:.2f}%" y1="4" y2="20"/>)", from)
      : mark.shape == kBar
          ? fmt::format(R"(<rect x="{:.2f}%" width="{:.2f}%" y="6" height="12"/>)", from,
                        std::max(to - from, 0.2))
          : fmt::format(R"(<line class="whisker" x1="{:.2f}%" x2="{:.2f}%" y1="50%" y2="50%"/>)",
                        from, to);
  return fmt::format(R"(<g class="{}"><title>{}</title>{}</g>)", colour, EscapeMarkup(mark.hint),
                     shape);
}

std::string DrawPicture(const Plot& plot) { return PlotDrawing(plot).Html(); }

std::string DrawPicture(const Strips& strips) {
  using enum Strips::Mark::Shape;
  const auto rows = std::span(strips.rows).first(std::min(strips.rows.size(), kMostStrips));
  std::vector<double> values;
  for (const Strips::Row& row : rows) {
    for (const Strips::Mark& mark : row.marks) {
      values.push_back(mark.from);
      if (mark.shape == kBar || mark.shape == kWhisker) values.push_back(mark.to);
    }
  }
  const Scale scale(strips.x, values);
  const std::string rules = UprightRules(strips.x, scale);
  Palette palette;
  std::string html = R"(<div class="strips">)";
  for (const Strips::Row& row : rows) {
    const std::string colour = row.tone != Tone::kPlain
                                   ? ClassOf(row.tone)
                                   : fmt::format("c{}", std::max(row.report - 1, 0));
    html += fmt::format(R"(<span class="label">{}{}</span><span class="value">{}</span><svg>{})",
                        row.report > 0 ? "<b>" + ReportLetter(row.report) + "</b> " : "",
                        EscapeMarkup(row.name), EscapeMarkup(row.value), rules);
    for (const Strips::Mark& mark : row.marks) {
      html +=
          DrawMark(mark, scale, mark.key.empty() ? colour : "solid " + palette.ClassFor(mark.key));
    }
    html += "</svg>\n";
  }
  html += fmt::format(
      R"(<svg class="foot">{}</svg><div class="axis x foot">{}</div></div><ul class="legend">)",
      LabelsBelow(scale, "0"), AxisTitle(strips.x, scale));
  for (const std::string& key : palette.names()) {
    html += fmt::format(
        R"(<li><svg class="solid {}"><rect x="8" width="22" height="12"/></svg>{}</li>)",
        palette.ClassFor(key), EscapeMarkup(key));
  }
  return html + "</ul>" + LeftOutHtml(strips.rows.size() - rows.size());
}

}  // namespace

std::string DrawChart(const Chart& chart) {
  return fmt::format(
      "<figure class=\"{}\"><h3>{}</h3>{}{}</figure>\n",
      std::holds_alternative<Strips>(chart.picture) ? "wide" : "half", EscapeMarkup(chart.title),
      std::visit([](const auto& one) { return DrawPicture(one); }, chart.picture),
      chart.caption.empty() ? "" : "<figcaption>" + EscapeMarkup(chart.caption) + "</figcaption>");
}

}  // namespace xla_dev
