#include "io/tables/spectrum_file.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "io/files/file.hpp"
#include "io/tables/table.hpp"

namespace conestream {
namespace {

namespace fs = std::filesystem;

/// SpekCalc writes its inputs as small tables above this line.
constexpr std::string_view kSpekCalcMark = "CALCULATED SPECTRUM";
constexpr std::string_view kSpekPyMark = "# spekpy version";

/// The energy comes first, and the photons second.
std::vector<TableRow> rows_by_position(const fs::path& path, std::size_t most_columns) {
  std::vector<TableRow> rows = read_table(path, kSpekCalcMark);
  if (rows[0].values.size() < 2 || rows[0].values.size() > most_columns) {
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

std::vector<TableRow> rows_of(const fs::path& path) {
  const std::string text = read_text_file(path);
  // SpekPy's third column is the part of the second that comes from characteristic lines.
  if (text.find(kSpekPyMark) != std::string::npos) return rows_by_position(path, 3);
  if (text.find(kSpekCalcMark) != std::string::npos) return rows_by_position(path, 2);
  for (const std::string_view energy : {"kev", "energy_kev"}) {
    if (auto rows = find_columns(path, {energy, "photons"})) return std::move(*rows);
  }
  return rows_by_position(path, 2);
}

}  // namespace

std::vector<SpectrumLine> read_spectrum(const fs::path& path) {
  std::vector<SpectrumLine> lines;
  for (const TableRow& row : rows_of(path)) lines.push_back({row.values[0], row.values[1]});
  return lines;
}

}  // namespace conestream
