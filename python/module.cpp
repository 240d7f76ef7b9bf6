// conestream._core: the C++ library, call for call. The package beside it gives it Python's manners.
#include <pybind11/stl.h>
#include <pybind11/stl/filesystem.h>

#include <conestream/conestream.hpp>

#include "python/buffers.hpp"
#include "python/calibration.hpp"
#include "python/interpreter.hpp"
#include "python/operators.hpp"

namespace conestream::python {
namespace {

using namespace py::literals;
using Buffers = std::vector<py::buffer>;
using Number = std::optional<double>;
using Released = py::call_guard<ReleasedGil>;

/// A message may quote a file whose bytes are not UTF-8.
void set_error(PyObject* type, const std::exception& error) {
  PyErr_SetObject(type, py::bytes(error.what()).attr("decode")("utf-8", "replace").ptr());
}

void bind_errors(py::module_& module) {
  py::register_local_exception<Cancelled>(module, "Cancelled", PyExc_RuntimeError);
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      std::rethrow_exception(std::move(thrown));
    } catch (const FileError& error) {
      set_error(PyExc_OSError, error);
    } catch (const std::invalid_argument& error) {
      set_error(PyExc_ValueError, error);
    }
  });
}

/// Each gives a changed copy, so that no Config changes under another thread.
template <auto kSet>
Config with_frames(Config config, const Buffers& buffers) {
  const Frames frames(buffers);
  return without_gil([&] { return kSet(config, frames.views()); });
}

Config set_dark(Config& config, const std::vector<FrameView>& frames) { return config.set_dark(frames); }
Config set_flat(Config& config, const std::vector<FrameView>& frames) { return config.set_flat(frames); }
Config set_bad_pixels(Config& config, const std::vector<FrameView>& map) { return config.set_bad_pixels(map.at(0)); }

void bind_config(py::module_& module) {
  py::class_<VoxelGrid>(module, "VoxelGrid")
      .def_readonly("size", &VoxelGrid::size)
      .def_readonly("origin_mm", &VoxelGrid::origin_mm)
      .def_readonly("step_mm", &VoxelGrid::step_mm);
  py::class_<Config>(module, "Config")
      .def_static("from_file", &Config::from_file, "path"_a, Released())
      .def_static("from_yaml", &Config::from_yaml, "text"_a, "folder"_a, Released())
      .def("with_dark", with_frames<set_dark>, "frames"_a)
      .def("with_flat", with_frames<set_flat>, "frames"_a)
      .def("with_bad_pixels", with_frames<set_bad_pixels>, "frames"_a)
      .def(
          "with_patient_position",
          [](Config config, const std::string& position) { return config.set_patient_position(position); },
          "position"_a)
      .def("columns", &Config::columns)
      .def("rows", &Config::rows)
      .def("views", &Config::views)
      .def("grid", &Config::grid);
}

py::dict statistics_of(const Segment& segment) {
  const SegmentStatistics& found = segment.statistics();
  return py::dict("voxel_count"_a = found.voxel_count, "millilitres"_a = found.millilitres, "lower"_a = found.lower,
                  "upper"_a = found.upper, "mean"_a = found.mean, "deviation"_a = found.deviation,
                  "bounds"_a = std::pair(found.bounds.first, found.bounds.last), "centroid"_a = found.centroid,
                  "centroid_mm"_a = found.centroid_mm, "touches_edge"_a = found.touches_edge,
                  "touches_box"_a = found.touches_box);
}

Growth make_growth(std::vector<Voxel> seeds, std::vector<Point> seeds_mm, Number lower, Number upper, Number tolerance,
                   int connectivity, std::optional<std::array<Voxel, 2>> box, std::vector<Voxel> against,
                   std::vector<Point> against_mm, Number fill_mm) {
  Growth growth{std::move(seeds), lower, upper, tolerance, connectivity, std::move(seeds_mm)};
  if (box) growth.box = {(*box)[0], (*box)[1]};
  growth.against = std::move(against);
  growth.against_mm = std::move(against_mm);
  growth.fill_mm = fill_mm;
  return growth;
}

/// The package has made the buffer contiguous, aligned and native.
Segment grow_in(const py::buffer& voxels, Point origin_mm, const std::array<Point, 3>& step_mm, const Growth& growth) {
  const py::buffer_info buffer = voxels.request();
  const FrameView first = frame_in(buffer);
  VolumeView volume;
  volume.voxels = first.pixels, volume.type = first.type;
  volume.grid = {{first.columns, first.rows, py::int_(buffer.shape[0]).cast<int>()}, origin_mm, step_mm};
  return without_gil([&] { return grow(volume, growth); });
}

void bind_regions(py::module_& module) {
  py::class_<Growth>(module, "Growth")
      .def(py::init(&make_growth), "seeds"_a, "seeds_mm"_a, "lower"_a, "upper"_a, "tolerance"_a, "connectivity"_a,
           "box"_a, "against"_a, "against_mm"_a, "fill_mm"_a);
  py::class_<Segment>(module, "Segment")
      .def("statistics", statistics_of)
      .def(
          "mask", [](const Segment& segment) { return Memory::shared(segment, segment.mask(), segment.grid()); },
          Released())
      .def("save", &Segment::save, "path"_a, Released());
  module.def("grow", grow_in, "voxels"_a, "origin_mm"_a, "step_mm"_a, "growth"_a);
}

void bind_result(py::module_& module) {
  py::class_<Result>(module, "Result")
      .def("status", [](const Result& result) { return static_cast<int>(result.status()); })
      .def("findings",
           [](const Result& result) {
             py::list all;
             for (const auto& [severity, code, text] : result.findings()) {
               all.append(py::make_tuple(static_cast<int>(severity), code, text));
             }
             return all;
           })
      .def("views_used", &Result::views_used)
      .def("missing_views", &Result::missing_views)
      .def("warnings", &Result::warnings)
      .def("voxels", [](const Result& result) { return Memory::shared(result, result.voxels(), result.grid()); })
      .def("grid", &Result::grid)
      .def("is_hounsfield", &Result::is_hounsfield)
      .def("grow", &Result::grow, "growth"_a, Released())
      .def("save", &Result::save, "path"_a, Released())
      .def("save_dicom", &Result::save_dicom, "folder"_a, "fields"_a, Released());
}

/// The result, and why it failed if it did. Brief work is not worth a thread to listen for Ctrl-C.
template <class Work>
std::pair<Result, std::string> concluded(Session& session, bool is_brief, const Work& work) {
  const auto conclude = [&]() -> std::pair<Result, std::string> {
    try {
      return {work(), ""};
    } catch (const ScanFailed& error) {
      return {error.result(), error.what()};
    }
  };
  auto outcome = is_brief ? without_gil(conclude) : interruptibly(conclude, [&] { session.cancel(); });
  flush_log();
  return outcome;
}

void push(Session& session, int view, const py::buffer& frame, Number angle_deg, Number dose, bool copy) {
  auto lent = hold(frame);
  const FrameView pixels = frame_in(*lent);
  const ReleasedGil released;
  const auto held = std::move(lent);  // Dropped before the GIL is back, and so given back then.
  copy ? session.push(view, pixels, {angle_deg, dose}) : session.lend(view, pixels, held, {angle_deg, dose});
}

void push_flat_field(Session& session, const Buffers& buffers, bool is_flat, Number dose) {
  const Frames frames(buffers);
  const ReleasedGil released;
  for (const FrameView& frame : frames.views()) is_flat ? session.push_flat(frame, dose) : session.push_dark(frame);
}

std::optional<Memory> live_slice(const Session& session, int axis, int index) {
  std::optional<Slice> slice = session.slice(axis, index);
  if (!slice) return std::nullopt;
  return Memory::given(std::move(slice->pixels), slice->rows, slice->columns);
}

auto finish(Session& session, bool is_brief) {
  return concluded(session, is_brief, [&] { return session.finish(); });
}

auto reconstruct_all(Session& session, const Buffers& buffers, const std::vector<std::pair<Number, Number>>& measured,
                     bool is_brief) {
  const Frames frames(buffers);
  std::vector<Readings> readings;
  readings.reserve(measured.size());
  for (const auto& [angle_deg, dose] : measured) readings.push_back({angle_deg, dose});
  return concluded(session, is_brief, [&] { return session.reconstruct(frames.views(), readings); });
}

/// A session waits for its threads as it ends, and drops the frames that it was lent.
struct EndSession {
  void operator()(const Session* session) const {
    without_gil([&] { delete session; });
  }
};

Session* make_session(const Config& config, int processor, bool is_live) {
  auto session = without_gil([&] {
    return std::make_unique<Session>(config, static_cast<Processor>(processor), is_live ? Pace::live : Pace::stored);
  });
  flush_log();
  return session.release();
}

void bind_session(py::module_& module) {
  py::class_<Session, std::unique_ptr<Session, EndSession>>(module, "Session")
      .def(py::init(&make_session), "config"_a, "processor"_a, "is_live"_a)
      .def("processor", [](const Session& session) { return static_cast<int>(session.processor()); })
      .def("begin", &Session::begin, Released())
      .def("push_flat_field", push_flat_field, "frames"_a, "is_flat"_a, "dose"_a)
      .def("push", push, "view"_a, "frame"_a, "angle_deg"_a, "dose"_a, "copy"_a)
      .def("views_pushed", &Session::views_pushed)
      .def("views_done", &Session::views_done)
      .def("slice", live_slice, "axis"_a, "index"_a, Released())
      .def("finish", finish, "is_brief"_a)
      .def("cancel", &Session::cancel, Released())
      .def("reconstruct", reconstruct_all, "frames"_a, "readings"_a, "is_brief"_a);
}

}  // namespace
}  // namespace conestream::python

PYBIND11_MODULE(_core, module) {
  using namespace conestream::python;
  collect_log();
  module.def("version", conestream::library_version);
  py::class_<Memory>(module, "Memory", py::buffer_protocol()).def_buffer(&Memory::buffer);
  bind_errors(module);
  bind_config(module);
  bind_regions(module);
  bind_result(module);
  bind_session(module);
  bind_operators(module);
  bind_calibration(module);
}
