#include "python/calibration.hpp"

#include <pybind11/stl.h>
#include <pybind11/stl/filesystem.h>

#include <atomic>
#include <deque>

#include "calib/files.hpp"
#include "calib/qa/document.hpp"
#include "calib/report/qa_report.hpp"
#include "calib/report/reports.hpp"
#include "config/limits.hpp"
#include "library/boundary.hpp"
#include "library/frames.hpp"
#include "library/result.hpp"
#include "python/buffers.hpp"
#include "python/interpreter.hpp"
#include "stages/frames/frame_check.hpp"

namespace conestream::python {
namespace {

using detail::Access;
using namespace py::literals;
using Buffers = std::vector<py::buffer>;

/// A calibration reads frames all along, and so is stopped by refusing it the next.
class Calibrating {
 public:
  FrameReader reader_of(const Frames& frames, const Detector& detector) const {
    for (const FrameView& view : frames.views()) detail::check_frame_view(view, detector);
    return [this, &frames](int index) {
      if (is_stopped_) throw Cancelled();
      return detail::frame_of(frames.views().at(index));
    };
  }

  template <class Work>
  auto run(const Work& work) {
    return interruptibly([&] { return detail::with_public_errors(work); }, [&] { is_stopped_ = true; });
  }

 private:
  std::atomic<bool> is_stopped_ = false;
};

template <class Fit>
struct Finding {
  Fit fit;
  Report report;
};

template <class Fit>
Finding(Fit, Report) -> Finding<Fit>;

/// It refers to its arguments.
RecordedScan scan_of(const Setup& setup, const Frames& frames, const Calibrating& calibrating) {
  detail::check_frame_count(frames.views().size(), setup.geometry);
  return {setup, [&setup, read = calibrating.reader_of(frames, setup.detector)](int view) {
            Frame frame = read(view);
            check_frame_values(frame, setup.detector.values, setup.detector.flat_field);
            return frame;
          }};
}

/// `calibrate` takes the scan, and gives a Finding.
template <class Calibrate>
auto calibrate_scan(const Config& config, const Buffers& buffers, const Calibrate& calibrate) {
  const Frames frames(buffers);
  Calibrating calibrating;
  return calibrating.run([&] { return calibrate(scan_of(Access::setup_of(config), frames, calibrating)); });
}

py::dict with_report(const Report& report, py::dict fields) {
  fields["summary"] = report.text();
  fields["warnings"] = report.warnings();
  fields["html"] = report.html();
  return fields;
}

template <class T>
Memory memory_of(Image<T> image) {
  return Memory::given(std::move(image.pixels), image.rows, image.columns);
}

py::dict detector(const Buffers& dark_buffers, const Buffers& flat_buffers, const Buffers& afterglow_buffers) {
  const Frames darks(dark_buffers), flats(flat_buffers), afterglow(afterglow_buffers);
  Calibrating calibrating;
  auto [panel, report] = calibrating.run([&] {
    if (darks.views().empty() || flats.views().empty()) throw InputError("both darks and flats are needed");
    const Detector like{darks.views()[0].columns, darks.views()[0].rows};
    const auto [least, most] = limits::kDetectorSide;
    if (std::min(like.columns, like.rows) < least || std::max(like.columns, like.rows) > most) {
      throw InputError("a frame's sides must have {} to {} pixels, not {}x{}", least, most, like.columns, like.rows);
    }
    const auto series = [&](const char* name, const Frames& frames) {
      const FrameReader reader = detail::naming(name, [&] { return calibrating.reader_of(frames, like); });
      return Series{name, static_cast<int>(frames.views().size()), reader};
    };
    const DetectorCalibration fit =
        calibrate_detector(series("darks", darks), series("flats", flats), series("afterglow", afterglow));
    return Finding{fit, report_on(fit, {})};
  });
  std::vector<std::pair<double, double>> lag;
  if (panel.lag) {
    for (const auto& [share, decay] : panel.lag->terms) lag.emplace_back(share, decay);
  }
  return with_report(report, py::dict("dark"_a = memory_of(panel.darks.mean), "flat"_a = memory_of(panel.flats.mean),
                                      "bad_pixels"_a = memory_of(panel.bad_pixels()), "lag"_a = lag));
}

py::dict axis(const Config& config, const Buffers& frames) {
  const auto [found, report] = calibrate_scan(config, frames, [](const RecordedScan& scan) {
    const AxisCalibration fit = calibrate_axis(scan);
    return Finding{fit, report_on(fit, scan)};
  });
  Setup setup = Access::setup_of(config);
  setup.geometry = circular_geometry(found.circle, setup.geometry.angles_deg, setup.detector);
  const auto [u, v] = found.circle.offset_mm;
  return with_report(
      report, py::dict("config"_a = Access::config_of(std::move(setup)), "offset_mm"_a = std::pair(u, v),
                       "roll_deg"_a = found.circle.roll_deg, "offset_error_mm"_a = found.offset_error_mm,
                       "roll_error_deg"_a = found.roll_error_deg, "direction_confirmed"_a = found.direction_confirmed));
}

/// As geometry.vectors has them.
Memory vectors_of(const Geometry& geometry, Orientation orientation) {
  std::vector<double> numbers;
  for (const Pose& delivered : geometry.poses) {
    std::ranges::copy(row_of(as_upright(delivered, orientation)), std::back_inserter(numbers));
  }
  return Memory::given(std::move(numbers), geometry.views(), std::tuple_size_v<PoseRow>);
}

py::dict beads(const Config& config, const Buffers& frames, const std::filesystem::path& phantom, bool recenter) {
  const auto [found, report] = calibrate_scan(config, frames, [&](const RecordedScan& scan) {
    const std::vector<Bead> table = read_bead_table(phantom);
    const PoseFrame frame = recenter ? PoseFrame::orbit : PoseFrame::phantom;
    const BeadCalibration fit = calibrate_beads(scan, table, frame);
    return Finding{fit, report_on(fit, scan, table, frame)};
  });
  Setup setup = Access::setup_of(config);
  setup.geometry = found.geometry;
  return with_report(report,
                     py::dict("config"_a = Access::config_of(setup),
                              "vectors"_a = vectors_of(found.geometry, setup.detector.orientation),
                              "nominal_deg"_a = found.geometry.angles_deg, "residual_pixels"_a = found.residual));
}

py::dict water(const Config& config, const std::vector<Buffers>& buffers, const std::vector<double>& diameters_mm,
               std::optional<double> kv, std::optional<double> scatter) {
  const std::deque<Frames> frames(buffers.begin(), buffers.end());
  const BeamRequest request{kv, scatter, diameters_mm};
  Setup setup = Access::setup_of(config);
  Calibrating calibrating;
  const auto [found, report] = calibrating.run([&] {
    std::vector<RecordedScan> scans;
    scans.reserve(frames.size());
    for (const Frames& scan : frames) scans.push_back(scan_of(Access::setup_of(config), scan, calibrating));
    if (request.is_for_beam(setup, scans.size())) {
      const BeamCalibration fit = calibrate_beam(scans, request, choose_backend("auto"));
      return Finding{fit, report_on(fit)};
    }
    const WaterCalibration fit = calibrate_water(scans.front(), request.only_diameter_mm());
    return Finding{BeamCalibration{.beam = setup.beam, .water = fit}, report_on(fit)};
  });
  found.apply_to(setup);
  py::object beam = py::none();
  if (!found.scans.empty()) {
    beam = py::dict("kv"_a = found.kv, "filtration"_a = py::dict("Al"_a = found.beam.filtration.front().mm),
                    "scatter"_a = found.beam.scatter);
  }
  return with_report(
      report, py::dict("config"_a = Access::config_of(std::move(setup)), "water_per_mm"_a = found.water.water_per_mm,
                       "beam_hardening"_a = found.water.beam_hardening,
                       "beam_hardening_range"_a = found.water.thickest_integral, "beam"_a = beam));
}

py::dict check_phantom(const py::buffer& voxels, Point origin_mm, const std::array<Point, 3>& step_mm,
                       const std::optional<std::filesystem::path>& limits,
                       const std::optional<std::filesystem::path>& baseline) {
  const py::buffer_info buffer = voxels.request();
  const VolumeView volume = volume_in(buffer, origin_mm, step_mm);
  const auto [document, report] = Calibrating().run([&] {
    const qa::Assessment assessment =
        qa::assess(qa::analyse_phantom(detail::volume_of(volume)), limits ? qa::read_limits(*limits) : qa::Limits{},
                   baseline ? std::optional(qa::read_baseline(*baseline)) : std::nullopt);
    return Finding{qa::to_document(assessment), report_on(assessment, "")};
  });
  return with_report(report, py::dict("json"_a = document));
}

}  // namespace

void bind_calibration(py::module_& module) {
  module.def("calibrate_detector", detector, "darks"_a, "flats"_a, "afterglow"_a);
  module.def("calibrate_axis", axis, "config"_a, "frames"_a);
  module.def("calibrate_beads", beads, "config"_a, "frames"_a, "phantom"_a, "recenter"_a);
  module.def("calibrate_water", water, "config"_a, "scans"_a, "diameters_mm"_a, "kv"_a, "scatter"_a);
  module.def("qa", check_phantom, "voxels"_a, "origin_mm"_a, "step_mm"_a, "limits"_a, "baseline"_a);
}

}  // namespace conestream::python
