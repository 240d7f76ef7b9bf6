#pragma once

#include <pybind11/pybind11.h>

namespace conestream::python {

/// Each function gives a dictionary with the fields of its class in conestream/_calibration.py.
void bind_calibration(pybind11::module_& module);

}  // namespace conestream::python
