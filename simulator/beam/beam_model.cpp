#include "simulator/beam/beam_model.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/support/statistics.hpp"
#include "pipeline/refine/scatter_estimator.hpp"
#include "simulator/spectrum.hpp"

namespace conestream::simulation {
namespace {

/// The whole phantom on a coarse grid, in attenuation per mm at 70 keV.
Volume coarse_body(const Phantom& phantom) {
  constexpr int kMostVoxels = 104, kSamples = 2;
  const auto [least, most] = phantom.bounds();
  const Vec3 extent = most - least;
  const double voxel_mm = std::max({extent.x, extent.y, extent.z, 1e-3}) / kMostVoxels;
  const auto count = [&](int axis) { return static_cast<int>(std::ceil(extent[axis] / voxel_mm)) + 2; };
  Volume body = phantom.sampled(
      Grid::centered({count(0), count(1), count(2)}, voxel_mm * Vec3{1, 1, 1}, (least + most) / 2), kSamples);
  const auto scale = static_cast<float>(Material::water().per_mm(kReferenceKev) / kWaterPerMm);
  for (float& per_mm : body.voxels<float>()) per_mm = std::max(per_mm * scale, 0.0F);
  return body;
}

/// Where one of `count` pixels lies among `coarse_count` that span the same length. It goes on straight at the ends.
struct Between {
  int below, above;
  float share;

  Between(int index, int count, int coarse_count) {
    const double place = (index + 0.5) * coarse_count / count - 0.5;
    below = std::clamp(static_cast<int>(place), 0, std::max(coarse_count - 2, 0));
    above = std::min(below + 1, coarse_count - 1);
    share = static_cast<float>(place - below);
  }

  float of(const float* values, std::ptrdiff_t stride = 1) const {
    return values[below * stride] + share * (values[above * stride] - values[below * stride]);
  }
};

}  // namespace

BeamModel::BeamModel(const Setup& setup, const Phantom& phantom, std::vector<Pose> poses, const OpenField& lit,
                     BackendKind backend)
    : beam_(setup.beam),
      columns_(setup.detector.columns),
      rows_(setup.detector.rows),
      poses_(std::move(poses)),
      primary_(phantom) {
  std::vector<ScatterView> views;
  for (int view = 0; view < std::ssize(poses_); ++view) {
    const Spectrum& spectrum = spectra_.try_emplace(kv_of(view), beam_, kv_of(view)).first->second;
    views.push_back({poses_[view], &spectrum, lit});
  }
  if (beam_.scatter == 0) return;
  ScatterEstimator estimator(backend, setup.gpu.devices.front());
  scatter_ = estimator.estimate(coarse_body(phantom), views, columns_, rows_, ScatterEstimator::Effort::fine);
}

double BeamModel::kv_of(int view) const { return beam_.kv.empty() ? 0 : beam_.kv.at(beam_.kv.size() > 1 ? view : 0); }

Image<float> BeamModel::primary(int view) const {
  return primary_.signal(Transmission(spectra_.at(kv_of(view))), poses_.at(view), columns_, rows_);
}

void BeamModel::add_scatter(int view, Image<float>& signal) const {
  if (scatter_.views() == 0) return;
  std::vector<Between> across;
  across.reserve(columns_);
  for (int column = 0; column < columns_; ++column) across.emplace_back(column, columns_, scatter_.columns);
  std::vector<float> coarse_row(scatter_.columns);
  for (int row = 0; row < rows_; ++row) {
    const Between down(row, rows_, scatter_.rows);
    for (int column = 0; column < scatter_.columns; ++column) {
      coarse_row[column] = static_cast<float>(beam_.scatter) * down.of(scatter_.view(view) + column, scatter_.columns);
    }
    for (int column = 0; column < columns_; ++column)
      signal.at(column, row) += std::max(across[column].of(coarse_row.data()), 0.0F);
  }
}

std::vector<double> BeamModel::water_polynomial() const {
  const Transmission transmission(Spectrum(beam_, beam_.kv.empty() ? 0 : median(beam_.kv)));
  return conestream::water_polynomial([&](double integral) { return transmission({static_cast<float>(integral)}); });
}

}  // namespace conestream::simulation
