// The settings' keys can read picture files, which would take ITK. No journal may make them try, so trying is a crash.
#include <cstdlib>

#include "config/flat_field_files.hpp"
#include "io/images/bad_pixel_map.hpp"

namespace conestream {

Image<std::uint8_t> read_bad_pixel_map(const std::filesystem::path& /*path*/) { std::abort(); }
void read_dark_and_flat(const Setting& /*section*/, Detector& /*detector*/) { std::abort(); }

}  // namespace conestream
