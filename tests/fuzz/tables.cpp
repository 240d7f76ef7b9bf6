#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "core/error.hpp"
#include "io/tables/spectrum_file.hpp"
#include "io/tables/table.hpp"
#include "tests/fuzz/targets.hpp"

namespace conestream::fuzz {
namespace {

void check(const std::vector<double>& values) {
  require(std::ranges::all_of(values, [](double value) { return std::isfinite(value); }), "numbers are finite");
}

void check(const std::vector<TableRow>& rows) {
  for (const TableRow& row : rows) {
    require(row.values.size() == rows.front().values.size(), "rows have one length");
    check(row.values);
  }
}

}  // namespace

void tables(std::string_view input) {
  const int file = memfd_create("table", MFD_CLOEXEC);
  require(write(file, input.data(), input.size()) == std::ssize(input), "the table is written");
  const std::string path = fmt::format("/proc/self/fd/{}", file);
  const std::function<void()> readings[] = {[&] { check(read_table(path)); }, [&] { read_spectrum(path); },
                                            [&] { check(read_columns(path, {"x_mm", "y_mm"})); },
                                            [&] { check(read_number_list(path, {"angle_deg", "angle"})); }};
  for (const auto& reading : readings) {
    try {
      reading();
    } catch (const InputError& error) {
      require(*error.what() != '\0', "a refusal has a cause");
    }
  }
  close(file);
}

}  // namespace conestream::fuzz
