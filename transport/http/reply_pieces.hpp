#pragma once

#include <functional>
#include <string>

#include "transport/api/exchange.hpp"

namespace conestream {

/// Some bytes of an HTTP reply.
struct ReplyPiece {
  std::string head;  ///< Only in the first piece.
  ReplyBody body;
  std::function<ReplyPiece()> next;  ///< Empty in the last piece. It reads a file, so it may be slow and may throw.
};

/// A reply with a body is one piece, and one with a file has a piece for each mebibyte. The reply to HEAD has no body.
ReplyPiece first_piece(const ApiReply& reply, const std::string& method);

/// The head of a stream of server-sent events, which ends when the connection does.
std::string event_stream_head();

}  // namespace conestream
