#pragma once

#include <cstddef>
#include <string>
#include <string_view>

/// A scan's id is the name of its folder: the scan's own name, then "name~2", "name~3" and so on.
namespace conestream {

constexpr std::size_t kMaxScanNameBytes = 200;

/// Throws an InputError unless `name` is a plain folder name that no other scan's id can equal.
void check_scan_name(std::string_view name);
bool is_scan_name(std::string_view name);

std::string scan_id(std::string_view name, int use);
std::string_view name_in_id(std::string_view id);
bool is_scan_id(std::string_view id);

}  // namespace conestream
