#include "config/keys.hpp"

namespace conestream {

std::vector<std::string_view> Section::key_names() const {
  std::vector<std::string_view> names;
  for (const Key& key : keys) {
    if (key.use != Key::Use::not_in_configurations) names.push_back(key.name);
  }
  return names;
}

void Section::read(const Setting& section) const {
  for (const Key& key : keys) {
    if (key.use == Key::Use::not_in_configurations) continue;
    if (const Setting setting = section[key.name]; setting || key.is_required) key.read(setting);
  }
  conclude(section);
}

}  // namespace conestream
