#include "pipeline/operators/operators.hpp"

#include <random>

#include "reference/reference_projection.hpp"
#include "stages/steps/element_step.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/refusal.hpp"
#include "tests/support/scanner.hpp"

namespace conestream::test {
namespace {

constexpr double kMostError = 2e-4;  // Of the peak, rms.

/// A grid, and the views of it.
struct Scene {
  std::string name;
  Grid grid = Grid::centered({70, 61, 45}, {1.5, 1.5, 1.5});
  int columns = 101, rows = 67;
  std::vector<Pose> poses;
};

Scene circle(const std::string& name, int views, double arc_deg, double pixel_mm = 2, Orientation orientation = {}) {
  Scene scene{name};
  for (int view = 0; view < views; ++view) {
    scene.poses.push_back(pose_on({500, 750, {3, -2}}, 7 + view * arc_deg / views, {pixel_mm, pixel_mm}, orientation));
  }
  return scene;
}

/// `move` takes a point and the view's number.
Scene moved(Scene scene, const std::function<Vec3(Vec3, int)>& move) {
  for (int view = 0; Pose& pose : scene.poses) {
    const auto turned = [&](Vec3 step) { return move(step, view) - move({}, view); };
    pose = {move(pose.source, view), move(pose.center, view), turned(pose.column_step), turned(pose.row_step)};
    ++view;
  }
  return scene;
}

Scene tilted(const std::string& name, double tilt_deg) {
  return moved(circle(name, 9, 360), [=](Vec3 point, int) { return rotated(point, {1, 0, 0}, radians(tilt_deg)); });
}

Scene on_grid(Scene scene, const Grid& grid) {
  scene.grid = grid;
  return scene;
}

/// Between them they take every kernel of both back ends.
std::vector<Scene> scenes() {
  Grid turned = Grid::centered({50, 40, 60}, {2, 2, 1.5});
  turned.step = {Vec3{0, 0, -2}, {1.6, 1.2, 0}, {-0.9, 1.2, 0.2}};
  turned.origin = turned.origin - turned.center();
  Scene with_a_jump = circle("dense, with a jump among its views", 200, 100);
  std::swap(with_a_jump.poses[10], with_a_jump.poses[150]);
  return {circle("dense", 150, 200),
          with_a_jump,
          circle("scattered", 11, 360),
          circle("transposed and flipped", 40, -60, 2, {true, true, true}),
          circle("fine pixels", 40, 50, 0.5),
          on_grid(circle("coarse pixels", 7, 360, 8), Grid::centered({70, 61, 145}, {1, 1, 0.5})),
          on_grid(circle("very coarse pixels", 7, 360, 12), Grid::centered({30, 30, 400}, {2, 2, 0.2})),
          on_grid(circle("thin and wide", 40, 80), Grid::centered({300, 270, 5}, {0.5, 0.5, 1}, {4, 0, 12})),
          on_grid(circle("wide, from scattered views", 5, 360, 1), Grid::centered({300, 270, 70}, {0.5, 0.5, 0.7})),
          on_grid(circle("a turned and sheared grid", 9, 360), turned),
          on_grid(circle("the source inside the grid", 9, 360), Grid::centered({64, 64, 20}, {18, 18, 9})),
          moved(circle("helical", 120, 200), [](Vec3 point, int view) { return point + Vec3{0, 0, view - 60.0}; }),
          moved(circle("a moving isocentre", 90, 200),
                [](Vec3 point, int view) { return point + 30 * std::sin(view / 20.0) * Vec3{1, 0.5, 0}; }),
          tilted("tilted", 15),
          tilted("over the poles", 80)};
}

/// A volume of the value that `value` gives for a place from -1 to 1 along each index.
Volume volume_of(const Grid& grid, const std::function<double(Vec3)>& value) {
  const Volume volume = Volume::zeros(grid, PixelType::float32);
  float* voxel = volume.voxels<float>().data();
  for_each_voxel(volume, [&](Vec3 at, float) {
    const Vec3 index = grid.index_of(at);
    const auto place = [&](int axis) { return (2 * index[axis] + 1) / grid.size[axis] - 1; };
    *voxel++ = static_cast<float>(value({place(0), place(1), place(2)}));
  });
  return volume;
}

/// Water that reaches the grid's ends, with bone, air and noise.
Volume body_on(const Grid& grid) {
  std::mt19937 random(1);
  return volume_of(grid, [&](Vec3 at) {
    const double tissue = std::hypot(at.x, at.y) < 1.05 ? 1 + std::uniform_real_distribution(-0.05, 0.05)(random) : 0;
    return kWaterPerMm * (norm(at - Vec3{0.3, 0.1, 0.2}) < 0.3 ? 2 : norm(at + Vec3{0.4, 0, 0.3}) < 0.4 ? 0 : tissue);
  });
}

std::span<float> pixels_of(const ProjectionStack& stack) { return {stack.view(0), stack.pixel_count()}; }

double dot_of(std::span<const float> a, std::span<const float> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

/// The rms over a sample of rays, as a share of the peak.
double error_of(const ProjectionStack& stack, const Volume& volume) {
  constexpr int kRays = 1500;
  std::mt19937 random(2);
  double squares = 0;
  for (int ray = 0; ray < kRays; ++ray) {
    const auto drawn = [&](int count) { return static_cast<int>(random() % count); };
    const int view = drawn(stack.views()), column = drawn(stack.columns), row = drawn(stack.rows);
    const double right = reference::project_ray(volume, stack.poses[view], stack.columns, stack.rows, column, row);
    squares += std::pow(stack.view(view)[row * stack.columns + column] - right, 2);
  }
  return std::sqrt(squares / kRays) / std::ranges::max(pixels_of(stack));
}

class Operator : public OnBothBackends {
 protected:
  /// Small as these scenes are, they take the kernels of large ones.
  Operators& operators() {
    return operators_ ? *operators_ : operators_.emplace(GetParam(), OperatorOptions{.least_tiled_samples = 0});
  }

  ProjectionStack stack_for(const Scene& scene) {
    return operators().make_stack(scene.columns, scene.rows, scene.poses);
  }

  /// Starts from NaN, so that a pixel left out shows.
  ProjectionStack projected(const Volume& volume, const Scene& scene) {
    const ProjectionStack stack = stack_for(scene);
    operators().apply(Fill{elements_of(stack), NAN});
    operators().project(volume, stack, stack.all_views());
    return operators().to_host(stack);
  }

  Volume backprojected(const ProjectionStack& stack, const Grid& grid, Views views) {
    const Volume sum = operators().make_volume(grid);
    operators().backproject(stack, sum, views);
    return operators().to_host(sum);
  }

  std::optional<Operators> operators_;
};

TEST_P(Operator, ProjectionMatchesTheReferenceOnAnyOrbitAndGrid) {
  for (const bool portable : {false, true}) {
    if (portable && GetParam() == BackendKind::cpu) break;
    operators_.emplace(GetParam(), OperatorOptions{.portable_kernel = portable, .least_tiled_samples = 0});
    for (const Scene& scene : scenes()) {
      const Volume body = body_on(scene.grid);
      const ProjectionStack stack = projected(body, scene);
      EXPECT_LT(error_of(stack, body), kMostError) << scene.name;
      EXPECT_TRUE(std::isfinite(dot_of(pixels_of(stack), pixels_of(stack)))) << scene.name;
    }
  }
}

TEST_P(Operator, AFewSteepRaysInTheMiddleOfARowMissNoSlice) {
  // These voxels are long along the beam, so only the middle columns' rays climb by more than a slice a voxel.
  const Scene scene{"", Grid::centered({20, 64, 200}, {8, 1, 0.5}), 65, 31, {pose_on({500, 750}, 90, {4, 4})}};
  const Volume layers = volume_of(scene.grid, [](Vec3 at) { return kWaterPerMm * (1 + std::sin(250 * at.z)); });
  EXPECT_LT(error_of(projected(layers, scene), layers), 2 * kMostError);
}

TEST_P(Operator, ProjectionMatchesExactSpheres) {
  const Phantom phantom = ball_with_beads(0.8);
  for (const Scene& scene : {circle("circle", 5, 360), tilted("tilted", 50)}) {
    const Volume volume = Volume::zeros(Grid::centered({80, 80, 80}, {1, 1, 1}), PixelType::float32);
    float* voxel = volume.voxels<float>().data();
    for_each_voxel(volume, [&](Vec3 at, float) {
      for (int corner = 0; corner < 8; ++corner) {
        const Vec3 offset{(corner & 1) - 0.5, (corner >> 1 & 1) - 0.5, (corner >> 2) - 0.5};
        *voxel += static_cast<float>(phantom.attenuation_at(at + offset / 2) / 8);
      }
      ++voxel;
    });
    const ProjectionStack stack = projected(volume, scene);
    for (int view = 0; view < stack.views(); ++view) {
      const std::vector<float> exact = phantom.project(scene.poses[view], scene.columns, scene.rows).pixels;
      const std::span<const float> ours(stack.view(view), exact.size());
      const double squares = dot_of(ours, ours) - 2 * dot_of(ours, exact) + dot_of(exact, exact);
      EXPECT_LT(std::sqrt(squares / static_cast<double>(exact.size())), 0.005 * std::ranges::max(exact)) << scene.name;
      EXPECT_NEAR(dot_of(ours, exact) / dot_of(exact, exact), 1, 0.002) << scene.name;
    }
  }
}

TEST_P(Operator, BackprojectionIsProjectionsTranspose) {
  for (const Scene& scene : scenes()) {
    // Pixels that are wider than the bumps below, or rays that start among them, are not smooth data.
    if (scene.name == "very coarse pixels" || scene.name == "the source inside the grid" ||
        scene.name == "thin and wide")
      continue;
    const Volume bump =
        volume_of(scene.grid, [](Vec3 at) { return std::exp(-5 * std::pow(norm(at - Vec3{0.2, -0.1, 0.1}), 2)); });
    const ProjectionStack waves = operators().to_host(stack_for(scene));
    for (int view = 0; view < waves.views(); ++view) {
      for (int pixel = 0; pixel < scene.columns * scene.rows; ++pixel) {
        const int column = pixel % scene.columns, row = pixel / scene.columns;
        waves.view(view)[pixel] = static_cast<float>(1.2 + std::sin(0.05 * column + 0.08 * row + 0.01 * view));
      }
    }
    const double forward = dot_of(pixels_of(projected(bump, scene)), pixels_of(waves));
    const double back =
        dot_of(bump.voxels<float>(), backprojected(waves, scene.grid, waves.all_views()).voxels<float>());
    EXPECT_NEAR(back / forward, 1, 0.01) << scene.name;
  }
}

TEST_P(Operator, SubsetsTouchOnlyTheirViewsAndAddUpToTheWhole) {
  const Scene scene = circle("", 48, 60);
  const Volume body = body_on(scene.grid);
  const ProjectionStack whole = projected(body, scene), stack = stack_for(scene);
  const std::vector<int> some{40, 3, 17};
  operators().project(body, stack, some);
  const ProjectionStack part = operators().to_host(stack);
  std::vector<int> others;
  for (int view = 0; view < part.views(); ++view) {
    const std::span<const float> pixels(part.view(view), part.view_pixels());
    if (std::ranges::count(some, view) == 0) {
      others.push_back(view);
      EXPECT_EQ(dot_of(pixels, pixels), 0);
    } else {
      EXPECT_LT(largest_difference(pixels, std::span(whole.view(view), part.view_pixels())), 0.005);
    }
  }
  const Volume all = backprojected(whole, scene.grid, whole.all_views()), sum = backprojected(whole, scene.grid, some);
  operators().backproject(whole, sum, others);
  EXPECT_LT(largest_difference(sum.voxels<float>(), all.voxels<float>()),
            0.004 * std::ranges::max(all.voxels<float>()));
}

TEST_P(Operator, MetalAndTinyValuesKeepTheirDigits) {
  for (const Scene& scene : {circle("dense", 40, 50), circle("scattered", 5, 360), tilted("tilted", 15)}) {
    for (const double per_mm : {1e-12, 1.0, 1e9}) {
      const Volume solid = volume_of(scene.grid, [&](Vec3 at) { return norm(at) < 0.9 ? per_mm : 0; });
      EXPECT_LT(error_of(projected(solid, scene), solid), kMostError) << scene.name << per_mm;
    }
    // Rays that miss a screw of a thousand times the water's attenuation must not suffer from it.
    const Volume body = body_on(scene.grid),
                 screw = volume_of(scene.grid, [](Vec3 at) { return norm(at) < 0.1 ? 20 : 0; });
    const ProjectionStack plain = projected(body, scene), shadow = projected(screw, scene);
    EXPECT_LT(error_of(shadow, screw), kMostError) << scene.name;
    std::ranges::transform(body.voxels<float>(), screw.voxels<float>(), body.voxels<float>().begin(), std::plus());
    const ProjectionStack both = projected(body, scene);
    for (int view = 0; view < both.views(); ++view) {
      const auto upper_rows = [&](const ProjectionStack& stack) {
        return std::span(stack.view(view), 20 * scene.columns);
      };
      EXPECT_LT(largest_difference(upper_rows(both), upper_rows(plain)), 0.005) << scene.name;
    }
  }
}

TEST_P(Operator, AStackThatDoesNotFitIsStreamedWithTheSameResult) {
  Scene scene = circle("", 44, 50, 0.2);
  scene.columns = 1000;
  scene.rows = 900;
  scene.grid = Grid::centered({24, 24, 24}, {4, 4, 4});
  const Volume body = body_on(scene.grid);
  const ProjectionStack resident = stack_for(scene);
  operators().project(body, resident, resident.all_views());

  Operators tight(GetParam(), {.gpu_memory_limit = resident.bytes(), .least_tiled_samples = 0});
  const ProjectionStack streamed = tight.make_stack(scene.columns, scene.rows, scene.poses);
  EXPECT_EQ(streamed.location, Location::host);
  tight.project(body, streamed, streamed.all_views());
  EXPECT_TRUE(std::ranges::equal(pixels_of(streamed), pixels_of(operators().to_host(resident))));
  EXPECT_TRUE(std::ranges::equal(backprojected(streamed, scene.grid, streamed.all_views()).voxels<float>(),
                                 backprojected(resident, scene.grid, streamed.all_views()).voxels<float>()));
  EXPECT_TRUE(std::ranges::equal(pixels_of(tight.to_host(tight.binned(streamed, 4))),
                                 pixels_of(operators().to_host(operators().binned(resident, 4)))));
}

TEST_P(Operator, WhatExceedsTheGpusMemoryLimitIsRefused) {
  const Scene scene = circle("", 30, 360);
  const Volume volume = Volume::zeros(scene.grid, PixelType::float32);
  Operators tight(GetParam(), {.gpu_memory_limit = volume.bytes() / 2});
  const ProjectionStack stack = tight.make_stack(scene.columns, scene.rows, scene.poses, Location::host);
  const auto projecting = [&] { tight.project(volume, stack, stack.all_views()); };
  const auto reconstructing = [&] { tight.fdk(stack, volume, stack.all_views()); };
  if (GetParam() == BackendKind::cpu) {
    EXPECT_NO_THROW(projecting());
    EXPECT_NO_THROW(reconstructing());
  } else {
    EXPECT_THAT(projecting, is_refused_with("gpu.memory_limit_gb"));
    EXPECT_THAT(reconstructing, is_refused_with("gpu.memory_limit_gb"));
  }
}

TEST_P(Operator, RecycledMemoryIsClearedAndGivesWayUnderALimit) {
  const Scene scene = circle("", 30, 360);
  const Grid large = Grid::centered({200, 200, 200}, {1, 1, 1}), half = Grid::centered({200, 200, 100}, {1, 1, 1});
  Operators tight(GetParam(), {.gpu_memory_limit = Volume{large}.bytes(), .recycles = true});
  for (const Grid& grid : {large, large, half, large}) {
    const Volume volume = tight.make_volume(grid);
    EXPECT_EQ(std::ranges::max(tight.to_host(volume).voxels<float>()), 0);
    tight.apply(Fill{elements_of(volume), 1});
  }
  const ProjectionStack stack = tight.make_stack(scene.columns, scene.rows, scene.poses, Location::host);
  EXPECT_NO_THROW(tight.fdk(stack, Volume::zeros(scene.grid, PixelType::float32), stack.all_views()));
}

TEST_P(Operator, ProjectionMatchesTheReferenceAtTinyAndOddSizes) {
  std::mt19937 random(4);
  const auto one_of = [&](std::initializer_list<int> values) { return values.begin()[random() % values.size()]; };
  for (int trial = 0; trial < 60; ++trial) {
    const double pixel_mm = one_of({3, 10, 20, 70}) / 10.0, tilt_deg = one_of({0, 0, 20});
    Scene scene = moved(circle("", one_of({1, 3, 33}), one_of({20, 360}), pixel_mm, {.transpose = trial % 4 == 0}),
                        [=](Vec3 point, int) { return rotated(point, {1, 0, 0}, radians(tilt_deg)); });
    scene.columns = one_of({7, 16, 33});
    scene.rows = one_of({5, 17, 65});
    scene.grid =
        Grid::centered({one_of({1, 2, 17}), one_of({1, 3, 33}), one_of({1, 7, 40})}, {4, 4, 1.0 * one_of({1, 5})});
    // All are positive. Values that cancelled along a ray would leave their rounding errors beside a small peak.
    const Volume ramp =
        volume_of(scene.grid, [](Vec3 at) { return kWaterPerMm * (2 + at.x / 40 - std::sin(at.y * at.z / 900) / 2); });
    const ProjectionStack stack = projected(ramp, scene);
    if (std::ranges::max(pixels_of(stack)) == 0) continue;  // Every ray passes beside so small a grid.
    // On the GPU, one sample on a sharp edge is good to 1% of the step, and a ray may have no more than that one.
    EXPECT_LT(error_of(stack, ramp), GetParam() == BackendKind::cuda ? 0.01 : 25 * kMostError) << trial;
  }
}

TEST_P(Operator, ABinnedStackKeepsItsPlace) {
  const Scene scene = circle("", 5, 360, 1);
  const Volume bump = volume_of(scene.grid, [](Vec3 at) { return std::exp(-5 * dot(at, at)); });
  const ProjectionStack fine = stack_for(scene);
  operators().project(bump, fine, fine.all_views());
  const ProjectionStack binned = operators().to_host(operators().binned(fine, 3));
  EXPECT_EQ(elements_of(binned).size, (Index3{33, 22, 5}));
  EXPECT_LT(error_of(binned, bump), 0.001);
}

TEST_P(Operator, FdkIsTheReconstructorsAndUndoesProjection) {
  auto setup = Scanner().setup();
  setup.volume.mask_outside = false;
  const Grid& grid = setup.volume.grid;
  const Scene scene{"", grid, setup.detector.columns, setup.detector.rows, setup.geometry.poses};
  const Volume bump = volume_of(grid, [](Vec3 at) { return kWaterPerMm * std::exp(-8 * dot(at, at)); });
  const ProjectionStack on_host = projected(bump, scene), stack = stack_for(scene);
  operators().copy(on_host, stack);
  const Volume volume = operators().make_volume(grid);
  operators().fdk(stack, volume, stack.all_views(), setup.filter, true);
  EXPECT_LT(largest_difference_hu(operators().to_host(volume), bump), 25);

  std::vector<Frame> frames;
  std::vector<int> even;
  for (int view = 0; view < stack.views(); ++view) {
    frames.push_back({PixelType::float32, stack.columns, stack.rows, {on_host.data, on_host.view(view)}});
    if (view % 2 == 0) even.push_back(view);
  }
  EXPECT_LT(largest_difference_hu(operators().to_host(volume), reconstruct(setup, frames, GetParam()).volume), 2);
  const Volume from_half = Volume::zeros(grid, PixelType::float32);
  operators().fdk(on_host, from_half, even);
  EXPECT_LT(largest_difference_hu(from_half, bump), 25);
}

TEST_P(Operator, BadArgumentsAreRefusedByName) {
  const Scene scene = circle("", 5, 50);
  ProjectionStack stack = stack_for(scene);
  Volume volume = operators().make_volume(scene.grid);
  const auto projecting = [&](const std::vector<int>& views) {
    return [&, views] { operators().project(volume, stack, views); };
  };
  EXPECT_THAT(projecting({5}), is_refused_with("no view 5"));
  EXPECT_THAT(projecting({1, 2, 1}), is_refused_with("view 1 is named twice"));
  EXPECT_THAT([&] { operators().fdk(stack, volume, stack.all_views()); }, is_refused_with("arc"));
  stack.poses[2].row_step = {};
  EXPECT_THAT(projecting({2}), is_refused_with("pose of view 2"));
  volume.grid.step[2] = volume.grid.step[0];
  EXPECT_THAT(projecting({0}), is_refused_with("one plane"));
}

RUN_ON_BOTH_BACKENDS(Operator);

TEST(CpuOperators, RefuseToCopyGpuMemory) {
  Operators operators(BackendKind::cpu);
  const Volume on_gpu{Grid::centered({2, 2, 2}, {1, 1, 1}), PixelType::float32, Location::gpu};
  EXPECT_THAT([&] { operators.to_host(on_gpu); }, is_refused_with("GPU memory"));
}

}  // namespace
}  // namespace conestream::test
