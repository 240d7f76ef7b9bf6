#include "service/archive/scan_name.hpp"

#include <algorithm>

#include "core/error.hpp"

namespace conestream {
namespace {

std::string fault_of(std::string_view name) {
  const auto forbidden = [](unsigned char c) { return c < ' ' || c == 0x7f || c == '/' || c == '\\'; };
  if (name.empty()) return "is empty";
  if (name.size() > kMaxScanNameBytes) return fmt::format("is longer than {} bytes", kMaxScanNameBytes);
  if (std::ranges::any_of(name, forbidden)) return "has a slash, a backslash or a control character";
  if (name.starts_with('.')) return "starts with a dot";
  if (name_in_id(name) != name) return "ends in '~' and a number, which marks a name that was used again";
  return "";
}

}  // namespace

void check_scan_name(std::string_view name) {
  if (const std::string fault = fault_of(name); !fault.empty()) {
    throw InputError("the scan name '{}' {}", name.substr(0, kMaxScanNameBytes), fault);
  }
}

bool is_scan_name(std::string_view name) { return fault_of(name).empty(); }

std::string scan_id(std::string_view name, int use) {
  return use == 1 ? std::string(name) : fmt::format("{}~{}", name, use);
}

std::string_view name_in_id(std::string_view id) {
  const std::size_t mark = id.find_last_not_of("0123456789");
  return mark != std::string_view::npos && id[mark] == '~' && mark + 1 < id.size() ? id.substr(0, mark) : id;
}

bool is_scan_id(std::string_view id) { return is_scan_name(name_in_id(id)); }

}  // namespace conestream
