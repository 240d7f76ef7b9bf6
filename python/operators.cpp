#include "python/operators.hpp"

#include <dlpack/dlpack.h>
#include <pybind11/stl.h>

#include <conestream/operators.hpp>

#include "python/interpreter.hpp"

namespace conestream::python {
namespace {

using namespace py::literals;

/// An array whose shape the package has checked. It is held for as long as this lasts, with the GIL.
class HeldFloats {
 public:
  HeldFloats(const py::object& array, const std::string& what, bool is_written) {
    if (py::isinstance<py::capsule>(array)) {
      read_capsule(array, what);
    } else {
      buffer_ = array.cast<py::buffer>().request(is_written);  // The package has made it contiguous float32.
      floats_ = {static_cast<float*>(buffer_.ptr), static_cast<std::size_t>(buffer_.size)};
    }
  }

  FloatsView<float> written() const { return floats_; }
  FloatsView<const float> read() const { return {floats_.values, floats_.count, floats_.is_on_gpu}; }

 private:
  /// The capsule keeps its name, and so itself lets go of the tensor when the caller drops it.
  void read_capsule(const py::object& capsule, const std::string& what) {
    const auto* managed = static_cast<const DLManagedTensor*>(PyCapsule_GetPointer(capsule.ptr(), "dltensor"));
    if (managed == nullptr) throw py::error_already_set();
    const DLTensor& tensor = managed->dl_tensor;
    if (tensor.dtype.code != kDLFloat || tensor.dtype.bits != 32 || tensor.dtype.lanes != 1) {
      throw py::type_error(what + " must be of float32");
    }
    const DLDeviceType device = tensor.device.device_type;
    const bool is_on_gpu = device == kDLCUDA || device == kDLCUDAManaged;
    if (!is_on_gpu && device != kDLCPU && device != kDLCUDAHost) {
      throw py::value_error(what + " must be in host memory or on a CUDA device");
    }
    std::int64_t count = 1;
    for (int axis = tensor.ndim - 1; axis >= 0; --axis) {
      if (tensor.strides != nullptr && tensor.shape[axis] > 1 && tensor.strides[axis] != count) {
        throw py::value_error(what + " must be contiguous, with the last index the fastest");
      }
      count *= tensor.shape[axis];
    }
    floats_ = {reinterpret_cast<float*>(static_cast<std::byte*>(tensor.data) + tensor.byte_offset),
               static_cast<std::size_t>(count), is_on_gpu};
  }

  py::buffer_info buffer_;
  FloatsView<float> floats_{nullptr, 0};
};

template <auto kOperator>
void apply(ScanOperators& operators, const py::object& given, const std::string& what, const py::object& out,
           const ScanOperators::Views& views) {
  const HeldFloats from(given, what, false), to(out, "out", true);
  without_gil([&] { (operators.*kOperator)(from.read(), to.written(), views); });
}

template <class... Arguments>
std::unique_ptr<ScanOperators> made(const Arguments&... arguments) {
  auto operators = without_gil([&] { return std::make_unique<ScanOperators>(arguments...); });
  flush_log();
  return operators;
}

using PoseRow = std::array<Point, 4>;

std::unique_ptr<ScanOperators> for_poses(const std::vector<PoseRow>& table, int columns, int rows,
                                         std::array<int, 3> size, Point origin_mm, const std::array<Point, 3>& step_mm,
                                         int processor, int gpu) {
  std::vector<ViewPose> poses;
  poses.reserve(table.size());
  for (const PoseRow& row : table) poses.push_back({row[0], row[1], row[2], row[3]});
  return made(poses, columns, rows, VoxelGrid{size, origin_mm, step_mm}, static_cast<Processor>(processor), gpu);
}

std::vector<PoseRow> poses_of(const ScanOperators& operators) {
  std::vector<PoseRow> table;
  for (const ViewPose& pose : operators.poses()) {
    table.push_back({pose.source_mm, pose.center_mm, pose.column_step_mm, pose.row_step_mm});
  }
  return table;
}

}  // namespace

void bind_operators(py::module_& module) {
  const auto for_config = [](const Config& config, int processor) {
    return made(config, static_cast<Processor>(processor));
  };
  py::class_<ScanOperators>(module, "Operators")
      .def_static("for_config", for_config, "config"_a, "processor"_a)
      .def_static("for_poses", for_poses, "poses"_a, "columns"_a, "rows"_a, "size"_a, "origin_mm"_a, "step_mm"_a,
                  "processor"_a, "gpu"_a)
      .def("processor", [](const ScanOperators& operators) { return static_cast<int>(operators.processor()); })
      .def("columns", &ScanOperators::columns)
      .def("rows", &ScanOperators::rows)
      .def("poses", poses_of)
      .def("grid", &ScanOperators::grid)
      .def("project", apply<&ScanOperators::project>, "given"_a, "what"_a, "out"_a, "views"_a)
      .def("backproject", apply<&ScanOperators::backproject>, "given"_a, "what"_a, "out"_a, "views"_a)
      .def("fdk", apply<&ScanOperators::fdk>, "given"_a, "what"_a, "out"_a, "views"_a);
}

}  // namespace conestream::python
