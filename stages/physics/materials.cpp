#include "stages/physics/materials.hpp"

#include <fmt/ranges.h>
#include <xraylib.h>

#include <algorithm>
#include <memory>

#include "core/error.hpp"
#include "core/support/text.hpp"

namespace conestream {
namespace {

using Elements = std::vector<Material::Element>;

constexpr int kHeaviestElement = 92;

/// Either one of xraylib's NIST compounds, or a mix of elements.
struct Recipe {
  std::string_view name;
  double grams_per_ml;
  const char* compound;
  Elements elements = {};
};

const std::vector<Recipe>& recipes() {
  static const std::vector<Recipe> all{
      {"water", 1, "Water, Liquid"},
      // The adipose tissue of ICRU Report 44.
      {"fat", 0.95, nullptr, {{1, 0.114}, {6, 0.598}, {7, 0.007}, {8, 0.278}, {11, 0.001}, {16, 0.001}, {17, 0.001}}},
      {"muscle", 1.04, "Muscle, Skeletal"},
      {"bone", 1.92, "Bone, Cortical (ICRP)"},
      {"air", 0.001205, "Air, Dry (near sea level)"},
      {"pmma", 1.19, "Polymethyl Methacralate (Lucite, Perspex)"},
      {"aluminium", 2.699, nullptr, {{13, 1}}},
      {"copper", 8.96, nullptr, {{29, 1}}},
      {"titanium", 4.54, nullptr, {{22, 1}}},
      // Stainless steel, and the cobalt alloy with 28% of chromium and 6% of molybdenum.
      {"steel", 8, nullptr, {{26, 0.70}, {24, 0.18}, {28, 0.10}, {25, 0.02}}},
      {"cobalt-chrome", 8.3, nullptr, {{27, 0.66}, {24, 0.28}, {42, 0.06}}},
      {"csi", 4.51, "Cesium Iodide"},
      {"gos", 7.44, "Gadolinium Oxysulfide"},
  };
  return all;
}

std::string_view usual_name(std::string_view name) {
  if (name == "aluminum") return "aluminium";
  if (name == "gd2o2s" || name == "gadox") return "gos";
  return name;
}

Elements elements_of(const Recipe& recipe) {
  if (recipe.compound == nullptr) return recipe.elements;
  const std::unique_ptr<compoundDataNIST, decltype(&FreeCompoundDataNIST)> compound(
      GetCompoundDataNISTByName(recipe.compound, nullptr), FreeCompoundDataNIST);
  if (!compound) throw Error("xraylib does not know {}", recipe.compound);
  Elements elements(compound->nElements);
  for (int at = 0; at < compound->nElements; ++at) elements[at] = {compound->Elements[at], compound->massFractions[at]};
  return elements;
}

using CrossSection = double (*)(int atomic_number, double kev, xrl_error** error);

double attenuation(const Material& material, CrossSection cm2_per_gram, double kev) {
  const double tabulated_kev = std::clamp(kev, kLowestKev, kHighestKev);
  double sum = 0;
  for (const auto& [atomic_number, mass_share] : material.elements()) {
    sum += mass_share * cm2_per_gram(atomic_number, tabulated_kev, nullptr);
  }
  return sum * material.grams_per_ml() / 10;
}

}  // namespace

Material::Material(std::vector<Element> elements, double grams_per_ml)
    : elements_(std::move(elements)), grams_per_ml_(grams_per_ml) {}

Material Material::named(std::string_view name) {
  const std::string typed = lower_case(name);
  for (const Recipe& recipe : recipes()) {
    if (recipe.name == usual_name(typed)) return {elements_of(recipe), recipe.grams_per_ml};
  }
  if (typed.size() == 1 || typed.size() == 2) {
    const std::string symbol = upper_case(typed.substr(0, 1)) + typed.substr(1);
    const int number = SymbolToAtomicNumber(symbol.c_str(), nullptr);
    if (number > 0 && number <= kHeaviestElement) return {{{number, 1}}, ElementDensity(number, nullptr)};
  }
  throw InputError("unknown material {}. Give an element's symbol, such as Al, or one of {}", in_quotes(name),
                   fmt::join(names(), ", "));
}

std::vector<std::string> Material::names() {
  std::vector<std::string> names;
  for (const Recipe& recipe : recipes()) names.emplace_back(recipe.name);
  return names;
}

const Material& Material::water() {
  static const Material material = named("water");
  return material;
}

const Material& Material::fat() {
  static const Material material = named("fat");
  return material;
}

const Material& Material::bone() {
  static const Material material = named("bone");
  return material;
}

const Material& Material::titanium() {
  static const Material material = named("titanium");
  return material;
}

const Material& Material::steel() {
  static const Material material = named("steel");
  return material;
}

double Material::per_mm(double kev) const { return attenuation(*this, CS_Total, kev); }
double Material::photoelectric_per_mm(double kev) const { return attenuation(*this, CS_Photo, kev); }
double Material::compton_per_mm(double kev) const { return attenuation(*this, CS_Compt, kev); }
double Material::rayleigh_per_mm(double kev) const { return attenuation(*this, CS_Rayl, kev); }

}  // namespace conestream
