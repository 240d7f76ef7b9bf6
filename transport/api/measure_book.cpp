#include "transport/api/measure_book.hpp"

#include <nlohmann/json.hpp>

#include "core/support/text.hpp"
#include "io/files/atomic_file.hpp"
#include "io/files/file.hpp"
#include "service/archive/result_files.hpp"
#include "service/archive/scan_library.hpp"

namespace conestream {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;
using Measures = MeasureBook::Measures;

constexpr const char* kMeasuresFile = "measures.json";
constexpr std::size_t kMostMeasures = 100;

/// The file's content. No id is given twice, or one client could remove another's new measure in place of an old one.
struct Page {
  Measures measures;
  int last_id = 0;
};

Page read_page(const fs::path& folder) {
  const fs::path path = folder / kMeasuresFile;
  if (!fs::exists(path)) return {};
  try {
    const Json json = Json::parse(read_text_file(path));
    Page page{.last_id = json.at("last_id")};
    for (Json entry : json.at("measures")) {
      const int id = entry.at("id");
      entry.erase("id");
      page.measures[id] = parse_measure(entry);
      page.last_id = std::max(page.last_id, id);
    }
    return page;
  } catch (const std::exception& error) {
    throw Error("the scan's {} is damaged, and is left as it is: {}", kMeasuresFile, error.what());
  }
}

Json entry_of(int id, const Measure& measure) {
  Json entry{{"id", id}};
  entry.update(json_of(measure));
  return entry;
}

Measures write_page(const fs::path& folder, const Page& page) {
  Json json{{"last_id", page.last_id}, {"measures", Json::array()}};
  for (const auto& [id, measure] : page.measures) json["measures"].push_back(entry_of(id, measure));
  replace_text_file(folder / kMeasuresFile, json.dump(2) + '\n');
  flush_to_disk(folder / kMeasuresFile);
  return page.measures;
}

Measures::iterator find_measure(Measures& measures, std::string_view id) {
  const auto found = std::ranges::find(measures, id, [](const auto& entry) { return std::to_string(entry.first); });
  if (found == measures.end()) throw NotFound("the scan has no measure {}", in_quotes(id));
  return found;
}

}  // namespace

Measures MeasureBook::read(const fs::path& folder) { return read_page(folder).measures; }

Measures MeasureBook::add(const fs::path& folder, const Measure& measure) {
  const std::scoped_lock lock(changing_);
  Page page = read_page(folder);
  if (page.measures.size() >= kMostMeasures) throw InputError("a scan can keep {} measures", kMostMeasures);
  page.measures[++page.last_id] = measure;
  return write_page(folder, page);
}

Measures MeasureBook::replace(const fs::path& folder, std::string_view id, const Measure& measure) {
  const std::scoped_lock lock(changing_);
  Page page = read_page(folder);
  find_measure(page.measures, id)->second = measure;
  return write_page(folder, page);
}

Measures MeasureBook::remove(const fs::path& folder, std::string_view id) {
  const std::scoped_lock lock(changing_);
  Page page = read_page(folder);
  page.measures.erase(find_measure(page.measures, id));
  return write_page(folder, page);
}

std::string measures_document(const Measures& measures, const Volume& volume, Renderer& renderer) {
  Json entries = Json::array();
  for (const auto& [id, measure] : measures) {
    entries.push_back(entry_of(id, measure));
    entries.back().update(figures_of(measure, volume, renderer));
  }
  return Json{{"measures", entries}}.dump();
}

Measure parse_measure_text(const std::string& text) {
  // Copying a value takes a call for each of its levels, so a deep one could overflow the stack.
  const auto check_depth = [](int depth, Json::parse_event_t, const Json&) {
    constexpr int kMostLevels = 8;
    if (depth > kMostLevels) throw InputError("a measure cannot nest deeper than {} levels", kMostLevels);
    return true;
  };
  return parse_measure(Json::parse(text, check_depth, false));
}

}  // namespace conestream
