#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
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

/// The bytes of a reply. Copies share them, and a picture's pixels go to the socket from where they were painted.
class ReplyBody {
 public:
  ReplyBody() = default;
  ReplyBody(std::string text) { keep(std::move(text)); }

  template <class Pixel>
  explicit ReplyBody(std::vector<Pixel> pixels) {
    keep(std::move(pixels));
  }

  std::string_view bytes() const { return bytes_; }

 private:
  template <class List>
  void keep(List list) {
    const auto kept = std::make_shared<const List>(std::move(list));
    bytes_ = {reinterpret_cast<const char*>(kept->data()), kept->size() * sizeof(typename List::value_type)};
    owner_ = kept;
  }

  std::shared_ptr<const void> owner_;
  std::string_view bytes_;
};

struct ApiReply {
  static constexpr const char* kJson = "application/json";

  int status = 200;
  std::string type = kJson;
  ReplyBody body;
  std::map<std::string, std::string> headers;
  std::filesystem::path file;  ///< Sent in place of `body`.
};

ApiReply error_reply(int status, std::string_view cause);

/// A PNG or, for `format=raw`, the pixels themselves. `level` and `width` window a PNG of values.
ApiReply picture_reply(const ApiRequest& request, Image<float> values);
ApiReply picture_reply(const ApiRequest& request, Image<std::uint8_t> picture);
ApiReply picture_reply(const ApiRequest& request, Image<Rgb> picture);

}  // namespace conestream
