#include "pipeline/refine/scatter_estimator.hpp"

#include <tbb/task_arena.h>
#include <xraylib/xraylib.h>

#include <random>

#include "stages/physics/materials.hpp"
#include "tests/support/backends.hpp"

namespace conestream {
namespace {

using Effort = ScatterEstimator::Effort;

constexpr int kColumns = 200, kRows = 150;
constexpr double kPixelMm = 2, kSourceMm = 700;

/// At 0 degrees the beam runs along y.
Pose pose_at(double angle_deg, double panel_mm = 400) {
  return pose_on({kSourceMm, kSourceMm + panel_mm}, angle_deg, {kPixelMm, kPixelMm});
}

Spectrum line_at(double kev) { return Spectrum({.spectrum = {{kev, 1}}}); }
Spectrum tube_at(double kv) { return Spectrum({.kv = {kv}, .filtration = {{"Al", 3}}}); }

Volume block_of(const Material& material, Vec3 size_mm, Vec3 center = {}) {
  Volume block = Volume::zeros(Grid::centered({20, 20, 20}, size_mm / 20, center), PixelType::float32);
  std::ranges::fill(block.voxels<float>(), static_cast<float>(material.per_mm(kReferenceKev)));
  return block;
}

/// An elliptic cylinder of water with a bone off its axis.
Volume trunk() {
  Volume body = Volume::zeros(Grid::centered({40, 40, 20}, {8, 8, 12}), PixelType::float32);
  for (int index = 0; float& voxel : body.voxels<float>()) {
    const Vec3 at = body.grid.position(index % 40, index / 40 % 40, 0);
    if (std::hypot(at.x / 140, at.y / 100) < 1) voxel = std::hypot(at.x - 30, at.y - 50) < 25 ? 0.04F : 0.019F;
    ++index;
  }
  return body;
}

std::vector<float> picture_of(const ProjectionStack& stack, int view) {
  return {stack.view(view), stack.view(view) + stack.view_pixels()};
}

double mean_of(const std::vector<float>& picture) {
  return std::accumulate(picture.begin(), picture.end(), 0.0) / static_cast<double>(picture.size());
}

double rms_difference(const std::vector<float>& picture, const std::vector<float>& truth) {
  double sum = 0;
  for (std::size_t pixel = 0; pixel < truth.size(); ++pixel) sum += std::pow(picture[pixel] / truth[pixel] - 1, 2);
  return std::sqrt(sum / static_cast<double>(truth.size()));
}

/// What `signal` says of each pixel's centre.
std::vector<float> paint(const ProjectionStack& stack, const std::function<double(Vec3)>& signal) {
  std::vector<float> picture;
  for (int row = 0; row < stack.rows; ++row) {
    for (int column = 0; column < stack.columns; ++column) {
      picture.push_back(static_cast<float>(signal(stack.poses[0].pixel(column, row, stack.columns, stack.rows))));
    }
  }
  return picture;
}

double kev_after_compton(double kev, double angle) { return kev / (1 + kev / 511 * (1 - std::cos(angle))); }

/// Water's cross sections straight from xraylib, per mm and steradian.
double compton_in_water(double kev, double angle) {
  return 0.01119 * DCS_Compt(1, kev, angle, nullptr) + 0.08881 * DCS_Compt(8, kev, angle, nullptr);
}
double rayleigh_in_water(double kev, double angle) {
  return 0.01119 * DCS_Rayl(1, kev, angle, nullptr) + 0.08881 * DCS_Rayl(8, kev, angle, nullptr);
}

/// Plain analogue transport of a pencil beam along y through a wide slab of water that starts at 0. Returns the share
/// of its energy that reaches the panel after scattering.
double scatter_through_slab(double source_kev, double slab_mm, double gap_mm) {
  constexpr int kPhotons = 60'000, kAngles = 180;
  struct AtEnergy {
    double per_mm;
    std::discrete_distribution<int> fate;  // Compton's angles, Rayleigh's angles, and absorption.
  };
  const auto angle_of = [](int fate) { return (fate % kAngles + 0.5) * std::numbers::pi / kAngles; };
  std::vector<AtEnergy> by_kev;
  for (int kev = 10; kev <= source_kev; ++kev) {
    std::vector<double> per_mm;
    for (int fate = 0; fate < 2 * kAngles; ++fate) {
      const double steradians = 2 * std::numbers::pi * std::sin(angle_of(fate)) * std::numbers::pi / kAngles;
      per_mm.push_back(steradians * (fate < kAngles ? compton_in_water : rayleigh_in_water)(kev, angle_of(fate)));
    }
    per_mm.push_back(Material::water().photoelectric_per_mm(kev));
    by_kev.push_back({std::accumulate(per_mm.begin(), per_mm.end(), 0.0), {per_mm.begin(), per_mm.end()}});
  }

  std::mt19937 random(1);
  std::uniform_real_distribution<double> share;
  double arrived = 0;
  for (int photon = 0; photon < kPhotons; ++photon) {
    Vec3 at, direction{0, 1, 0};
    for (double kev = source_kev; kev > 10;) {
      auto& [per_mm, fate_of] = by_kev[std::lround(kev) - 10];
      const bool is_primary = at == Vec3{};
      at = at - std::log(1 - share(random)) / per_mm * direction;
      if (at.y < 0 || at.y > slab_mm) {
        const Vec3 hit = at + (slab_mm + gap_mm - at.y) / direction.y * direction;
        const bool is_on_panel = std::abs(hit.x) < kColumns * kPixelMm / 2 && std::abs(hit.z) < kRows * kPixelMm / 2;
        if (at.y > 0 && is_on_panel && !is_primary) arrived += kev;
        break;
      }
      const int fate = fate_of(random);
      if (fate == 2 * kAngles) break;
      const Vec3 across = rotated(normalized(cross(direction, {1, 2, 3})), direction, radians(360 * share(random)));
      direction = rotated(direction, across, angle_of(fate));
      if (fate < kAngles) kev = kev_after_compton(kev, angle_of(fate));
    }
  }
  return arrived / kPhotons / source_kev;
}

/// The middle of the panel, so many pixels wide and high.
OpenField square_field(int side) {
  return {.rows = {(kRows - side) / 2, (kRows + side) / 2 - 1},
          .edge_count = 2,
          .edges = {{1, 0, 0.5F - static_cast<float>(kColumns - side) / 2},
                    {-1, 0, static_cast<float>(kColumns + side) / 2 - 0.5F}}};
}

class Scatter : public test::OnBothBackends {
 protected:
  ProjectionStack estimate(const Volume& body, const std::vector<ScatterView>& views, Effort effort = Effort::fine) {
    if (!estimator_) estimator_.emplace(GetParam(), 0);
    return estimator_->estimate(body, views, kColumns, kRows, effort);
  }

  std::vector<float> picture(const Volume& body, const ScatterView& view, Effort effort = Effort::fine) {
    return picture_of(estimate(body, {view}, effort), 0);
  }

  const Spectrum tube = tube_at(110);

 private:
  std::optional<ScatterEstimator> estimator_;
};

TEST_P(Scatter, ADropScattersOnceAsTheCrossSectionsSay) {
  constexpr double kKev = 60, kSideMm = 0.2, kScintillatorMm = 0.3;
  const Vec3 drop{30, 20, -10};
  Pose tilted = pose_at(0);
  tilted.row_step = rotated(tilted.row_step, {1, 0, 0}, radians(25));
  const Vec3 normal = normalized(cross(tilted.column_step, tilted.row_step)), beam = drop - tilted.source;

  for (const bool is_ideal : {true, false}) {
    // A slanting photon meets a thicker sheet.
    const auto panel = [&](double cosine) {
      BeamSettings settings{.spectrum = {{kKev, 1}}};
      if (!is_ideal) settings.scintillator = {"Cu", kScintillatorMm / cosine};
      return Spectrum(settings);
    };
    const auto per_area = [&](Vec3 ray, double kev) {
      const double cosine = std::abs(dot(normalized(ray), normal));
      return panel(cosine).response(kev) * cosine / dot(ray, ray);
    };
    const Spectrum spectrum = panel(1);
    const ProjectionStack stack =
        estimate(block_of(Material::water(), {kSideMm, kSideMm, kSideMm}, drop), {{tilted, &spectrum}});
    const std::vector<float> truth = paint(stack, [&](Vec3 pixel) {
      const Vec3 ray = pixel - drop;
      const double angle = std::acos(dot(normalized(ray), normalized(beam)));
      const double signal = compton_in_water(kKev, angle) * per_area(ray, kev_after_compton(kKev, angle)) +
                            rayleigh_in_water(kKev, angle) * per_area(ray, kKev);
      return std::pow(kSideMm, 3) / dot(beam, beam) * signal / per_area(pixel - tilted.source, kKev);
    });
    EXPECT_NEAR(mean_of(picture_of(stack, 0)) / mean_of(truth), 1, 0.015) << is_ideal;
    EXPECT_LT(rms_difference(picture_of(stack, 0), truth), 0.03) << is_ideal;
  }
}

TEST_P(Scatter, ANarrowFieldThroughASlabAgreesWithAnalogueTransport) {
  constexpr double kKev = 70, kSlabMm = 160, kGapMm = 60;
  constexpr int kSide = 6;
  const Spectrum spectrum = line_at(kKev);
  const Pose pose = pose_at(0, kSlabMm / 2 + kGapMm);
  const ProjectionStack stack =
      estimate(block_of(Material::water(), {800, kSlabMm, 800}), {{pose, &spectrum, square_field(kSide)}});
  const std::vector<float> in_air =
      paint(stack, [&](Vec3 pixel) { return std::pow(normalized(pixel - pose.source).y, 3); });
  const double signal = std::inner_product(in_air.begin(), in_air.end(), stack.view(0), 0.0) /
                        static_cast<double>(in_air.size()) * kColumns * kRows;
  EXPECT_NEAR(signal / (kSide * kSide) / scatter_through_slab(kKev, kSlabMm, kGapMm), 1, 0.04);
}

TEST_P(Scatter, TheHalvesOfAFieldAddUpToTheWhole) {
  const auto half = [&](float side) {
    return picture(trunk(), {pose_at(20), &tube, {.edge_count = 1, .edges = {{side, side, -150 * side}}}});
  };
  std::vector<float> sum = half(1);
  std::ranges::transform(sum, half(-1), sum.begin(), std::plus());
  EXPECT_LT(rms_difference(sum, picture(trunk(), {pose_at(20), &tube})), 0.025);
}

TEST_P(Scatter, ATransposedPanelGetsTheTransposedPicture) {
  const Pose pose = pose_on({kSourceMm, 1000, {120, 0}}, 50, {kPixelMm, kPixelMm});
  const std::vector<ScatterView> views{{as_delivered(pose, {.transpose = true}), &tube}};
  const ProjectionStack stack = ScatterEstimator(GetParam(), 0).estimate(trunk(), views, kRows, kColumns, Effort::fine);
  std::vector<float> upright;
  for (int column = 0; column < stack.columns; ++column) {
    for (int row = 0; row < stack.rows; ++row) upright.push_back(stack.view(0)[row * stack.columns + column]);
  }
  EXPECT_LT(rms_difference(upright, picture(trunk(), {pose, &tube})), 0.025);
}

TEST_P(Scatter, EachViewOfAScanGetsItsOwnPoseVoltageAndField) {
  // Two sweeps, there and back, with the voltage switched for each view and the blades closed for the second.
  const Spectrum low = tube_at(75);
  std::vector<ScatterView> views;
  for (int view = 0; view < 100; ++view) {
    const bool is_back = view >= 50;
    views.push_back({pose_at(is_back ? 120 - view : 20 + view), view % 2 == 0 ? &tube : &low,
                     is_back ? square_field(100) : OpenField()});
  }
  const ProjectionStack scan = estimate(trunk(), views);
  for (const int view : {6, 31, 50, 81}) {
    EXPECT_LT(rms_difference(picture_of(scan, view), picture(trunk(), views[view])), 0.03) << view;
  }
  EXPECT_LT(mean_of(picture_of(scan, 31)), 0.8 * mean_of(picture_of(scan, 30)));
}

TEST_P(Scatter, ASheetOfSteelWeakensItAsAFilterWould) {
  // Steel on the side of the source is one more filter.
  constexpr double kSheetMm = 5;
  const Spectrum hard = line_at(100);
  Volume body = block_of(Material::water(), {300, 20 * kSheetMm, 300});
  const auto with_first_layer = [&](double per_mm) {
    for (int k = 0; k < 20; ++k) std::fill_n(&body.voxels<float>()[body.grid.offset(0, 0, k)], 20, per_mm);
    return mean_of(picture(body, {pose_at(0), &hard}));
  };
  const double bare = with_first_layer(0), covered = with_first_layer(Material::steel().per_mm(kReferenceKev));
  const double passed = std::exp(-kSheetMm * Material::steel().per_mm(100));
  // The sheet scatters too, but not as much as all that water.
  EXPECT_GT(covered, passed * bare);
  EXPECT_LT(covered, 2 * passed * bare);
}

TEST_P(Scatter, ARoughEstimateIsNearAFineOne) {
  const ScatterView view{pose_at(70), &tube};
  EXPECT_LT(rms_difference(picture(trunk(), view, Effort::rough), picture(trunk(), view)), 0.05);
}

TEST_P(Scatter, TheResultDependsOnNeitherThreadsNorEarlierCalls) {
  const ScatterView view{pose_at(10), &tube};
  const std::vector<float> first = picture(trunk(), view);
  const Spectrum other({.kv = {140}, .scintillator = Layer{"Cu", 1}});
  picture(block_of(Material::bone(), {20, 20, 20}), {pose_at(80), &other}, Effort::rough);
  EXPECT_EQ(tbb::task_arena(1).execute([&] { return picture(trunk(), view); }), first);
}

TEST_P(Scatter, NothingInTheBeamScattersNothing) {
  const ScatterView view{pose_at(0), &tube};
  EXPECT_EQ(mean_of(picture(Volume::zeros(trunk().grid, PixelType::float32), view)), 0);
  EXPECT_EQ(mean_of(picture(block_of(Material::water(), {50, 50, 50}, {0, 0, 400}), view)), 0);
  EXPECT_EQ(mean_of(picture(trunk(), {pose_at(0), &tube, {.edge_count = 1, .edges = {{0, 0, -1}}}})), 0);
  EXPECT_EQ(estimate(trunk(), {}).views(), 0);
}

TEST_P(Scatter, WildVoxelsAndAScannerInsideTheGridGiveFinitePictures) {
  Volume body = block_of(Material::water(), {2000, 2000, 100});
  for (float& voxel : body.voxels<float>()) voxel /= 20;
  std::ranges::copy(std::array{NAN, INFINITY, -1.0F, 1e30F}, &body.voxels<float>()[body.grid.offset(8, 10, 10)]);
  const std::vector<float> scatter = picture(body, {pose_at(0), &tube}, Effort::rough);
  EXPECT_GT(mean_of(scatter), 0);
  EXPECT_LT(std::ranges::max(scatter), 1);
}

RUN_ON_BOTH_BACKENDS(Scatter);

TEST(ScatterOnTheGpu, AgreesWithTheCpu) {
  if (const auto obstacle = why_no_cuda()) GTEST_SKIP() << "no GPU: " << *obstacle;
  const Spectrum tube = tube_at(110);
  const std::vector<ScatterView> views{{pose_at(30), &tube}};
  const auto on = [&](BackendKind kind) {
    return picture_of(ScatterEstimator(kind, 0).estimate(trunk(), views, kColumns, kRows, Effort::fine), 0);
  };
  EXPECT_LT(rms_difference(on(BackendKind::cpu), on(BackendKind::cuda)), 0.015);
}

}  // namespace
}  // namespace conestream
