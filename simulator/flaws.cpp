#include "simulator/flaws.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "core/image.hpp"
#include "simulator/noise.hpp"

namespace conestream {

std::vector<Defect> typical_defects(int columns, int rows, std::uint64_t seed) {
  constexpr int kKinds = 5, kClusterSide = 3;
  const Noise noise(seed);
  std::uint64_t draws = 0;
  const auto below = [&](int end) { return static_cast<int>(noise.uniform(draws++) * end); };

  std::vector<Defect> defects;
  const auto add_block = [&](Rectangle block, Defect::Kind kind) {
    for (int row = block.row; row < std::min(rows, block.row + block.height); ++row) {
      for (int column = block.column; column < std::min(columns, block.column + block.width); ++column) {
        defects.push_back({column, row, kind});
      }
    }
  };
  for (int index = 0; index < columns * rows / 2000; ++index) {
    add_block({below(columns), below(rows), 1, 1}, static_cast<Defect::Kind>(index % kKinds));
  }
  for (const Defect::Kind kind : {Defect::Kind::dead, Defect::Kind::weak}) {
    add_block({below(columns), below(rows), kClusterSide, kClusterSide}, kind);
  }
  add_block({columns / 8 + below(columns / 4), 0, 1, rows}, Defect::Kind::dead);
  add_block({columns / 2, rows / 8 + below(rows / 4), columns, 1}, Defect::Kind::dead);
  return defects;
}

Image<float> Collimator::transmission(const Detector& detector) const {
  if (std::max({left, right, top, bottom, iris}) <= 0) return {};
  const double aspect = detector.pixel_mm[1] / detector.pixel_mm[0], width = detector.columns,
               height = aspect * detector.rows;
  const double cosine = std::cos(radians(turn_deg)), sine = std::sin(radians(turn_deg));
  Image<float> image(detector.columns, detector.rows);
  for (int row = 0; row < image.rows; ++row) {
    for (int column = 0; column < image.columns; ++column) {
      const double x = column + 0.5 - width / 2, y = (row + 0.5) * aspect - height / 2;
      const double across = x * cosine + y * sine, down = y * cosine - x * sine;
      double depth = iris > 0 ? iris * width / 2 - std::hypot(x, y) : width;
      if (left > 0) depth = std::min(depth, (0.5 - left) * width + across);
      if (right > 0) depth = std::min(depth, (0.5 - right) * width - across);
      if (top > 0) depth = std::min(depth, (0.5 - top) * height + down);
      if (bottom > 0) depth = std::min(depth, (0.5 - bottom) * height - down);
      const double open = std::clamp(0.5 + depth / std::max(penumbra * width, 1.0), 0.0, 1.0);
      image.at(column, row) = static_cast<float>(std::lerp(leak, 1.0, open));
    }
  }
  return image;
}

OpenField Collimator::opening(const Detector& detector) const {
  constexpr int kIrisEdges = 24;
  const double aspect = detector.pixel_mm[1] / detector.pixel_mm[0], width = detector.columns,
               height = aspect * detector.rows;
  OpenField field;
  // Shades all that lies over `distance` from the panel's middle in one direction.
  const auto shade = [&](double angle_deg, double distance) {
    const double x = std::cos(radians(angle_deg)), y = aspect * std::sin(radians(angle_deg));
    const double at_first_pixel = distance + x * (detector.columns - 1) / 2 + y * (detector.rows - 1) / 2;
    field.edges[field.edge_count++] = {static_cast<float>(-x), static_cast<float>(-y),
                                       static_cast<float>(at_first_pixel)};
  };
  if (right > 0) shade(turn_deg, (0.5 - right) * width);
  if (bottom > 0) shade(turn_deg + 90, (0.5 - bottom) * height);
  if (left > 0) shade(turn_deg + 180, (0.5 - left) * width);
  if (top > 0) shade(turn_deg + 270, (0.5 - top) * height);
  for (int edge = 0; iris > 0 && edge < kIrisEdges; ++edge) shade(360.0 * edge / kIrisEdges, iris * width / 2);

  const auto is_lit = [&](int row) {
    const OpenRow open = field.on_panel(row, detector.columns);
    const int middle = (open.columns.first + open.columns.last) / 2;
    const auto is_open = [&](const PixelFunction& edge) { return edge(middle, row) >= 0; };
    return std::all_of(field.edges, field.edges + field.edge_count, is_open);
  };
  Span lit{0, detector.rows - 1};
  while (lit.first < lit.last && !is_lit(lit.first)) ++lit.first;
  while (lit.first < lit.last && !is_lit(lit.last)) --lit.last;
  field.rows = lit;
  return field;
}

std::vector<std::string> breakdown_names() {
  return {"none", "frozen", "tube-off", "swapped-bytes", "wrong-sign", "logged"};
}

Frame garbled(Image<std::uint16_t> counts, Breakdown breakdown, const FlatField& panel) {
  constexpr float kCountsPerIntegral = 8000;
  for (std::size_t pixel = 0; pixel < counts.pixels.size(); ++pixel) {
    std::uint16_t& value = counts.pixels[pixel];
    if (breakdown == Breakdown::swapped_bytes) value = static_cast<std::uint16_t>(value << 8 | value >> 8);
    if (breakdown != Breakdown::logged) continue;
    const float dark = panel.dark.pixels[pixel], signal = std::max(static_cast<float>(value) - dark, 1.0F);
    const float integral = std::log(std::max(panel.flat.pixels[pixel] - dark, 1.0F) / signal);
    value = static_cast<std::uint16_t>(std::clamp(kCountsPerIntegral * integral, 0.0F, 65'535.0F));
  }
  Frame frame = to_frame(std::move(counts));
  if (breakdown == Breakdown::wrong_sign) frame.type = PixelType::int16;
  return frame;
}

Geometry with_sway(Geometry geometry, double sway_mm) {
  constexpr Vec3 kUp{0, 0, 1};
  for (Pose& pose : geometry.poses) {
    const double angle = std::atan2(pose.source.x, -pose.source.y);
    const Vec3 along{std::cos(angle), std::sin(angle), 0}, toward = cross(kUp, along);
    const auto wave = [&](int harmonic, double phase) { return sway_mm * std::sin(harmonic * angle + phase); };
    pose.source = pose.source + (wave(2, 0.3) * along + wave(1, 2) * toward + wave(3, 1) * kUp) / 2;
    pose.center = pose.center + (0.8 * wave(1, 1.2) + 0.2 * wave(5, 0)) * along + wave(2, 2.5) / 2 * toward +
                  (0.8 * wave(2, 0) + 0.2 * wave(7, 1)) * kUp;
    for (Vec3* step : {&pose.column_step, &pose.row_step}) *step = rotated(*step, toward, radians(wave(1, 0) / 10));
  }
  geometry.circle.reset();
  return geometry;
}

std::vector<Pose> with_motion(std::vector<Pose> poses, double motion_mm) {
  if (motion_mm == 0 || poses.size() < 2) return poses;
  // Three shifts and three turns, each with its own part in the drift, in a slow wave and in the sudden shift.
  constexpr double kDrifts[] = {0.4, -1, 0.7, 0.5, 1, -0.6}, kJolts[] = {1, 0.3, -0.6, -0.4, 0.2, 1};
  std::array<std::vector<double>, 6> paths;
  for (std::size_t index = 0; index < paths.size(); ++index) {
    std::vector<double>& path = paths[index];
    for (std::size_t view = 0; view < poses.size(); ++view) {
      const double time = static_cast<double>(view) / static_cast<double>(poses.size() - 1);
      const double wave = 0.3 * std::sin(6 * time + static_cast<double>(index));
      path.push_back(kDrifts[index] * time + wave + kJolts[index] * std::tanh((time - 0.55) / 0.04) / 2);
    }
    const double mean = std::reduce(path.begin(), path.end()) / static_cast<double>(path.size());
    const auto [least, most] = std::ranges::minmax(path);
    for (double& value : path) value = motion_mm * (value - mean) / (most - least);
  }
  for (std::size_t view = 0; view < poses.size(); ++view) {
    const Vec3 shift{paths[0][view], paths[1][view], paths[2][view]},
        turn{paths[3][view], paths[4][view], paths[5][view]};
    const auto turned_back = [&](Vec3 a) { return rotated(a, normalized(turn), -radians(norm(turn))); };
    const Pose pose = poses[view];
    poses[view] = {turned_back(pose.source - shift), turned_back(pose.center - shift), turned_back(pose.column_step),
                   turned_back(pose.row_step)};
  }
  return poses;
}

}  // namespace conestream
