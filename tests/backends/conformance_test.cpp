// Holds each stage of both back ends to the double-precision reference.
#include <fmt/format.h>
#include <hwy/targets.h>

#include <random>

#include "pipeline/backend_factory.hpp"
#include "reference/reference_fdk.hpp"
#include "stages/survey/frame_survey.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/scanner.hpp"

namespace conestream::test {
namespace {

/// Compares an image with a function of column and row, relative to that function's peak.
template <class Function>
double relative_error(const Image<float>& image, Function truth) {
  std::vector<double> expected;
  for (int row = 0; row < image.rows; ++row) {
    for (int column = 0; column < image.columns; ++column) expected.push_back(truth(column, row));
  }
  return largest_difference(image.pixels, expected) / std::max(std::ranges::max(expected), -std::ranges::min(expected));
}

/// Runs a check with each kind of vector that this CPU has, or once for the GPU.
void with_each_instruction_set(BackendKind backend, const std::function<void()>& check) {
  if (backend != BackendKind::cpu) return check();
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    check();
  }
  hwy::SetSupportedTargetsForTest(0);
}

class Stages : public OnBothBackends {
 protected:
  void expect_reference(const conestream::Setup& setup, const Frame& frame, int view,
                        std::optional<double> dose = {}) const {
    const reference::Scan scan(setup);
    const ScanPlan& plan = scan.plan;
    const PixelTables tables(setup.detector, water_curve_of(setup.corrections));
    const auto backend = make_backend(GetParam(), plan, {.batch_views = 2});
    const auto buffer = backend->allocate_host(plan.layout().frame_bytes());
    backend->set_pixel_tables(tables);
    backend->begin(plan.slabs().front());
    ViewPlan whole_panel = plan.plan_view(view);
    whole_panel.panel_rows = {0, plan.layout().binned_rows - 1};
    const FrameCorrection correction = survey_frame(frame, tables, dose).correction(setup.detector.binning);
    const ViewTrace trace = backend->trace(stage_frame(frame, correction, tables, whole_panel, buffer.get()));

    reference::View truth(scan, view, frame, correction);
    const auto weighted = [&](int index, int row) { return truth.weighted(plan.layout().column_at(index), row); };
    // Where the skin ends, the root magnifies rounding.
    EXPECT_LT(relative_error(trace.line_integrals, std::bind_front(&reference::View::line_integral, &truth)),
              correction.saturates() ? 2e-3 : 2e-6);
    EXPECT_LT(relative_error(trace.weighted, weighted), correction.saturates() ? 3e-3 : 1e-3);
    EXPECT_LT(relative_error(trace.filtered, std::bind_front(&reference::View::filtered, &truth)),
              correction.saturates() ? 1e-2 : 2e-3);
  }

  void expect_reference(const conestream::Setup& setup, const Phantom& phantom = ball_with_beads(),
                        int view = 7) const {
    expect_reference(setup,
                     to_frame(phantom.project(setup.geometry.poses[view], setup.detector.columns, setup.detector.rows)),
                     view);
  }

  Scanner scanner;
};

TEST_P(Stages, EveryWindowAndCutoff) {
  auto setup = scanner.setup();
  for (const Window window : {Window::ram_lak, Window::shepp_logan, Window::cosine, Window::hamming, Window::hann}) {
    for (const double cutoff : {1.0, 0.55}) {
      setup.filter = {window, cutoff};
      expect_reference(setup);
    }
  }
}

TEST_P(Stages, EveryKindOfFftLengthAndOfVector) {
  with_each_instruction_set(GetParam(), [&] {
    for (const int columns : {15, 17, 20, 23, 30, 31, 36, 39, 48, 57, 131}) {
      SCOPED_TRACE(columns);
      scanner.detector.columns = columns;
      scanner.detector.rows = 38;
      scanner.detector.pixel_mm = {240.0 / columns, 4};
      scanner.circle.roll_deg = columns % 2;
      expect_reference(scanner.setup(), ball_with_beads(2.4));
    }
  });
}

TEST_P(Stages, DarkGainAndBadPixels) {
  const Simulator simulator(scanner.setup(), ball_with_beads(), {.defects = typical_defects(120, 72)});
  auto setup = simulator.setup();
  for (const int corner : {0, 1, 120, 121}) setup.detector.bad_pixels.pixels[corner] = 1;
  expect_reference(setup, simulator.frame(5), 5);
}

TEST_P(Stages, BinningThatLeavesARemainder) {
  scanner.detector = {.columns = 362, .rows = 218, .pixel_mm = {0.66, 0.66}, .binning = 3};
  const Simulator simulator(scanner.setup(), ball_with_beads(), {.defects = typical_defects(362, 218)});
  expect_reference(simulator.setup(), simulator.frame(5), 5);
}

TEST_P(Stages, FlickerAndBeamHardening) {
  const Simulator simulator(scanner.setup(), ball_with_beads(), {.flicker = 0.1, .polychromatic = true});
  auto setup = simulator.setup();
  setup.detector.flat_field.dose = 2.5;
  expect_reference(setup, simulator.frame(5), 5, 2.5 * simulator.dose(5));
  setup.detector.air_region = Rectangle{2, 3, 6, 50};
  expect_reference(setup, simulator.frame(5), 5);
  setup.corrections.beam_hardening_range = 0.7;
  expect_reference(setup, simulator.frame(5), 5);
}

TEST_P(Stages, BladesAndAnIrisOverAWidePatient) {
  for (const int binning : {1, 2}) {
    scanner.detector = {.columns = 240, .rows = 200, .pixel_mm = {1, 1}, .binning = binning};
    scanner.detector.orientation.transpose = binning == 2;
    scanner.circle.roll_deg = 3 * (binning - 1);
    const Collimator collimator{.left = 0.15, .top = 0.2, .turn_deg = 4, .iris = 0.9};
    const Simulator simulator(scanner.setup(), ball_with_beads(2.4), {.collimator = collimator});
    ASSERT_LT(survey_frame(simulator.frame(5), PixelTables(simulator.setup().detector, {})).field.share_of_panel(),
              0.7);
    expect_reference(simulator.setup(), simulator.frame(5), 5);
  }
}

TEST_P(Stages, SaturatedAirAndSkin) {
  for (const bool is_transposed : {false, true}) {
    scanner.detector = {.columns = 160, .rows = 140, .pixel_mm = {1.5, 1.5}, .binning = is_transposed ? 2 : 1};
    scanner.detector.orientation.transpose = is_transposed;
    const Simulator simulator(scanner.setup(), ball_with_beads(), {.dose = 3, .collimator = {.right = 0.1}});
    auto setup = simulator.setup();
    setup.detector.flat_field.dose = 1;
    ASSERT_EQ(survey_frame(simulator.frame(5), PixelTables(setup.detector, {})).saturation, 65'535);
    expect_reference(setup, simulator.frame(5), 5, 3);
  }
}

TEST_P(Stages, EveryOrientationAlignedOrRolled) {
  scanner.circle.offset_mm = {3.3, -5};
  scanner.detector.pixel_mm = {2, 2.4};
  for (int bits = 0; bits < 16; ++bits) {
    scanner.detector.orientation = {(bits & 1) != 0, (bits & 2) != 0, (bits & 4) != 0};
    scanner.circle.roll_deg = bits < 8 ? 0 : 3;
    expect_reference(scanner.setup());
  }
}

TEST_P(Stages, LargeVoxelsOfEveryShapeOnAlignedRolledAndTransposedPanels) {
  for (const Vec3 voxel : {Vec3{3.3, 3.3, 3.3}, {8, 8, 8}, {1, 1, 9}, {7, 7, 1}, {1, 8, 1}}) {
    scanner.grid = Grid::centered({8, 8, 8}, voxel);
    for (int bits = 0; bits < 4; ++bits) {
      SCOPED_TRACE(fmt::format("{} x {} x {} mm, case {}", voxel.x, voxel.y, voxel.z, bits));
      scanner.detector.orientation = {.transpose = (bits & 1) != 0, .flip_rows = bits == 1};
      scanner.circle.roll_deg = bits < 2 ? 0 : 7;
      expect_reference(scanner.setup(), ball_with_beads(bits == 0 ? 2.4 : 1), 7 + bits);
    }
  }
}

TEST_P(Stages, ASwayingShortScanOfATruncatedPatient) {
  scanner.angles = even_angles(70, 20, -3);
  auto setup = scanner.setup();
  setup.geometry = with_sway(setup.geometry, 4);
  for (const int view : {2, 30, 66}) expect_reference(setup, ball_with_beads(2.4), view);
}

TEST_P(Stages, AHalfFanToEitherSide) {
  for (const double offset : {-85.0, 85.0}) {
    scanner.circle.offset_mm = {offset, 0};
    expect_reference(scanner.setup());
  }
}

TEST_P(Stages, ShortArcsWithAShiftedPanelOnceAndTwice) {
  scanner.circle.offset_mm = {60, 0};
  scanner.angles = even_angles(75, 0, 3);
  for (const int view : {1, 40, 70}) {
    expect_reference(scanner.setup(), ball_with_beads(1.5), view);
    expect_reference(with_opposite_shifts(scanner), ball_with_beads(1.5), 2 * view);
  }
}

RUN_ON_BOTH_BACKENDS(Stages);

class Backprojection : public OnBothBackends {
 protected:
  /// Both GPU kernels must be within 0.5 HU rms and 5 HU, plus `slack_hu`, at a spread of voxels with every corner.
  void expect_reference(const Phantom& phantom = ball_with_beads(), double slack_hu = 0) {
    auto ideal = scanner.setup();
    ideal.volume.mask_outside = false;
    if (adjust) adjust(ideal);
    const Simulator simulator(ideal, phantom);
    const std::vector<Frame> frames = raw_frames(simulator);
    const reference::Scan scan(simulator.setup());
    const Grid& grid = scan.plan.grid();
    std::vector<Vec3> points;
    std::vector<std::size_t> voxels;
    const Noise noise(3);
    for (int sample = 0; sample < 1500; ++sample) {
      const auto index = [&](int axis) {
        return sample < 8 ? (sample >> axis & 1) * (grid.size[axis] - 1)
                          : static_cast<int>(noise.uniform(3 * sample + axis) * grid.size[axis]);
      };
      points.push_back(grid.position(index(0), index(1), index(2)));
      voxels.push_back(grid.offset(index(0), index(1), index(2)));
    }
    const std::vector<double> truth = scan.reconstruct(points, [&](int view) { return frames[view]; });
    for (const bool portable : {false, true}) {
      if (portable && GetParam() == BackendKind::cpu) continue;
      const Volume volume = backproject(scan, frames, portable);
      double squares = 0;
      for (std::size_t sample = 0; sample < voxels.size(); ++sample) {
        const double error = (volume.voxels<float>()[voxels[sample]] - truth[sample]) / kPerHu;
        ASSERT_LT(std::abs(error), 5 + slack_hu) << "portable " << portable << ", sample " << sample;
        squares += error * error / static_cast<double>(voxels.size());
      }
      EXPECT_LT(std::sqrt(squares), 0.5 + slack_hu) << "portable " << portable;
    }
  }

  Volume backproject(const reference::Scan& scan, const std::vector<Frame>& frames, bool portable) const {
    constexpr int kBatch = 53;  // Neither a whole number of chunks nor of partial sums.
    const ScanPlan& plan = scan.plan;
    const PixelTables tables(scan.setup.detector, {});
    const auto backend = make_backend(GetParam(), plan, {.batch_views = kBatch, .portable_kernel = portable});
    backend->set_pixel_tables(tables);
    backend->begin(plan.slabs().front());
    for (int first = 0, slot = 0; first < plan.views(); first += kBatch, slot ^= 1) {
      std::vector<std::shared_ptr<void>> buffers;
      std::vector<BatchView> batch;
      for (int view = first; view < std::min(first + kBatch, plan.views()); ++view) {
        batch.push_back(stage_frame(frames[view], {}, tables, plan.plan_view(view),
                                    buffers.emplace_back(backend->allocate_host(plan.layout().frame_bytes())).get()));
      }
      backend->prepare(slot, batch, Backend::Depth::filtered);
      backend->backproject(slot);
    }
    return to_host(*backend, backend->finish({}, {}).volume);
  }

  Scanner scanner;
  std::function<void(conestream::Setup&)> adjust;
};

TEST_P(Backprojection, AnOddOffCentreVolumeOfUnevenVoxels) {
  scanner.grid = Grid::centered({45, 67, 37}, {1.5, 1.1, 1.7}, {5, -3, 4});
  expect_reference();
}

TEST_P(Backprojection, AnyNumberOfPixelsAVoxel) {
  for (const double pixels : {0.05, 0.3, 1.0, 2.5, 3.6, 6.0}) {
    SCOPED_TRACE(pixels);
    scanner.grid = Grid::centered({33, 20, 40}, pixels * 4 / 3 * Vec3{1, 1, 1}, {12, 6, 2});
    expect_reference();
  }
}

TEST_P(Backprojection, OneVoxelOneSliceAndOneLongColumn) {
  for (const std::array<int, 3> size : {std::array{1, 1, 1}, {70, 70, 1}, {1, 2, 300}}) {
    scanner.grid = Grid::centered(size, {1, 1, 0.3}, {0, 0, 9});
    expect_reference();
  }
}

TEST_P(Backprojection, ThinAndDeepVolumesWithEveryKindOfVector) {
  scanner.angles = even_angles(24, 0, 15);
  with_each_instruction_set(GetParam(), [&] {
    // The last two reach past the panel. Their slices are about one row apart, and two.
    for (const auto& [slices, slice_mm] : {std::pair{2, 1.3}, {4, 5.0}, {5, 1.3}, {350, 1.2}, {350, 2.2}}) {
      SCOPED_TRACE(fmt::format("{} slices of {} mm", slices, slice_mm));
      scanner.grid = Grid::centered({slices < 10 ? 67 : 19, 5, slices}, {2, 2, slice_mm}, {30, 0, 9});
      expect_reference();
    }
  });
}

TEST_P(Backprojection, HighMagnificationAndVoxelsNearTheSource) {
  scanner.circle = {110, 330};
  scanner.detector.pixel_mm = {2.4, 3.6};
  scanner.grid = Grid::centered({64, 64, 40}, {2, 2, 2});
  expect_reference();
}

TEST_P(Backprojection, ATiltedSwayingShortScan) {
  scanner.angles = even_angles(105, 300, 2);
  adjust = [](conestream::Setup& setup) {
    setup.geometry = with_sway(setup.geometry, 3);
    for (Pose& pose : setup.geometry.poses) pose = Orbit{.axis = {0.6, 0.8, 0}}.turned(pose, 4);
  };
  expect_reference();
}

TEST_P(Backprojection, MetalOnAndOffTheAxis) {
  scanner.grid = Grid::centered({21, 5, 15}, {1, 1, 1}, {6, 0, 5});
  Phantom phantom = ball_with_beads();
  for (const double x : {0, 13}) phantom.add(Shape::cylinder({x, 0, 0}, {3, 3, 7}, 30 * kWaterPerMm));
  expect_reference(phantom, 0.0005 * 30'000);
}

TEST_P(Backprojection, OddPanelsAndVolumesAtRandom) {
  std::mt19937 random(5);
  const auto one_of = [&](std::initializer_list<double> values) { return values.begin()[random() % values.size()]; };
  const auto count_of = [&](std::initializer_list<double> values) { return static_cast<int>(one_of(values)); };
  for (int trial = 0; trial < 15; ++trial) {
    SCOPED_TRACE(trial);
    // In batches of 53, the last one has one view, two or three: either side of the GPU's kernel for few views.
    const int views = 54 + trial % 3, columns = count_of({9, 31, 66}), rows = count_of({5, 16, 33, 67});
    scanner.angles = even_angles(views, 11, 360.0 / views);
    scanner.detector = {columns, rows, {200.0 / columns, 130.0 / rows}};
    scanner.circle.roll_deg = one_of({0, 0, 4});
    const double width = one_of({0.4, 3, 11});
    scanner.grid = Grid::centered({count_of({1, 15, 17}), count_of({2, 9, 33}), count_of({1, 3, 5, 12, 31, 33, 70})},
                                  {width, one_of({width, 5}), one_of({0.1, 1.5, 4, 30})}, {4, -7, one_of({0, 25})});
    with_each_instruction_set(GetParam(), [&] { expect_reference(ball_with_beads(), 1); });
  }
}

RUN_ON_BOTH_BACKENDS(Backprojection);

/// A scan whose panel has fine rows, and leans towards the source or away from it.
ScanPlan plan_with_leaning_panel(Scanner scanner, double lean_deg) {
  scanner.detector.columns = 130;
  scanner.detector.rows = 600;
  scanner.detector.pixel_mm = {1.8, 0.4};
  scanner.angles = even_angles(24, 0, 15);
  Setup setup = scanner.setup();
  setup.geometry = {.poses = setup.geometry.poses};
  for (Pose& pose : setup.geometry.poses) {
    pose.row_step = rotated(pose.row_step, normalized(pose.column_step), radians(lean_deg));
  }
  return ScanPlan(setup);
}

TEST(Rectification, AThickSlicesPatchIsRightInTheMiddleOfALeaningPanel) {
  const Scanner scanner{.grid = Grid::centered({4, 4, 1}, {1, 1, 8})};
  for (const double lean_deg : {-25, 25}) {
    const PixelAverage average = plan_with_leaning_panel(scanner, lean_deg).plan_view(5).rectification.average;
    EXPECT_NEAR(average.shear, 0, 1e-4) << lean_deg;
    EXPECT_NEAR(average.height, 8 * 1.5 / 0.4 / std::cos(radians(lean_deg)), 0.1) << lean_deg;
  }
}

// A back end fills only a view's `panel_rows`. Its other rows hold an earlier view, or on a GPU anything at all.
TEST(Rectification, ReadsOnlyThePlannedRowsOfThePanel) {
  for (const Vec3 voxel : {Vec3{1, 1, 0.2}, {1, 1, 3}, {1, 1, 20}, {9, 9, 0.2}, {1, 14, 0.2}}) {
    for (int kind = 0; kind < 12; ++kind) {
      Scanner scanner{.grid = Grid::centered({4, 4, 1}, voxel)};
      scanner.detector.orientation.transpose = (kind & 1) != 0;
      scanner.circle.roll_deg = (kind & 2) != 0 ? 6 : 0;
      const ScanPlan plan = plan_with_leaning_panel(scanner, std::array{0, -25, 25}[kind / 4]);
      const ViewLayout& layout = plan.layout();
      const ViewPlan view = plan.plan_view(5);
      std::vector<float> pixels(layout.binned_pixels(), NAN);
      std::fill_n(&pixels[view.panel_rows.first * layout.binned_columns],
                  view.panel_rows.size() * layout.binned_columns, 1);
      float sum = 0;
      for (int row = 0; row < layout.rows; ++row) {
        const RowBuilder builder(view, layout, pixels.data(), row);
        for (int column = builder.covered().first; builder.covers(column); ++column) sum += builder.sample(column);
      }
      EXPECT_GT(sum, 0) << voxel.x << " x " << voxel.y << " x " << voxel.z << " mm, case " << kind;
    }
  }
}

}  // namespace
}  // namespace conestream::test
