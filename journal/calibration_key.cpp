#include "journal/calibration_key.hpp"

#include "core/setup.hpp"
#include "journal/fields.hpp"

namespace conestream {
namespace {

// Users have files under these keys, so nothing in this file may change. That is why it spells out the record whose
// checksum release 0.1 took, and does not use the declarations of the settings, which grow.
constexpr std::string_view kRestOfTheRecord =
    R"("geometry":{"views":0,"circle":null,"angles_deg":[],"poses":[]},)"
    R"("volume":{"size":[0,0,0],"voxel_mm":[1.0,1.0,1.0],"first_voxel_mm":[0.0,0.0,0.0],"water_per_mm":null,)"
    R"("mask_outside":true},"filter":{"window":"hann","cutoff":1.0},)"
    R"("corrections":{"truncation":true,"rings":false,"beam_hardening":[]})";

}  // namespace

std::uint32_t calibration_key(const Setup& setup) {
  using namespace journal;
  const Detector& detector = setup.detector;
  const std::optional<Rectangle>& air = detector.air_region;
  std::string data;
  const Json settings{{"columns", detector.columns},
                      {"rows", detector.rows},
                      {"pixel_mm", detector.pixel_mm},
                      {"values", detector.values == Values::intensity ? "intensity" : "line_integrals"},
                      {"air_region", air ? Json{air->column, air->row, air->width, air->height} : Json()},
                      {"transpose", detector.orientation.transpose},
                      {"flip_columns", detector.orientation.flip_columns},
                      {"flip_rows", detector.orientation.flip_rows},
                      {"binning", detector.binning},
                      {"dark", put_image(detector.flat_field.dark, data)},
                      {"flat", put_image(detector.flat_field.flat, data)},
                      {"flat_dose", or_null(detector.flat_field.dose)},
                      {"bad_pixels", put_image(detector.bad_pixels, data)}};
  std::string text = fmt::format(R"({{"record":"setup","protocol":{},"patient_position":null,"detector":{},{}}})",
                                 text_of(setup.protocol), text_of(settings), kRestOfTheRecord);
  return Record{std::move(text), Bytes::owning(std::move(data))}.checksum();
}

}  // namespace conestream
