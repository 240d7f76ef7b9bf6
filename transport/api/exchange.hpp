#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/geometry/vec3.hpp"
#include "core/image.hpp"
#include "core/rgb.hpp"

/// Requests to the service and its replies, whatever carries them.
namespace conestream {

struct ApiRequest {
  std::string method;
  std::string path;  ///< Decoded, and without the leading "/api/".
  std::map<std::string, std::string> query;
  std::string body;

  /// These throw an InputError that names the parameter.
  std::optional<double> number(const std::string& name) const;
  std::optional<int> whole_number(const std::string& name, int least, int most) const;
  std::optional<Vec3> vector(const std::string& name) const;
  std::optional<int> choice(const std::string& name, const std::vector<std::string_view>& choices) const;
};

struct ApiReply {
  static constexpr const char* kJson = "application/json";

  int status = 200;
  std::string type = kJson;
  std::string body;
  std::map<std::string, std::string> headers;
  std::filesystem::path file;  ///< Sent in place of `body`.
};

ApiReply error_reply(int status, std::string_view cause);

/// A PNG or, for `format=raw`, the pixels themselves. `level` and `width` window a PNG of values.
ApiReply picture_reply(const ApiRequest& request, const Image<float>& values);
ApiReply picture_reply(const ApiRequest& request, Image<std::uint8_t> picture);
ApiReply picture_reply(const ApiRequest& request, const Image<Rgb>& picture);

}  // namespace conestream
