#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "transport/api/service_api.hpp"
#include "transport/sockets/local_users.hpp"

namespace conestream {

struct HttpSettings {
  static constexpr int kUsualPort = 8080;

  std::string address = "127.0.0.1";
  std::optional<int> port;  ///< 0 means any free one. By default the usual port or, if that is taken, any.
  std::optional<std::string> token;
  LocalUsers users;  ///< Who is admitted if there is no token.
};

/// Serves the API under /api/, and the viewer's page, on threads of its own.
class HttpServer {
 public:
  /// Gives one of the page's files by name.
  using PageFiles = std::function<std::optional<std::string_view>(const std::string&)>;

  /// Throws an InputError if the settings are unsafe or the port cannot be had.
  HttpServer(const HttpSettings& settings, ServiceApi& api, PageFiles page_files);
  ~HttpServer();

  std::string url() const;

 private:
  class Loop;
  std::unique_ptr<Loop> loop_;
};

}  // namespace conestream
