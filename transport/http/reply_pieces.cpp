#include "transport/http/reply_pieces.hpp"

#include <algorithm>
#include <fstream>
#include <memory>

#include "core/error.hpp"

namespace conestream {
namespace {

constexpr std::uintmax_t kFileChunk = 1 << 20;

/// No connection is kept for a second request. The unread body of a refused request could pass for one, and another
/// site's page can write that body.
constexpr std::string_view kHeadersOfEveryReply =
    "Connection: close\r\n"
    "Cache-Control: no-store\r\n"
    "Content-Security-Policy: default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'\r\n"
    "Cross-Origin-Opener-Policy: same-origin\r\n"
    "Cross-Origin-Resource-Policy: same-origin\r\n"
    "Referrer-Policy: same-origin\r\n"
    "X-Content-Type-Options: nosniff\r\n";

/// HTTP/1.1 leaves the words after the status to the server, and clients go by the number.
std::string head_of(int status, std::string_view type, const std::map<std::string, std::string>& headers) {
  std::string head = fmt::format("HTTP/1.1 {} {}\r\n{}Content-Type: {}\r\n", status, status < 400 ? "OK" : "Error",
                                 kHeadersOfEveryReply, type);
  for (const auto& [name, value] : headers) head += fmt::format("{}: {}\r\n", name, value);
  return head + "\r\n";
}

ReplyPiece file_piece(const std::shared_ptr<std::ifstream>& file, std::uintmax_t bytes_left) {
  std::string chunk(std::min(bytes_left, kFileChunk), '\0');
  if (!file->read(chunk.data(), std::ssize(chunk))) throw Error("the file could not be read to its end");
  bytes_left -= chunk.size();
  ReplyPiece piece{.body = std::move(chunk)};
  if (bytes_left > 0) piece.next = [file, bytes_left] { return file_piece(file, bytes_left); };
  return piece;
}

}  // namespace

ReplyPiece first_piece(const ApiReply& reply, const std::string& method) {
  const bool has_file = !reply.file.empty();
  const std::uintmax_t length = has_file ? std::filesystem::file_size(reply.file) : reply.body.bytes().size();
  std::map<std::string, std::string> headers = reply.headers;
  headers["Content-Length"] = std::to_string(length);
  if (has_file) headers["Content-Disposition"] = "attachment";
  std::string head = head_of(reply.status, reply.type, headers);
  if (method == "HEAD") return {std::move(head)};
  if (!has_file) return {std::move(head), reply.body};
  ReplyPiece piece = file_piece(std::make_shared<std::ifstream>(reply.file, std::ios::binary), length);
  piece.head = std::move(head);
  return piece;
}

std::string event_stream_head() { return head_of(200, "text/event-stream", {}); }

}  // namespace conestream
