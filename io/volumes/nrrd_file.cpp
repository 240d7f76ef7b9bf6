// The format is defined at https://teem.sourceforge.net/nrrd/format.html.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/error.hpp"
#include "core/support/text.hpp"
#include "io/files/file.hpp"
#include "io/volumes/text_header.hpp"
#include "io/volumes/volume_formats.hpp"
#include "io/volumes/voxel_files.hpp"

namespace conestream {
namespace {

namespace fs = std::filesystem;

/// The names of each PixelType, in its order. The first is written.
constexpr std::array<std::string_view, 8> kNrrdTypes{"unsigned char,uchar,uint8,uint8_t",
                                                     "signed char,int8,int8_t",
                                                     "unsigned short,ushort,unsigned short int,uint16,uint16_t",
                                                     "short,short int,signed short,signed short int,int16,int16_t",
                                                     "unsigned int,uint,uint32,uint32_t",
                                                     "int,signed int,int32,int32_t",
                                                     "float",
                                                     "double"};

bool is_among(std::string_view word, std::string_view choices) {
  return std::ranges::count(words_of(choices, ","), lower_case(word)) > 0;
}

/// Reads up to the empty line, or up to a list of files.
void read_nrrd_fields(TextHeader& header) {
  if (!header.next_line().value_or("").starts_with("NRRD")) {
    throw InputError("{} is not a NRRD file", header.path().string());
  }
  for (auto line = header.next_line(); line && !line->empty(); line = header.next_line()) {
    const std::string_view text = *line;
    const std::size_t colon = text.find(':');
    if (text.starts_with('#') || text.find(":=") < text.find(": ")) continue;  // A comment, or a program's own note.
    // Teem, the format's own reader, refuses this too. It could be the header's end or a gap in it.
    if (trimmed(text).empty()) {
      throw InputError("{} has a line of only spaces in its header: remove it, or empty it if it ends the header",
                       header.path().string());
    }
    if (colon == std::string_view::npos) {
      throw InputError("{} is cut off or damaged: {} is not a field", header.path().string(), in_quotes(text));
    }
    header.set(text.substr(0, colon), text.substr(colon + 1));
    if (header.has("data file") && header.words("data file", 1)[0] == "LIST") break;
  }
}

PixelType nrrd_type(const TextHeader& header) {
  const auto* known =
      std::ranges::find_if(kNrrdTypes, [&](std::string_view names) { return is_among(header.text("type"), names); });
  if (known == kNrrdTypes.end()) header.refuse("type", kVoxelTypesAdvice);
  return static_cast<PixelType>(known - kNrrdTypes.begin());
}

StoredVoxels::Encoding nrrd_encoding(const TextHeader& header) {
  const std::string_view name = header.text("encoding");
  if (is_among(name, "raw")) return StoredVoxels::Encoding::raw;
  if (is_among(name, "gz,gzip")) return StoredVoxels::Encoding::deflate;
  if (is_among(name, "txt,text,ascii")) return StoredVoxels::Encoding::decimal;
  if (is_among(name, "hex")) return StoredVoxels::Encoding::hex;
  header.refuse("encoding", "save it as raw or gzip");
}

double millimetres_per_unit(const TextHeader& header) {
  const std::map<std::string_view, double> known{{"nm", 1e-6},      {"um", 1e-3}, {"µm", 1e-3}, {"micron", 1e-3},
                                                 {"microns", 1e-3}, {"mm", 1},    {"cm", 10},   {"m", 1e3}};
  const auto units = words_of(header.has("space units") ? header.text("space units") : "", " \t\"");
  if (units.empty()) return 1;
  if (known.contains(units[0]) && std::ranges::count(units, units[0]) == std::ssize(units)) return known.at(units[0]);
  header.refuse("space units", "give one unit, such as mm or um");
}

/// A field such as "(1,0,0) none (0,1,0)", in LPS and millimetres.
std::vector<std::optional<Vec3>> nrrd_vectors(const TextHeader& header, std::string_view field, std::size_t count) {
  if (!header.has(field)) return std::vector<std::optional<Vec3>>(count);
  const std::string space = header.has("space") ? lower_case(header.text("space")) : "";
  const bool is_ras = space.starts_with("ras") || space.starts_with("right");
  const bool is_anterior = is_ras || space.starts_with("las") || space.find("anterior") != std::string::npos;
  const double unit = millimetres_per_unit(header);

  std::vector<std::optional<Vec3>> vectors;
  for (std::string_view rest = header.text(field); vectors.size() < count; rest = trimmed(rest)) {
    if (rest.starts_with("none")) {
      vectors.emplace_back();
      rest.remove_prefix(4);
      continue;
    }
    const std::size_t end = rest.find(')');
    if (!rest.starts_with('(') || end == std::string_view::npos) {
      header.refuse(field, fmt::format("it needs {} of the form (1,0,0)", count));
    }
    std::vector<double> parts;
    for (const std::string_view part : words_of(rest.substr(1, end - 1), ",")) {
      parts.push_back(parse_number(part).value_or(NAN));
    }
    const bool is_unknown = !parts.empty() && lower_case(trimmed(rest.substr(1))).starts_with("nan");
    const auto dimensions = static_cast<std::size_t>(header.integer_or("space dimension", 0, 1));
    if (parts.size() != (dimensions > 0 ? dimensions : space.ends_with('t') || space.ends_with("time") ? 4 : 3)) {
      header.refuse(field, "a vector needs a number for each dimension of the space");
    }
    parts.resize(3);
    const Vec3 lps = unit * Vec3{is_ras ? -parts[0] : parts[0], is_anterior ? -parts[1] : parts[1], parts[2]};
    vectors.push_back(is_unknown ? std::nullopt : std::optional(lps));
    rest.remove_prefix(end + 1);
  }
  return vectors;
}

/// A field with a number for each axis. It is NaN where none is known.
std::vector<double> per_axis(const TextHeader& header, std::string_view field, std::size_t count) {
  return header.has(field) ? header.numbers(field, count) : std::vector<double>(count, NAN);
}

/// Whether the axis leads from voxel to voxel, and not through the values of one. A list of pictures does.
bool leads_through_voxels(const TextHeader& header, std::size_t axis, std::size_t count) {
  if (!header.has("kinds")) return true;
  const std::string_view kind = header.words("kinds", count)[axis];
  return is_among(kind, "domain,space,time,none,???") || (is_among(kind, "list") && axis == 2 && count == 3);
}

Grid nrrd_grid(const TextHeader& header, const std::vector<long>& sizes) {
  const std::size_t count = sizes.size();
  const auto directions = nrrd_vectors(header, "space directions", count);
  const auto spacings = per_axis(header, "spacings", count), starts = per_axis(header, "axis mins", count);
  const auto ends = per_axis(header, "axis maxs", count);
  const std::string_view centers = header.has("centers") ? "centers" : "centerings";

  std::vector<StoredAxis> axes;
  Vec3 first_voxel;  // By the axes' own ends. It is NaN unless all of them state one.
  for (std::size_t axis = 0; axis < count; ++axis) {
    if (!leads_through_voxels(header, axis, count)) {
      if (sizes[axis] == 1) continue;
      throw InputError("{} has {} values a voxel, not one", header.path().string(), sizes[axis]);
    }
    // An axis without a direction lies along the world's, and may state its spacing or its two ends.
    const Vec3 along = axes.size() < 3 ? Grid{}.step.at(axes.size()) : Vec3{};
    const bool is_node = header.has(centers) && is_among(header.words(centers, count)[axis], "node");
    const auto steps = static_cast<double>(std::max(sizes[axis] - (is_node ? 1 : 0), 1L));
    const double spacing = std::isnan(spacings[axis]) ? (ends[axis] - starts[axis]) / steps : spacings[axis];
    axes.push_back({sizes[axis], directions[axis]});
    if (!directions[axis] && !std::isnan(spacing)) axes.back().step = spacing * along;
    first_voxel = first_voxel + (starts[axis] + (is_node ? 0 : spacing / 2)) * along;
  }
  if (std::isnan(norm(first_voxel))) first_voxel = {};
  return grid_of_axes(header.path(), axes, nrrd_vectors(header, "space origin", 1)[0].value_or(first_voxel));
}

/// The field is a name, or "LIST [D]", or "PATTERN FIRST LAST STEP [D]". Each file then holds D dimensions.
std::vector<fs::path> nrrd_files(TextHeader& header, const std::vector<long>& sizes) {
  const std::vector<std::string_view> words = words_of(header.text("data file"), " \t");
  std::vector<long> numbers;
  for (const std::string_view word : std::span(words).subspan(1)) {
    if (const auto number = parse_header_integer(word)) numbers.push_back(*number);
  }
  const bool is_list = words[0] == "LIST";
  const bool is_pattern = numbers.size() >= 3 && words[0].find('%') != std::string_view::npos;
  if (!is_list && !is_pattern) return {header.path().parent_path() / header.text("data file")};

  auto files = is_list ? listed_files(header)
                       : numbered_files(header, "data file", words[0], numbers[0], numbers[1], numbers[2]);
  const long held = numbers.size() > (is_list ? 0 : 3) ? numbers.back() : std::ssize(sizes) - 1;
  const auto beyond = std::span(sizes).subspan(std::clamp(held, 0L, std::ssize(sizes)));
  const long count = std::ssize(files), needed = std::accumulate(beyond.begin(), beyond.end(), 1L, std::multiplies());
  if (beyond.empty() ? count == 0 || sizes.back() % count != 0 : count != needed) {
    header.refuse("data file", fmt::format("{} files do not fit its sizes", count));
  }
  return files;
}

std::string nrrd_vector(Vec3 a) { return fmt::format("({})", header_numbers(a, ",")); }

}  // namespace

StoredVoxels read_nrrd_header(const fs::path& path) {
  TextHeader header(path, TextHeader::Names::loose);
  read_nrrd_fields(header);
  const std::vector<long> sizes = header.integers("sizes", header.integers("dimension", 1, 1)[0], 1);
  StoredVoxels stored{.grid = nrrd_grid(header, sizes), .type = nrrd_type(header), .encoding = nrrd_encoding(header)};
  if (size_of(stored.type) > 1 && stored.encoding != StoredVoxels::Encoding::decimal) {
    if (!is_among(header.text("endian"), "little,big")) header.refuse("endian", "it is little or big");
    stored.is_big_endian = is_among(header.text("endian"), "big");
  }
  stored.start = header.has("data file") ? 0 : header.bytes_read();
  stored.files = header.has("data file") ? nrrd_files(header, sizes) : std::vector{path};
  stored.skipped_lines = header.integer_or("line skip", 0, 0);
  const long skipped = header.integer_or("byte skip", 0, -1);
  stored.skipped_bytes = skipped < 0 ? std::nullopt : std::optional<std::size_t>(skipped);
  return stored;
}

void write_nrrd(const fs::path& path, const Volume& volume) {
  const Grid& grid = volume.grid;
  const bool is_detached = extension_of(path) == ".nhdr";
  const std::string header = fmt::format(
      "NRRD0004\n"
      "type: {}\n"
      "dimension: 3\n"
      "space: left-posterior-superior\n"
      "sizes: {}\n"
      "space directions: {} {} {}\n"
      "kinds: domain domain domain\n"
      "endian: little\n"
      "encoding: raw\n"
      "space origin: {}\n"
      "{}\n",
      words_of(kNrrdTypes.at(static_cast<int>(volume.type)), ",")[0], fmt::join(grid.size, " "),
      nrrd_vector(grid.step[0]), nrrd_vector(grid.step[1]), nrrd_vector(grid.step[2]), nrrd_vector(grid.origin),
      is_detached ? "data file: " + raw_file_name(path) : "");
  write_with_header(path, header, volume, is_detached);
}

}  // namespace conestream
