#pragma once

#include <string>
#include <string_view>
#include <vector>

/// What matter does to X-rays. The cross sections come from xraylib.
namespace conestream {

/// Refined values are the attenuation at this energy.
constexpr double kReferenceKev = 70;

/// The span of the cross sections. Beyond it, a material has those at the nearer end.
constexpr double kLowestKev = 1, kHighestKev = 800;

constexpr double kElectronKev = 510.999;

class Material {
 public:
  struct Element {
    int atomic_number = 0;
    double mass_share = 0;
  };

  /// An element's symbol, or one of names(). Case does not matter. Throws an InputError for anything else.
  static Material named(std::string_view name);
  static std::vector<std::string> names();

  static const Material& water();
  static const Material& fat();
  static const Material& bone();  ///< Cortical.
  static const Material& titanium();
  static const Material& steel();

  const std::vector<Element>& elements() const { return elements_; }
  double grams_per_ml() const { return grams_per_ml_; }

  /// The attenuation, and its three parts.
  double per_mm(double kev) const;
  double photoelectric_per_mm(double kev) const;
  double compton_per_mm(double kev) const;
  double rayleigh_per_mm(double kev) const;

 private:
  Material(std::vector<Element> elements, double grams_per_ml);

  std::vector<Element> elements_;
  double grams_per_ml_;
};

}  // namespace conestream
