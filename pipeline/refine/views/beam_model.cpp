#include "pipeline/refine/views/beam_model.hpp"

#include <algorithm>
#include <cmath>

#include "core/setup.hpp"
#include "core/support/statistics.hpp"
#include "pipeline/refine/arrays.hpp"
#include "pipeline/refine/views/photon_noise.hpp"
#include "stages/physics/materials.hpp"
#include "stages/steps/element_step.hpp"

namespace conestream {
namespace {

/// The body, continued along the axis for one free path beyond the cone. Little scatter comes back from further away.
Volume lengthened(const Volume& body, const ScanShape& shape, double water_per_mm) {
  const Grid& grid = body.grid;
  const Stretch lit = shape.heights_within(0);
  const double has_mm = (grid.size[2] * grid.voxel_mm().z - (lit.high - lit.low)) / 2;
  const double length_mm = std::clamp(1 / water_per_mm - has_mm, 0.0, grid.size[0] * grid.voxel_mm().x / 2);
  const int more = std::min(static_cast<int>(length_mm / grid.voxel_mm().z), grid.size[0]);
  const Grid longer{{grid.size[0], grid.size[1], grid.size[2] + 2 * more}, grid.position(0, 0, -more), grid.step};
  const Volume result = Volume::zeros(longer, PixelType::float32);
  for (int k = 0; k < longer.size[2]; ++k) {
    const float* const slice = &body.voxels<float>()[grid.offset(0, 0, clamp_index(k - more, grid.size[2]))];
    std::copy_n(slice, grid.offset(0, 0, 1), &result.voxels<float>()[longer.offset(0, 0, k)]);
  }
  return result;
}

/// The energy at which water has this attenuation, if that is softer than the reference.
double effective_kev(double water_per_mm) {
  constexpr double kSoftestKev = 15;
  double kev = kReferenceKev;
  while (kev > kSoftestKev && Material::water().per_mm(kev - 1) <= water_per_mm) --kev;
  return kev;
}

}  // namespace

BeamModel::BeamModel(Operators& operators, ScatterEstimator* estimator, const MeasuredScan& scan,
                     const ScanShape& shape, const MeasuredViews& finest)
    : operators_(operators),
      estimator_(estimator),
      shape_(shape),
      grid_share_(static_cast<float>(scan.setup->beam.scatter)),
      water_per_mm_(scan.setup->volume.water_per_mm),
      spectrum_of_view_(choose_spectra(scan)) {
  const PhotonNoise noise = measure_photon_noise(operators, scan, finest);
  has_counts_ = noise.has_counts;
  usual_integral_ = noise.usual_integral;
  usual_variance_ = noise.usual_variance;
  std::vector<float> facts(spectrum_of_view_.size() * RayModel::fact_count);
  for (std::size_t view = 0; view < spectrum_of_view_.size(); ++view) {
    facts[view * RayModel::fact_count + RayModel::spectrum] = spectrum_of_view_[view];
    facts[view * RayModel::fact_count + RayModel::variance_in_air] = noise.air_variances[view];
  }
  view_facts_ = uploaded(operators, facts, {RayModel::fact_count, finest.integrals.views(), 1});
  if (!has_spectrum()) return;

  water_per_mm_ = Material::water().per_mm(kReferenceKev);
  hardness_ = HardnessCurve::of_tissues();
  std::vector<float> table = HardeningTable::tabulate(spectra_);
  const Index3 size{HardeningTable::kAttenuations, HardeningTable::kHardnesses, static_cast<int>(spectra_.size())};
  hardening_table_ = uploaded(operators, table, size);
  const float worth = HardeningTable{{table.data(), size}}.hardness_worth(usual_integral_, median(spectrum_of_view_));
  bone_gain_ = 1 + worth * hardness_.bone_slope();
}

std::vector<float> BeamModel::choose_spectra(const MeasuredScan& scan) {
  constexpr double kWidestStep = 0.03;  // Of the voltage. Between two such spectra a straight line is right to 0.02%.
  const BeamSettings& beam = scan.setup->beam;
  std::vector<float> places(scan.frames.size());
  if (!beam.spectrum.empty()) spectra_.emplace_back(beam);
  if (beam.kv.empty()) return places;

  std::vector<double> voltages;
  voltages.reserve(places.size());
  for (const MeasuredFrame& frame : scan.frames) {
    voltages.push_back(frame.kv.value_or(beam.kv.at(beam.kv.size() > 1 ? frame.view : 0)));
  }
  const auto [least, most] = std::ranges::minmax(voltages);
  const double range = std::log(most / least), steps = std::ceil(range / kWidestStep);
  spectra_.emplace_back(beam, least);
  for (int step = 1; step <= steps; ++step)
    spectra_.emplace_back(beam, std::min(least * std::exp(range * step / steps), most));
  for (std::size_t view = 0; view < places.size() && steps > 0; ++view) {
    places[view] = static_cast<float>(steps * std::log(voltages[view] / least) / range);
  }
  return places;
}

TissueScale BeamModel::tissue_scale(float bulk) const {
  // A lighter bulk is lung or foam. What is five times as dense as that is no metal.
  constexpr float kLightestTissue = 0.015F;
  const double water = water_per_mm_.value_or(std::max(bulk, kLightestTissue));
  const auto bone_over_water = [](double kev) { return Material::bone().per_mm(kev) / Material::water().per_mm(kev); };
  // In aluminium or stone, that stuff takes the place of tissue.
  return {.soft = bulk > 2 * water ? bulk : static_cast<float>(water),
          .contrast = static_cast<float>(bone_over_water(effective_kev(water)) / bone_over_water(kReferenceKev))};
}

RayModel BeamModel::rays(const MeasuredViews& views) const {
  return {.measured = elements_of(views.integrals),
          .open = views.open(),
          .view_facts = elements_of(view_facts_),
          .variance_scale = 1 / views.merged_pixels,
          .scatter = elements_of(scatter_),
          .hardening = {elements_of(hardening_table_)},
          .has_counts = has_counts_};
}

void BeamModel::update_scatter(const Volume& body, const MeasuredViews& views, ScatterEstimator::Effort effort) {
  const ProjectionStack& measured = views.integrals;
  const std::vector<Pose> poses = poses_for(measured, shape_.columns, shape_.rows);
  std::vector<ScatterView> exposures;
  exposures.reserve(poses.size());
  for (std::size_t view = 0; view < poses.size(); ++view) {
    exposures.push_back({poses[view], &spectra_.at(std::lround(spectrum_of_view_[view])), shape_.open_fields[view]});
  }
  const ProjectionStack small =
      estimator_->estimate(lengthened(operators_.to_host(body), shape_, water_per_mm_.value_or(1)), exposures,
                           shape_.columns, shape_.rows, effort);
  const ProjectionStack pictures = zeros_like(operators_, small);
  operators_.copy(small, pictures);

  scatter_ = zeros_like(operators_, measured);
  const float across = static_cast<float>(small.columns) / static_cast<float>(measured.columns);
  const float down = static_cast<float>(small.rows) / static_cast<float>(measured.rows);
  const Elements scatter = elements_of(scatter_);
  operators_.apply(Resample{elements_of(pictures), scatter, {(across - 1) / 2, (down - 1) / 2, 0}, {across, down, 1}});
  operators_.apply(WeightedSum{scatter, grid_share_, scatter, 0, scatter});

  // The body was fitted with the scatter before this one, so it is still too thin or too thick. What the frames
  // measured says by how much, and so what scatter the right body would send.
  const ProjectionStack changes = zeros_like(operators_, measured), weights = zeros_like(operators_, measured);
  const ProjectionStack spare = zeros_like(operators_, measured);
  const Volume hardness = operators_.make_volume(body.grid);
  operators_.apply(FindHardness{elements_of(body), {}, elements_of(hardness), hardness_});
  operators_.project(body, changes, measured.all_views());
  operators_.project(hardness, weights, measured.all_views());
  operators_.apply(CompareSignals{rays(views), elements_of(changes), elements_of(weights)});
  constexpr double kBlur = 0.1;  // Of the panel's side.
  const Vec3 deviations{kBlur * measured.columns, kBlur * measured.rows, 0};
  for (const ProjectionStack& each : {changes, weights}) {
    blur(operators_, elements_of(each), elements_of(each), elements_of(spare), deviations);
  }
  operators_.apply(ScaleScatter{scatter, elements_of(changes), elements_of(weights)});
}

std::optional<double> BeamModel::scatter_to_primary(const MeasuredViews& views) const {
  constexpr int kSamples = 20'000;
  if (!scatter_.data) return std::nullopt;
  const std::vector<float> integrals = samples_of(operators_, elements_of(views.integrals), kSamples);
  const std::vector<float> scatter = samples_of(operators_, elements_of(scatter_), kSamples);
  std::vector<double> shares;
  for (std::size_t index = 0; index < integrals.size(); ++index) {
    if (integrals[index] > usual_integral_ / 2) shares.push_back(scatter[index] * std::exp(integrals[index]));
  }
  const double share = std::min(median(std::move(shares)), 0.99);
  return share / (1 - share);
}

}  // namespace conestream
