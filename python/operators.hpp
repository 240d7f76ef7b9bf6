#pragma once

#include <pybind11/pybind11.h>

namespace conestream::python {

/// Arrays cross as DLPack capsules, or by the buffer protocol.
void bind_operators(pybind11::module_& module);

}  // namespace conestream::python
