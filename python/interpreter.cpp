#include "python/interpreter.hpp"

#include <unistd.h>

#include <conestream/conestream.hpp>
#include <mutex>
#include <utility>
#include <vector>

namespace conestream::python {
namespace {

template <class Item>
class Mailbox {
 public:
  void post(Item item) {
    const std::scoped_lock lock(mutex_);
    items_.push_back(std::move(item));
  }

  std::vector<Item> collect() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(items_, {});
  }

 private:
  std::mutex mutex_;
  std::vector<Item> items_;
};

// Never destroyed, since there is no interpreter by then.
auto& dropped_buffers = *new Mailbox<std::unique_ptr<py::buffer_info>>;
auto& log_lines = *new Mailbox<std::pair<LogLevel, std::string>>;

}  // namespace

ReleasedGil::~ReleasedGil() {
  try {
    PyEval_RestoreThread(thread_);
  } catch (...) {
    // Python before 3.14 ends such a thread by unwinding it, which would abort here. Later ones hang it, like this.
    while (true) pause();
  }
  dropped_buffers.collect();
}

std::shared_ptr<const py::buffer_info> hold(const py::buffer& buffer) {
  return {new py::buffer_info(buffer.request()),
          [](py::buffer_info* held) { dropped_buffers.post(std::unique_ptr<py::buffer_info>(held)); }};
}

void collect_log() {
  set_log_handler([](LogLevel level, const std::string& line) { log_lines.post({level, line}); });
}

void flush_log() {
  for (const auto& [level, line] : log_lines.collect()) {
    const char* method = level == LogLevel::info ? "info" : level == LogLevel::warning ? "warning" : "error";
    const py::object logger = py::module_::import("logging").attr("getLogger")("conestream");
    logger.attr(method)("%s", py::bytes(line).attr("decode")("utf-8", "replace"));
  }
}

}  // namespace conestream::python
