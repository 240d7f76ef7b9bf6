#include "stages/physics/spectrum.hpp"

#include <cmath>

#include "tests/support/refusal.hpp"

namespace conestream {
namespace {

double water_integral(const Spectrum& spectrum, double mm) {
  double passed = 0;
  for (std::size_t line = 0; const double share : spectrum.signal_shares()) {
    passed += share * std::exp(-mm * Material::water().per_mm(spectrum.lines()[line++].kev));
  }
  return -std::log(passed);
}

TEST(Materials, HaveNistsAttenuation) {
  EXPECT_NEAR(Material::water().per_mm(60), 0.02059, 2e-5);
  EXPECT_NEAR(Material::named("AL").per_mm(100), 0.1704 * 0.2699, 1e-4);
  EXPECT_NEAR(Material::named("CsI").per_mm(40), 22.97 * 0.451, 0.05);
  for (const std::string& name : Material::names()) {
    const Material material = Material::named(name);
    EXPECT_NEAR(material.photoelectric_per_mm(50) + material.compton_per_mm(50) + material.rayleigh_per_mm(50),
                material.per_mm(50), 1e-9);
  }
  EXPECT_THAT([] { Material::named("Xx"); }, test::is_refused_with("unknown material", "cobalt-chrome"));
}

// The line integrals of 50 and 400 mm of water are those that SpekPy 2.5.4 gives for a 12 degree anode.
TEST(Spectrum, OfATubeHardensAsAnotherProgramsDoes) {
  for (const auto& [kv, thin, thick] :
       std::vector<std::array<double, 3>>{{60, 1.331, 9.721}, {110, 1.057, 7.913}, {150, 0.981, 7.350}}) {
    const Spectrum spectrum({.kv = {100}, .filtration = {{"Al", 3}, {"Cu", 0.1}}}, kv);
    EXPECT_NEAR(water_integral(spectrum, 50), thin, 0.015 * thin) << kv;
    EXPECT_NEAR(water_integral(spectrum, 400), thick, 0.01 * thick) << kv;
  }
}

TEST(Spectrum, MergingKeepsTheTransmission) {
  BeamSettings beam{.scintillator = Layer{"CsI", 0.6}};
  for (int step = 0; step < 1300; ++step) beam.spectrum.push_back({20 + step / 10.0, 1300.0 - step});
  const Spectrum merged(beam);
  EXPECT_LE(merged.lines().size(), 64);
  for (const double mm : {50, 400}) {
    double air = 0, passed = 0;
    for (const auto& [kev, photons] : beam.spectrum) {
      air += photons * merged.response(kev);
      passed += photons * merged.response(kev) * std::exp(-mm * Material::water().per_mm(kev));
    }
    EXPECT_NEAR(water_integral(merged, mm), -std::log(passed / air), 1e-3);
  }
}

TEST(Spectrum, AScintillatorMissesHardPhotons) {
  EXPECT_EQ(Spectrum({.kv = {120}}).response(100), 100);
  const Spectrum thin({.kv = {120}, .scintillator = Layer{"CsI", 0.6}});
  EXPECT_NEAR(thin.response(20), 20, 0.1);
  EXPECT_NEAR(thin.response(100), 37, 3);  // It stops 42% of them, and a tenth of their energy gets out again.
}

}  // namespace
}  // namespace conestream
