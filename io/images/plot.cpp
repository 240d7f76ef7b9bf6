#include "io/images/plot.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace conestream {
namespace {

constexpr double kWidth = 520, kHeight = 300, kLeft = 72, kRight = 504, kTop = 30, kBottom = 254;
constexpr std::string_view kColours[] = {"#0072b2", "#d55e00", "#009e73"};  // Distinct to colour-blind eyes.

/// Maps values onto pixels, from one round number to another.
class Axis {
 public:
  Axis(const std::vector<double>& values, double from, double to) : from_(from), to_(to) {
    const auto [least, most] = std::ranges::minmax(values);
    const double span = std::max(most - least, 1e-3 * std::abs(most) + 1e-6);
    const double decade = std::pow(10, std::floor(std::log10(span / 6))), needed = span / 6 / decade;
    step_ = decade * (needed <= 1 ? 1 : needed <= 2 ? 2 : needed <= 5 ? 5 : 10);
    first_ = std::floor(least / step_);
    steps_ = std::max(static_cast<int>(std::ceil(most / step_) - first_), 1);
  }

  double operator()(double value) const { return std::lerp(from_, to_, (value / step_ - first_) / steps_); }

  std::vector<double> ticks() const {
    std::vector<double> values(steps_ + 1);
    for (int step = 0; step <= steps_; ++step) values[step] = (first_ + step) * step_;
    return values;
  }

 private:
  double from_, to_, step_, first_;
  int steps_;
};

std::string label(double x, double y, std::string_view anchor, std::string_view text, std::string_view more = "") {
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}" {}>{}</text>)", x, y, anchor, more, escaped(text));
}

std::string grid(const Plot& plot, const Axis& x, const Axis& y) {
  std::string lines, labels;
  for (const double tick : x.ticks()) {
    lines += fmt::format("M{:.1f} {}V{}", x(tick), kTop, kBottom);
    labels += label(x(tick), kBottom + 16, "middle", fmt::format("{:.6g}", tick));
  }
  for (const double tick : y.ticks()) {
    lines += fmt::format("M{} {:.1f}H{}", kLeft, y(tick), kRight);
    labels += label(kLeft - 6, y(tick) + 4, "end", fmt::format("{:.6g}", tick));
  }
  return fmt::format(R"(<path d="{}" stroke="#ddd"/>)", lines) + labels +
         label((kLeft + kRight) / 2, kHeight - 8, "middle", plot.x_label) +
         label(-(kTop + kBottom) / 2, 14, "middle", plot.y_label, R"-(transform="rotate(-90)")-");
}

}  // namespace

std::string to_svg(Plot plot) {
  if (plot.x.empty()) {
    plot.x.resize(plot.curves.front().y.size());
    std::iota(plot.x.begin(), plot.x.end(), 0.0);
  }
  std::vector<double> heights;
  for (const Curve& curve : plot.curves) heights.insert(heights.end(), curve.y.begin(), curve.y.end());
  const Axis x(plot.x, kLeft, kRight), y(heights, kBottom, kTop);
  std::string body = grid(plot, x, y);
  for (std::size_t index = 0; index < plot.curves.size(); ++index) {
    const Curve& curve = plot.curves[index];
    const std::string_view colour = kColours[index % std::size(kColours)];
    std::string points;
    for (std::size_t point = 0; point < curve.y.size(); ++point)
      points += fmt::format("{:.1f},{:.1f} ", x(plot.x[point]), y(curve.y[point]));
    body += fmt::format(R"(<polyline points="{}" fill="none" stroke="{}" stroke-width="1.5"/>)", points, colour);
    body += label(kLeft + 145.0 * index, kTop - 10, "start", curve.name,
                  fmt::format(R"(fill="{}" font-weight="bold")", colour));
  }
  return fmt::format(R"(<svg viewBox="0 0 {} {}" font-size="12" role="img">{}</svg>)", kWidth, kHeight, body);
}

std::string escaped(std::string_view text) {
  std::string result;
  for (const char letter : text) {
    const bool is_markup = std::string_view("&<>\"'").find(letter) != std::string_view::npos;
    result += is_markup ? fmt::format("&#{};", static_cast<int>(letter)) : std::string(1, letter);
  }
  return result;
}

}  // namespace conestream
