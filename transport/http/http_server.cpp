#include "transport/http/http_server.hpp"

#include <algorithm>
#include <list>
#include <thread>
#include <utility>

#include "core/log.hpp"
#include "transport/http/http_client.hpp"
#include "transport/sockets/tcp_listener.hpp"

namespace conestream {
namespace {

using enum HttpClient::Stage;

constexpr int kMostServed = 32, kMostEventStreams = 16;
// Clients must not use up the descriptors that scans are written with, and a process often has only 1,024.
constexpr std::size_t kMostClients = 256;
constexpr int kEventIntervalMs = 20, kTickMs = 10;

const std::map<std::string, std::string> kPageTypes = {{".html", "text/html; charset=utf-8"},
                                                       {".css", "text/css; charset=utf-8"},
                                                       {".js", "text/javascript; charset=utf-8"},
                                                       {".svg", "image/svg+xml"}};

TcpListener listener_for(const HttpSettings& settings) {
  try {
    return {settings.address, settings.port.value_or(HttpSettings::kUsualPort), "HTTP"};
  } catch (const InputError&) {
    if (settings.port) throw;
    return {settings.address, 0, "HTTP"};
  }
}

ReplyPiece ask_api(ServiceApi& api, const ApiRequest& request) {
  try {
    return first_piece(api.answer(request), request.method);
  } catch (const std::exception& error) {
    return first_piece(error_reply(500, error.what()), request.method);
  }
}

}  // namespace

/// One thread does all the reading and sending, and never waits for any one client.
class HttpServer::Loop {
 public:
  Loop(const HttpSettings& settings, ServiceApi& api, PageFiles page_files)
      : guard_(settings.address, settings.token, settings.users),
        listener_(listener_for(settings)),
        address_(settings.address),
        api_(api),
        page_files_(std::move(page_files)),
        thread_([this](const std::stop_token& stop) { run(stop); }) {}

  std::string url() const {
    const bool is_ipv6 = address_.find(':') != std::string::npos;
    return fmt::format("http://{}:{}/", is_ipv6 ? "[" + address_ + "]" : address_, listener_.port());
  }

 private:
  void run(const std::stop_token& stop) {
    const std::stop_callback wake(stop, [this] { bell_.ring(); });
    while (!stop.stop_requested()) {
      try {
        take_turn();
      } catch (const std::exception& error) {
        logging::error("HTTP: {}", error.what());
        clients_.clear();  // The same request would fail again at every turn.
      }
    }
  }

  void take_turn() {
    std::vector<pollfd> events;
    for (const HttpClient& client : clients_) events.push_back(client.interest());
    events.push_back({bell_.descriptor(), POLLIN});
    events.push_back({listener_.descriptor(), POLLIN});
    poll(events.data(), events.size(), clients_.empty() ? -1 : kTickMs);
    bell_.silence();

    for (std::size_t at = 0; HttpClient& client : clients_) client.advance(events[at++].revents != 0);
    if (events.back().revents != 0) welcome();
    for (HttpClient& client : clients_) {
      if (client.stage() == asked) route(client);
    }
    send_events();
    clients_.remove_if([](const HttpClient& client) { return client.stage() == gone; });
  }

  /// A newcomer always gets in, for it may be asking about health. The oldest client that is not being served gives
  /// way.
  void welcome() {
    std::optional<Descriptor> socket = listener_.accept();
    if (!socket) return;
    if (clients_.size() >= kMostClients) {
      static_assert(kMostServed + kMostEventStreams < kMostClients);
      clients_.erase(std::ranges::find_if(
          clients_, [](const HttpClient& client) { return client.stage() != served && client.stage() != streaming; }));
    }
    clients_.emplace_back(std::move(*socket), guard_, workers_).advance(true);
  }

  /// A request that needs a worker stays as it is while all are taken.
  void route(HttpClient& client) {
    const ApiRequest& request = client.request();
    if (!client.asks_api()) return client.answer(page_file(request));
    if (request.method == "GET" && request.path == "health") return client.answer(api_.answer(request));
    if (request.method == "GET" && request.path == "events") {
      if (count(streaming) >= kMostEventStreams)
        return client.answer(error_reply(503, "too many event streams are open"));
      return client.start_stream();
    }
    if (count(served) < kMostServed) client.serve([&api = api_, request] { return ask_api(api, request); });
  }

  ApiReply page_file(const ApiRequest& request) const {
    const std::string name = request.path.empty() ? "index.html" : request.path;
    const auto type = kPageTypes.find(extension_of(name));
    const std::optional<std::string_view> text = page_files_(name);
    if (request.method != "GET" || !text || type == kPageTypes.end()) return error_reply(404, "there is no such page");
    return {.type = type->second, .body = std::string(*text)};
  }

  /// Each event is the whole state, so a slow client skips some and nothing queues up for it.
  void send_events() {
    if (since_events_.milliseconds() < kEventIntervalMs || count(streaming) == 0) return;
    since_events_ = {};
    const std::string event = "data: " + api_.state() + "\n\n";
    for (HttpClient& client : clients_) client.offer_event(event);
  }

  std::ptrdiff_t count(HttpClient::Stage stage) const {
    return std::ranges::count(clients_, stage, &HttpClient::stage);
  }

  HttpGuard guard_;
  TcpListener listener_;
  std::string address_;
  ServiceApi& api_;
  PageFiles page_files_;
  Bell bell_;
  WorkerPool workers_{kMostServed, bell_};
  std::list<HttpClient> clients_;  ///< The oldest first.
  Stopwatch since_events_;
  std::jthread thread_;
};

HttpServer::HttpServer(const HttpSettings& settings, ServiceApi& api, PageFiles page_files)
    : loop_(std::make_unique<Loop>(settings, api, std::move(page_files))) {}

HttpServer::~HttpServer() = default;

std::string HttpServer::url() const { return loop_->url(); }

}  // namespace conestream
