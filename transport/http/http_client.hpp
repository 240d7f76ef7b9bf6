#pragma once

#include <poll.h>

#include <future>
#include <string>

#include "core/support/stopwatch.hpp"
#include "transport/http/http_guard.hpp"
#include "transport/http/reply_pieces.hpp"
#include "transport/http/request_reader.hpp"
#include "transport/http/worker_pool.hpp"
#include "transport/sockets/descriptor.hpp"

namespace conestream {

/// One connection, which carries one request and its reply. Nothing here blocks.
class HttpClient {
 public:
  enum class Stage {
    asking,     ///< Its request is still arriving.
    asked,      ///< Its request is whole and has passed the guard. The server must call one of the three below.
    answered,   ///< It is taking a reply that needed no worker.
    served,     ///< Workers make its reply, piece by piece.
    streaming,  ///< It gets events until it leaves.
    leaving,    ///< All is sent. Hanging up while it still talks would make its system drop the reply.
    gone,
  };

  HttpClient(Descriptor socket, const HttpGuard& guard, WorkerPool& workers);

  Stage stage() const { return stage_; }

  /// From the stage `asked` on. The path is without its leading "/api/" or, for a file of the page, "/".
  const ApiRequest& request() const { return request_; }
  bool asks_api() const { return asks_api_; }

  void answer(const ApiReply& reply);
  void serve(std::function<ReplyPiece()> work);
  void start_stream();

  /// Skipped if the client has not yet taken the last event, or has had the same one within a second.
  void offer_event(const std::string& event);

  /// What to wait for before advance().
  pollfd interest() const;

  /// Reads and sends what the socket allows, and lets go of a client that has taken too long.
  void advance(bool socket_is_ready);

 private:
  void receive();
  void read_request(std::string_view bytes);
  void pass_guard();
  void collect_piece();
  void send();
  void queue(ReplyPiece piece);
  std::size_t unsent() const { return outbox_.head.size() + outbox_.body.bytes().size() - sent_; }
  bool is_overdue() const;

  Descriptor socket_;
  const HttpGuard& guard_;
  WorkerPool& workers_;
  Stage stage_ = Stage::asking;
  RequestReader reader_;
  ApiRequest request_;
  bool asks_api_ = false, is_admitted_ = false;

  std::string last_event_;
  ReplyPiece outbox_;
  std::size_t sent_ = 0;  ///< Bytes of `outbox_`.
  std::future<ReplyPiece> coming_piece_;
  Stopwatch waiting_;  ///< Since it connected, and later since bytes were queued or sent.
};

}  // namespace conestream
