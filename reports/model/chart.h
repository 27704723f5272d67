#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "reports/model/document.h"
#include "reports/model/quantity.h"

// Descriptions of charts, which formats/html draws. Their text is plain, never markup.
namespace xla_dev {

struct ChartAxis {
  enum class Spacing : uint8_t { kLinear, kFromZero, kLogarithmic };

  std::string title;
  Quantity quantity = Quantity::kNone;
  Spacing spacing = Spacing::kFromZero;
  std::optional<double> reference;  // A value at which a line crosses the chart.
};

// Points against two axes.
struct Plot {
  struct Point {
    double x = 0;
    double y = 0;
    std::optional<double> low;  // With `high`, the confidence interval of y.
    std::optional<double> high;
    std::string name;  // A label to write beside the point.
  };
  struct Line {
    std::string name;
    std::vector<Point> points;
    bool joined = true;
    Tone tone = Tone::kPlain;
    int report = 0;  // The number of its report in an overlay, from 1; otherwise 0.
  };

  // A line across the plot, where something happened.
  struct Mark {
    double x = 0;
    Tone tone = Tone::kPlain;
    std::string hint;
  };

  // Returns the line with this name, and adds one if there is none.
  Line& LineNamed(const std::string& name);

  ChartAxis x;
  ChartAxis y;
  std::vector<Line> lines;
  std::vector<Mark> marks;
};

// Named rows along one axis.
struct Strips {
  struct Mark {
    enum class Shape : uint8_t { kWhisker, kBar, kDot, kTick };

    Shape shape;
    double from = 0;
    double to = 0;  // Unused for a dot or a tick.
    std::string hint;
    std::string key;  // Marks with one key have one colour, which the legend names.
  };
  struct Row {
    std::string name;
    std::string value;
    std::vector<Mark> marks;
    Tone tone = Tone::kPlain;
    int report = 0;
  };

  ChartAxis x;
  std::vector<Row> rows;
};

struct Chart {
  std::string section;
  std::string title;  // An overlay draws charts with the same title together.
  std::string caption;
  std::variant<Plot, Strips> picture;
  std::string topic;
};

inline Plot::Line& Plot::LineNamed(const std::string& name) {
  for (Line& line : lines) {
    if (line.name == name) return line;
  }
  return lines.emplace_back(Line{name});
}

}  // namespace xla_dev
