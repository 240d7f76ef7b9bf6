#include "io/scanners/rtk_geometry.hpp"

#include "core/error.hpp"
#include "core/support/text.hpp"
#include "io/files/xml_file.hpp"

namespace conestream {
namespace {

double number_in(const XmlFile& file, pugi::xml_node element, std::string_view text) {
  const std::optional<double> value = parse_number(text);
  if (!value) file.refuse(element, fmt::format("{} in <{}> is not a finite number", in_quotes(text), element.name()));
  return *value;
}

/// A parameter that all views share stands once under the root, and one that is 0 is left out.
double parameter(const XmlFile& file, pugi::xml_node projection, const char* name) {
  const pugi::xml_node element = projection.child(name) ? projection.child(name) : file.root().child(name);
  return element ? number_in(file, element, element.child_value()) : 0;
}

RtkView read_view(const XmlFile& file, pugi::xml_node projection) {
  if (parameter(file, projection, "RadiusCylindricalDetector") != 0) {
    file.refuse(projection, "the detector is cylindrical, and only flat ones are supported");
  }
  const pugi::xml_node matrix = projection.child("Matrix");
  const std::vector<std::string_view> words = words_of(matrix.child_value(), " \t\r\n");
  if (words.size() != 12) file.refuse(projection, "a <Projection> needs a <Matrix> of twelve numbers");
  RtkView view{.gantry_deg = parameter(file, projection, "GantryAngle")};
  for (std::size_t row = 0; row < 12; row += 4) {
    const auto stated = [&](std::size_t column) { return number_in(file, matrix, words[row + column]); };
    // RTK turns about y: our point (x, y, z) is its (x, z, -y).
    view.matrix.at(row) = stated(0);
    view.matrix.at(row + 1) = -stated(2);
    view.matrix.at(row + 2) = stated(1);
    view.matrix.at(row + 3) = stated(3);
  }
  return view;
}

}  // namespace

std::vector<RtkView> read_rtk_geometry(const std::filesystem::path& path) {
  const XmlFile file(path, "RTKThreeDCircularGeometry");
  std::vector<RtkView> views;
  for (const pugi::xml_node projection : file.root().children("Projection")) {
    views.push_back(read_view(file, projection));
  }
  if (views.empty()) file.refuse(file.root(), "there is no <Projection>");
  return views;
}

}  // namespace conestream
