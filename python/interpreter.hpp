#pragma once

#include <pybind11/pybind11.h>

#include <chrono>
#include <functional>
#include <future>
#include <memory>

/// Living with the GIL. No C++ thread ever asks for it: what needs it waits until a Python thread returns.
namespace conestream::python {

namespace py = pybind11;

/// Unlike pybind11's, it survives a daemon thread's return while the interpreter ends.
class ReleasedGil {
 public:
  ReleasedGil() = default;
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;
  ~ReleasedGil();

 private:
  PyThreadState* thread_ = PyEval_SaveThread();
};

/// Holds a buffer, and may be dropped without the GIL.
std::shared_ptr<const py::buffer_info> hold(const py::buffer& buffer);

/// From now on the library's lines are kept for flush_log(), which hands them to the logger "conestream".
void collect_log();
void flush_log();

template <class Work>
auto without_gil(const Work& work) {
  const ReleasedGil released;
  return work();
}

/// Runs long work on a thread of its own, while this one listens for Ctrl-C and calls `meanwhile` with the GIL, twenty
/// times a second. Either may raise an exception, and `stop` must then make the work end soon.
template <class Work, class Stop>
auto interruptibly(const Work& work, const Stop& stop, const std::function<void()>& meanwhile = {}) {
  auto result = std::async(std::launch::async, work);
  const auto is_done = [&] { return result.wait_for(std::chrono::milliseconds(50)) == std::future_status::ready; };
  while (!without_gil(is_done)) {
    try {
      if (PyErr_CheckSignals() != 0) throw py::error_already_set();
      if (meanwhile) meanwhile();
    } catch (const py::error_already_set&) {
      without_gil([&] {
        do stop();
        while (!is_done());
      });
      throw;
    }
  }
  return result.get();
}

}  // namespace conestream::python
