#include "io/tables/spectrum_file.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "io/files/file.hpp"
#include "io/tables/table.hpp"

namespace conestream {
namespace {

std::vector<TableRow> rows_without_headings(const std::filesystem::path& path) {
  // SpekCalc writes its inputs as small tables above this line.
  std::vector<TableRow> rows = read_table(path, "CALCULATED SPECTRUM");
  // SpekPy's third column is the part of the second that comes from characteristic lines.
  const std::size_t width = rows[0].values.size();
  if (width != 2 && !(width == 3 && read_text_file(path).find("spekpy") != std::string::npos)) {
    throw InputError("{}, line {}: expected an energy and its photons. Head those two columns kev and photons",
                     path.string(), rows[0].line);
  }
  const auto energy = [](const TableRow& row) { return row.values[0]; };
  if (const auto fall = std::ranges::is_sorted_until(rows, {}, energy); fall != rows.end()) {
    throw InputError(
        "{}, line {}: the first column falls here, so it may not be the energy. Head the columns kev and photons",
        path.string(), fall->line);
  }
  return rows;
}

}  // namespace

std::vector<SpectrumLine> read_spectrum(const std::filesystem::path& path) {
  std::optional<std::vector<TableRow>> rows = find_columns(path, {"kev", "photons"});
  if (!rows) rows = find_columns(path, {"energy_kev", "photons"});
  if (!rows) rows = rows_without_headings(path);
  std::vector<SpectrumLine> lines;
  for (const TableRow& row : *rows) lines.push_back({row.values[0], row.values[1]});
  return lines;
}

}  // namespace conestream
