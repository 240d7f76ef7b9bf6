#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace conestream {

/// The users of this machine who may use a socket that has no key, token or list of addresses: root, the service's own
/// user, and the members of its group and of the groups named.
class LocalUsers {
 public:
  LocalUsers() = default;
  /// Takes names or numbers. Throws an InputError for a group that does not exist.
  explicit LocalUsers(const std::vector<std::string>& groups);

  /// Why a user is refused and what would cure it, or "". `other_guard` names the options that replace this check.
  /// It reads the user database, so a new member of a group is admitted at once.
  std::string objection(std::optional<uid_t> user, std::string_view other_guard) const;

 private:
  std::vector<gid_t> named_groups_;
};

}  // namespace conestream
