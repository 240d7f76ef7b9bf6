#pragma once

#include <pybind11/pybind11.h>

namespace conestream::python {

void bind_session(pybind11::module_& module);

}  // namespace conestream::python
