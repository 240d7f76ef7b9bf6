#include "config/rewrite.hpp"

#include <fmt/ranges.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "config/keys.hpp"
#include "config/sections.hpp"
#include "config/yaml_number.hpp"
#include "core/setup.hpp"
#include "core/support/text.hpp"
#include "io/files/atomic_file.hpp"
#include "io/files/file.hpp"

namespace conestream {
namespace {

namespace fs = std::filesystem;

/// The section and the name of each key whose value may be a file's path.
std::vector<std::pair<std::string_view, std::string_view>> file_keys() {
  Setup setup;
  std::vector<Section> sections = recipe_sections(setup);
  sections.push_back(detector_section(setup.detector));
  std::vector<std::pair<std::string_view, std::string_view>> places;
  for (const Section& section : sections) {
    for (const Key& key : section.keys) {
      if (key.may_name_a_file) places.emplace_back(section.name, key.name);
    }
  }
  for (const std::string_view key : geometry_file_keys()) places.emplace_back("geometry", key);
  return places;
}

/// A key with its value, on the lines from `first` up to `end`.
struct Entry {
  YAML::Node value;
  int first, end, indent;
};

/// Comments after a value belong to the next key.
std::optional<Entry> find_entry(const std::string& text, const YAML::Node& map, std::string_view key) {
  const std::vector<std::string_view> lines = lines_of(text);
  for (const auto& entry : map) {
    if (entry.first.Scalar() != key) continue;
    const YAML::Mark mark = entry.first.Mark();
    int end = mark.line + 1;
    for (int line = end; line < std::ssize(lines); ++line) {
      const std::string_view content = trimmed(lines[line]);
      if (content.empty() || content.starts_with('#')) continue;
      const bool continues = content.starts_with("- ") || content.starts_with(']') || content.starts_with('}');
      if (!continues && std::cmp_less_equal(lines[line].find_first_not_of(' '), mark.column)) break;
      end = line + 1;
    }
    return Entry{entry.second, mark.line, end, mark.column};
  }
  return std::nullopt;
}

std::string with_lines_replaced(const std::string& text, int first, int end, std::string_view replacement) {
  const std::vector<std::string_view> lines = lines_of(text);
  std::string changed;
  for (int line = 0; line <= std::ssize(lines); ++line) {
    if (line == first) changed += replacement;
    if (line < std::ssize(lines) && (line < first || line >= end)) changed.append(lines[line]) += '\n';
  }
  return changed;
}

/// With the spaces before it.
std::string_view comment_on(std::string_view line) {
  const std::size_t last_quote = line.find_last_of("\"'"), first_mark = line.find(" #");
  const bool quoted = line.find_first_of("\"'") < first_mark && last_quote > first_mark;
  const std::size_t mark = quoted ? line.find(" #", last_quote) : first_mark;
  return mark == std::string_view::npos ? "" : line.substr(line.find_last_not_of(' ', mark) + 1);
}

std::string on_one_line(const YAML::Node& value) {
  std::vector<std::string> items;
  if (value.IsMap()) {
    for (const auto& entry : value)
      items.push_back(fmt::format("{}: {}", entry.first.Scalar(), on_one_line(entry.second)));
    return fmt::format("{{{}}}", fmt::join(items, ", "));
  }
  if (!value.IsSequence()) return YAML::Dump(value);
  for (const YAML::Node& item : value) items.push_back(item.IsSequence() ? on_one_line(item) : item.Scalar());
  return fmt::format("[{}]", fmt::join(items, ", "));
}

std::string one_key_a_line(std::string_view name, const YAML::Node& section, int indent = 0) {
  const std::string margin(indent, ' ');
  if (section.IsScalar()) return fmt::format("{}{}: {}\n", margin, name, on_one_line(section));
  std::string text = fmt::format("{}{}:\n", margin, name);
  for (const auto& entry : section) {
    text += fmt::format("{}  {}: {}\n", margin, entry.first.Scalar(), on_one_line(entry.second));
  }
  return text;
}

/// An edit of one line could take away the anchor that another needs.
bool has_aliases(const YAML::Node& root) { return YAML::Dump(root).find("*1") != std::string::npos; }

fs::path real_folder_of(const fs::path& file) { return fs::weakly_canonical(fs::absolute(file).parent_path()); }

/// Nine digits hide the noise of binary fractions and keep a nanometre in a metre.
std::string format_number(double number) { return yaml_number_text(number, 9); }

}  // namespace

ConfigRewrite::ConfigRewrite(const fs::path& from, fs::path to) : to_(std::move(to)), text_(read_text_file(from)) {
  const YAML::Node root = parse_yaml(from, text_);
  if (root.Style() == YAML::EmitterStyle::Flow || has_aliases(root)) {
    text_.clear();
    for (const auto& entry : root) text_ += one_key_a_line(entry.first.Scalar(), entry.second);
  }
  if (real_folder_of(from) == real_folder_of(to_)) return;
  const Setting settings = Setting::root_of(from);
  for (const auto& [section, key] : file_keys()) {
    const Setting setting = settings[section][key];
    if (!setting || setting.is_list() || setting.is_number() || fs::path(setting.text()).is_absolute()) continue;
    set_path(section, key, from.parent_path() / setting.text());
  }
}

void ConfigRewrite::set(std::string_view section, std::string_view key, double number) {
  edit(section, key, format_number(number));
}

void ConfigRewrite::set(std::string_view section, std::string_view key, const std::vector<double>& numbers) {
  std::vector<std::string> items(numbers.size());
  std::ranges::transform(numbers, items.begin(), format_number);
  edit(section, key, fmt::format("[{}]", fmt::join(items, ", ")));
}

void ConfigRewrite::set(std::string_view section, std::string_view key,
                        const std::vector<std::array<double, 2>>& pairs) {
  std::vector<std::string> items;
  items.reserve(pairs.size());
  for (const auto& [first, second] : pairs) {
    items.push_back(fmt::format("[{}, {}]", format_number(first), format_number(second)));
  }
  edit(section, key, fmt::format("[{}]", fmt::join(items, ", ")));
}

void ConfigRewrite::set(std::string_view section, std::string_view key, const std::vector<Layer>& layers) {
  std::vector<std::string> items;
  items.reserve(layers.size());
  for (const auto& [material, mm] : layers) items.push_back(fmt::format("{}: {}", material, format_number(mm)));
  edit(section, key, fmt::format("{{{}}}", fmt::join(items, ", ")));
}

void ConfigRewrite::set_path(std::string_view section, std::string_view key, const fs::path& file) {
  // The file's own name is kept, since it may be a link to whichever calibration is current.
  const std::string path = (real_folder_of(file) / file.filename()).lexically_relative(real_folder_of(to_));
  edit(section, key, YAML::Dump(YAML::Node(parse_number(path) ? "./" + path : path)));
}

void ConfigRewrite::remove(std::string_view section, std::string_view key) { edit(section, key, ""); }

void ConfigRewrite::clear(std::string_view section) {
  const std::optional<Entry> found = find_entry(text_, parse_yaml(to_, text_), section);
  if (!found) return;
  for (const auto& entry : found->value) remove(section, entry.first.Scalar());
}

void ConfigRewrite::write() const { write_text_file(to_, text_); }

void ConfigRewrite::edit(std::string_view section, std::string_view key, std::string_view value) {
  const YAML::Node root = parse_yaml(to_, text_);
  const std::optional<Entry> place = find_entry(text_, root, section);
  if (!place) {
    if (value.empty()) return;
    const YAML::Mark first = root.begin()->first.Mark();
    const Entry last = *find_entry(text_, root, std::next(root.begin(), std::ssize(root) - 1)->first.Scalar());
    text_ = with_lines_replaced(text_, last.end, last.end, one_key_a_line(section, {}, first.column));
    return edit(section, key, value);
  }
  if (place->value.IsMap() && place->value.Style() == YAML::EmitterStyle::Flow) {
    text_ = with_lines_replaced(text_, place->first, place->end, one_key_a_line(section, place->value, place->indent));
    return edit(section, key, value);
  }
  const std::optional<Entry> old = find_entry(text_, place->value, key);
  const int indent = place->value.IsMap() ? place->value.begin()->first.Mark().column : place->indent + 2;
  const std::string line = fmt::format("{}{}: {}{}\n", std::string(indent, ' '), key, value,
                                       old ? comment_on(lines_of(text_)[old->first]) : "");
  text_ =
      with_lines_replaced(text_, old ? old->first : place->end, old ? old->end : place->end, value.empty() ? "" : line);
}

}  // namespace conestream
