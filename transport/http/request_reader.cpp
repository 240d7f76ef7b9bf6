#include "transport/http/request_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <charconv>

#include "core/support/text.hpp"

namespace conestream {
namespace {

namespace http = boost::beast::http;

/// A percent sign without two hexadecimal digits after it stands for itself.
std::string percent_decoded(std::string_view text) {
  std::string decoded;
  while (!text.empty()) {
    unsigned char byte = 0;
    const bool is_escape = text.size() >= 3 && text.front() == '%' &&
                           std::from_chars(text.data() + 1, text.data() + 3, byte, 16).ptr == text.data() + 3;
    decoded += is_escape ? static_cast<char>(byte) : text.front();
    text.remove_prefix(is_escape ? 3 : 1);
  }
  return decoded;
}

std::map<std::string, std::string> parse_query(std::string query) {
  std::ranges::replace(query, '+', ' ');
  std::map<std::string, std::string> parameters;
  for (const std::string_view pair : words_of(query, "&")) {
    const std::size_t equals = pair.find('=');
    const std::string_view value = equals == std::string_view::npos ? "" : pair.substr(equals + 1);
    parameters.emplace(percent_decoded(pair.substr(0, equals)), percent_decoded(value));
  }
  return parameters;
}

ApiReply refusal_for(const boost::beast::error_code& error) {
  if (error == http::error::header_limit) {
    return error_reply(
        431, fmt::format("the request line and the headers may have {} bytes together", RequestReader::kLargestHead));
  }
  if (error == http::error::body_limit) {
    return error_reply(413, fmt::format("a body may have {} bytes", RequestReader::kLargestBody));
  }
  return error_reply(400, "the request is not HTTP/1.1: " + error.message());
}

}  // namespace

struct RequestReader::Parser {
  http::request_parser<http::string_body> beast;
  std::string unparsed;
  std::size_t head_bytes = 0;  ///< Those parsed so far. Beast's own limit starts afresh after the request line.
};

RequestReader::RequestReader() : parser_(std::make_unique<Parser>()) {
  parser_->beast.header_limit(kLargestHead);
  parser_->beast.body_limit(kLargestBody);
}

RequestReader::~RequestReader() = default;

std::optional<ApiReply> RequestReader::add(std::string_view bytes) {
  auto& [beast, unparsed, head_bytes] = *parser_;
  unparsed += bytes;
  while (!unparsed.empty() && !is_whole()) {
    const bool is_in_head = !has_head();
    boost::beast::error_code error;
    const std::size_t used = beast.put(boost::asio::buffer(unparsed), error);
    unparsed.erase(0, used);
    if (is_in_head) head_bytes += used;
    if (head_bytes + (has_head() ? 0 : unparsed.size()) > kLargestHead) error = http::error::header_limit;
    if (error == http::error::need_more) break;
    if (error) return refusal_for(error);
    if (!header("Transfer-Encoding").empty() || !header("Content-Encoding").empty()) {
      return error_reply(411, "a body must be plain and have a Content-Length");
    }
    if (beast.content_length().value_or(0) > kLargestBody) return refusal_for(http::error::body_limit);
  }
  return std::nullopt;
}

bool RequestReader::has_head() const { return parser_->beast.is_header_done(); }

bool RequestReader::is_whole() const { return parser_->beast.is_done(); }

std::string RequestReader::header(const char* name) const { return std::string(parser_->beast.get()[name]); }

ApiRequest RequestReader::request() const {
  const auto& message = parser_->beast.get();
  const std::string target(message.target());
  const std::size_t question_mark = target.find('?');
  return {std::string(message.method_string()), percent_decoded(target.substr(0, question_mark)),
          parse_query(question_mark == std::string::npos ? "" : target.substr(question_mark + 1)), message.body()};
}

}  // namespace conestream
