#include "calib/scan.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/error.hpp"
#include "cpu/filter/logarithms.hpp"
#include "pipeline/stream/reconstructor.hpp"
#include "stages/plan/scan_plan.hpp"

namespace conestream {
namespace {

Detector with_binning(Detector detector, int binning) {
  detector.binning = binning;
  return detector;
}

/// The same as PixelTables::line_integrals(), in the vector loops of the CPU's back end. They take uint16 and float32.
Image<float> line_integrals_in_vectors(const Frame& frame, const PixelTables& tables,
                                       const FrameCorrection& correction) {
  const PixelCorrection pixels = tables.correction();
  const BatchView view{.pixels = frame.pixels.get(),
                       .plan = {.is_float = frame.type == PixelType::float32, .correction = correction}};
  Image<float> result(frame.columns / pixels.binning, frame.rows / pixels.binning);
  std::vector<float> scratch(frame.columns);
  for (int row = 0; row < result.rows; ++row) {
    float* const integrals = &result.at(0, row);
    const auto fill = [&](OpenRow open) { return cpu::take_logarithms(pixels, view, open, scratch.data(), integrals); };
    visit_raw(view.plan, view.pixels,
              [&](const auto* raw) { return pixels.correct_row(raw, row, correction, integrals, fill); });
  }
  if (correction.saturates()) fill_saturated(result.pixels.data(), result.columns, result.rows, false);
  return result;
}

Image<float> reconstruct_slice(const RecordedScan& scan) {
  Reconstructor reconstructor(scan.setup, BackendKind::cpu, Reconstructor::Feed::stored);
  reconstructor.begin();
  for (int view = 0; view < scan.setup.geometry.views(); ++view) {
    reconstructor.add({view, [&scan, view] { return scan.frame(view); }});
  }
  const Volume volume = reconstructor.finish().volume;
  Image<float> slice(volume.grid.size[0], volume.grid.size[1]);
  std::ranges::copy(volume.voxels<float>(), slice.pixels.begin());
  return slice;
}

}  // namespace

double steady_kv(const RecordedScan& scan, int number) {
  constexpr double kSteadyShare = 0.02;
  const std::vector<double>& kv = scan.frame_kv.empty() ? scan.setup.beam.kv : scan.frame_kv;
  const auto [least, most] = std::ranges::minmax(kv);
  if (most - least <= kSteadyShare * most) return std::reduce(kv.begin(), kv.end()) / static_cast<double>(kv.size());
  if (scan.frame_kv.empty()) {
    throw InputError("beam.kv changes from view to view. Scan the water at one voltage, and state that, as with --kv");
  }
  throw InputError("the frames of scan {} state {:g} to {:g} kV: scan the water at one voltage", number, least, most);
}

int binning_for(const Detector& detector, int most_pixels) {
  constexpr int kFewestPixels = 8;
  const auto [narrow, wide] = std::minmax(detector.columns, detector.rows);
  return std::max(std::min((wide + most_pixels - 1) / most_pixels, narrow / kFewestPixels), 1);
}

Projections::Projections(const RecordedScan& scan, int binning)
    : frame_(scan.frame),
      detector_(with_binning(scan.setup.detector, binning)),
      tables_(detector_, water_curve_of(scan.setup.corrections)) {}

Image<float> Projections::at(int view) const {
  const Frame frame = frame_(view);
  const FrameCorrection correction = correction_for(frame, view);
  const bool suits_vectors = frame.type == PixelType::uint16 || frame.type == PixelType::float32;
  return suits_vectors ? line_integrals_in_vectors(frame, tables_, correction)
                       : tables_.line_integrals(frame, correction);
}

OpenField Projections::open_field(int view) const { return correction_for(frame_(view), view).open_field; }

FrameCorrection Projections::correction_for(const Frame& frame, int view) const {
  const auto dose = detector_.doses.empty() ? std::nullopt : std::optional(detector_.doses.at(view));
  return survey_frame(frame, tables_, dose).correction(detector_.binning);
}

void check_reconstructible(Setup setup, Geometry fitted, std::string_view advice) {
  const bool was_tilted = fit_orbit(setup.geometry).is_tilted();
  setup.geometry = std::move(fitted);
  try {
    const ScanPlan plan(setup);
    if (plan.orbit().is_tilted() && !was_tilted) {
      throw InputError("its axis is {:.1f} degrees from z, so every quick volume would be degraded",
                       plan.orbit().tilt_deg());
    }
  } catch (const InputError& error) {
    throw InputError("the fitted geometry cannot be reconstructed: {}{}", error.what(), advice);
  }
}

Slices reconstruct_slices(RecordedScan scan, int count, int most_pixels) {
  Setup& setup = scan.setup;
  setup.detector.binning = binning_for(setup.detector, most_pixels);
  setup.corrections.rings = false;
  const ScanPlan plan(setup);
  const Orbit& orbit = plan.orbit();
  Findings findings;
  report_orbit(orbit, findings);
  if (!findings.all().empty()) throw InputError("this calibration needs a scan whose orbit is a circle about z");
  const double radius_mm = plan.beam().field_radius_mm(orbit);
  const double top = orbit.radius * plan.beam().top_slope, bottom = orbit.radius * plan.beam().bottom_slope;
  const int side = std::min(std::max(plan.layout().columns, 64), most_pixels);
  const double pixel_mm = 2 * radius_mm / side, rise = count > 1 ? (top - bottom) / 4 / (count - 1) : 0;
  const double middle = std::clamp(0.0, (3 * bottom + top) / 4, (bottom + top) / 2);

  // One at a time: a volume of slices far apart would filter every row between them, and fill no vector.
  Slices slices{{}, pixel_mm, radius_mm};
  for (int k = 0; k < count; ++k) {
    const Vec3 center = orbit.center + Vec3{0, 0, middle + k * rise};
    setup.volume = {Grid::centered({side, side, 1}, {pixel_mm, pixel_mm, pixel_mm}, center)};
    slices.images.push_back(reconstruct_slice(scan));
  }
  return slices;
}

Image<float> smoothed(Image<float> image, int passes) {
  const int columns = image.columns;
  std::vector<float> above(columns), sums(columns + 2);  // The sums down each column have a border on both sides.
  for (int pass = 0; pass < passes; ++pass) {
    std::copy_n(image.pixels.begin(), columns, above.begin());
    for (int row = 0; row < image.rows; ++row) {
      float* const here = &image.at(0, row);
      const float* const below = &image.at(0, std::min(row + 1, image.rows - 1));
      for (int column = 0; column < columns; ++column)
        sums[column + 1] = above[column] + 2 * here[column] + below[column];
      sums.front() = sums[1];
      sums.back() = sums[columns];
      std::copy_n(here, columns, above.begin());
      for (int column = 0; column < columns; ++column)
        here[column] = (sums[column] + 2 * sums[column + 1] + sums[column + 2]) / 16;
    }
  }
  return image;
}

}  // namespace conestream
