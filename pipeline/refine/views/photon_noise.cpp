#include "pipeline/refine/views/photon_noise.hpp"

#include <algorithm>
#include <cmath>

#include "core/setup.hpp"
#include "core/support/statistics.hpp"
#include "pipeline/refine/arrays.hpp"
#include "stages/steps/element_step.hpp"

namespace conestream {
namespace {

struct Sample {
  float difference, mean, log_dose;
};

std::vector<Sample> samples_for(Operators& operators, const MeasuredScan& scan, const MeasuredViews& views) {
  constexpr int kSamples = 30'000;
  const Elements measured = elements_of(views.integrals);
  const Index3 stride = lattice_stride(measured.size, kSamples);
  const Grid lattice{{measured.size[0] / stride[0], measured.size[1] / stride[1], measured.size[2] / stride[2]}};
  const Volume differences = operators.make_volume(lattice), means = operators.make_volume(lattice);
  operators.apply(SampleNoise{measured, views.open(), elements_of(differences), elements_of(means), stride});
  const std::vector<float> difference = downloaded(operators, differences), mean = downloaded(operators, means);
  std::vector<Sample> samples;
  for (std::size_t index = 0; index < mean.size(); ++index) {
    const std::size_t view = index / lattice.offset(0, 0, 1) * stride[2] + stride[2] / 2;
    if (std::isfinite(mean[index]))
      samples.push_back({difference[index], mean[index], scan.frames[view].correction.log_dose});
  }
  return samples;
}

template <class Function>
std::vector<float> each_of(const std::vector<Sample>& samples, Function function) {
  std::vector<float> values(samples.size());
  std::ranges::transform(samples, values.begin(), function);
  return values;
}

}  // namespace

PhotonNoise measure_photon_noise(Operators& operators, const MeasuredScan& scan, const MeasuredViews& views) {
  constexpr float kThickestWithCounts = 15, kBodyShare = 0.3F, kLeastVariance = 1e-12F;
  std::vector<Sample> samples = samples_for(operators, scan, views);
  const float thick = quantile(each_of(samples, [](const Sample& sample) { return sample.mean; }), 0.99);
  std::erase_if(samples, [&](const Sample& sample) { return sample.mean < kBodyShare * thick; });

  PhotonNoise noise;
  const Setup& setup = *scan.setup;
  noise.has_counts =
      setup.detector.values == Values::intensity || setup.beam.is_stated() || thick < kThickestWithCounts;
  // A line integral's variance is 1 over the photons that arrive.
  const auto photons = [&](const Sample& sample) {
    return noise.has_counts ? std::exp(sample.log_dose - sample.mean) : 1;
  };
  const float deviation = robust_deviation(
      each_of(samples, [&](const Sample& sample) { return sample.difference * std::sqrt(photons(sample)); }));
  const float air_variance = std::max(deviation * deviation, kLeastVariance);
  for (const MeasuredFrame& frame : scan.frames) {
    noise.air_variances.push_back(air_variance / photons({0, 0, frame.correction.log_dose}));
  }
  noise.usual_integral = median(each_of(samples, [](const Sample& sample) { return sample.mean; }));
  noise.usual_variance = air_variance / std::max(median(each_of(samples, photons)), kLeastVariance);
  return noise;
}

}  // namespace conestream
