#include "transport/sockets/local_users.hpp"

#include <fmt/format.h>
#include <grp.h>
#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <mutex>

#include "core/error.hpp"
#include "core/support/text.hpp"

namespace conestream {
namespace {

std::mutex database_mutex;  // The C library answers in buffers that every thread shares.

gid_t group_called(const std::string& name) {
  if (const group* entry = getgrnam(name.c_str())) return entry->gr_gid;
  gid_t number = 0;
  const auto [end, error] = std::from_chars(name.data(), name.data() + name.size(), number);
  if (error != std::errc() || end != name.data() + name.size())
    throw InputError("there is no group {}", in_quotes(name));
  return number;
}

std::string name_of_group(gid_t number) {
  const group* entry = getgrgid(number);
  return entry != nullptr ? entry->gr_name : std::to_string(number);
}

struct Account {
  std::string name;
  std::vector<gid_t> groups;
};

Account account_of(uid_t user) {
  const passwd* entry = getpwuid(user);
  if (entry == nullptr) return {std::to_string(user)};
  Account account{entry->pw_name};
  const gid_t primary = entry->pw_gid;
  int count = 1;
  for (int room = 0; room != count;) {  // A call that lacks room sets the count that it needs.
    account.groups.resize(room = count);
    getgrouplist(account.name.c_str(), primary, account.groups.data(), &count);
  }
  return account;
}

}  // namespace

LocalUsers::LocalUsers(const std::vector<std::string>& groups) {
  const std::scoped_lock lock(database_mutex);
  for (const std::string& list : groups) {
    for (const std::string_view name : words_of(list, ","))
      named_groups_.push_back(group_called(std::string(trimmed(name))));
  }
}

std::string LocalUsers::objection(std::optional<uid_t> user, std::string_view other_guard) const {
  if (!user) {
    return fmt::format(
        "its user is unknown: it has hung up, or this system hides the owners of sockets, and then the "
        "service needs {}",
        other_guard);
  }
  if (*user == 0 || *user == geteuid()) return "";
  std::vector<gid_t> admitted = named_groups_;
  admitted.push_back(getegid());

  const std::scoped_lock lock(database_mutex);
  const Account account = account_of(*user);
  if (std::ranges::find_first_of(account.groups, admitted) != account.groups.end()) return "";
  std::vector<std::string> names(admitted.size());
  std::ranges::transform(admitted, names.begin(), name_of_group);
  return fmt::format("user {} is not in the group {}: add the user to it, or name another group with --allow-group",
                     account.name, fmt::join(names, " or "));
}

}  // namespace conestream
