#include "transport/http/http_server.hpp"

#include <httplib.h>
#include <tbb/concurrent_queue.h>

#include <atomic>
#include <fstream>
#include <thread>
#include <utility>

#include "core/support/stopwatch.hpp"
#include "io/files/file.hpp"
#include "transport/http/http_guard.hpp"

namespace conestream {
namespace {

using namespace std::chrono_literals;
using httplib::Request;
using httplib::Response;

constexpr std::string_view kApiPrefix = "/api/";
constexpr int kWorkers = 32, kMostEventStreams = 16, kBacklog = 128;
constexpr std::size_t kLargestBody = 64 << 10, kFileChunk = 1 << 20;
constexpr auto kPatience = 5s;
constexpr auto kEventInterval = 30ms;
constexpr double kHeartbeatMs = 1000;

const httplib::Headers kHeadersOfEveryReply = {
    {"Cache-Control", "no-store"},
    {"Content-Security-Policy", "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"},
    {"Cross-Origin-Opener-Policy", "same-origin"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"Referrer-Policy", "same-origin"},
    {"X-Content-Type-Options", "nosniff"}};

const std::map<std::string, std::string> kPageTypes = {{".html", "text/html; charset=utf-8"},
                                                       {".css", "text/css; charset=utf-8"},
                                                       {".js", "text/javascript; charset=utf-8"},
                                                       {".svg", "image/svg+xml"}};

/// Unlike httplib's own pool it stops accepting when it is full, so clients cannot use up the descriptors that scans
/// are written with.
class BoundedPool : public httplib::TaskQueue {
 public:
  BoundedPool() {
    jobs_.set_capacity(kWorkers);
    for (int worker = 0; worker < kWorkers; ++worker) {
      workers_.emplace_back([this] {
        for (std::function<void()> job; jobs_.pop(job), job;) job();
      });
    }
  }

  using Taken = decltype(std::declval<TaskQueue>().enqueue({}));  // void in older httplib, and bool in newer.

  Taken enqueue(std::function<void()> job) override {
    jobs_.push(std::move(job));
    return static_cast<Taken>(true);
  }

  void shutdown() override {
    for (int worker = 0; worker < kWorkers; ++worker) jobs_.push({});
    workers_.clear();
  }

 private:
  tbb::concurrent_bounded_queue<std::function<void()>> jobs_;
  std::vector<std::jthread> workers_;
};

Credentials credentials_of(const Request& request, const TcpAddress& own) {
  const TcpAddress peer{parse_ip_address(request.remote_addr).value_or(in6_addr{}), request.remote_port};
  return {{own, peer},
          request.get_header_value("Host"),
          request.get_header_value("Origin"),
          request.get_header_value("Sec-Fetch-Site"),
          request.get_header_value("Authorization")};
}

void send_file(const ApiReply& reply, Response& response) {
  const auto file = std::make_shared<std::ifstream>(reply.file, std::ios::binary);
  response.set_header("Content-Disposition", "attachment");
  response.set_content_provider(std::filesystem::file_size(reply.file), reply.type,
                                [file](std::size_t, std::size_t left, httplib::DataSink& sink) {
                                  std::string chunk(std::min(left, kFileChunk), '\0');
                                  return file->read(chunk.data(), std::ssize(chunk)) &&
                                         sink.write(chunk.data(), chunk.size());
                                });
}

void send(ApiReply reply, Response& response) {
  response.status = reply.status;
  for (const auto& [name, value] : reply.headers) response.set_header(name, value);
  if (!reply.file.empty() && !std::filesystem::is_empty(reply.file)) return send_file(reply, response);
  response.set_header("Content-Type", reply.type);
  response.body = std::move(reply.body);
}

}  // namespace

class HttpServer::Listener : public httplib::Server {
 public:
  Listener(const HttpSettings& settings, ServiceApi& api, PageFiles page_files)
      : guard_(settings.address, settings.token, settings.users), api_(api), page_files_(std::move(page_files)) {
    configure();
    bind(settings);
    thread_ = std::jthread([this] { listen_after_bind(); });
    while (!is_running()) std::this_thread::sleep_for(1ms);  // Until then stop() would do nothing.
  }

  ~Listener() override { stop(); }

  std::string url;

 private:
  void configure() {
    new_task_queue = [] { return new BoundedPool; };
    // On a kept connection httplib takes the unread body of a refused request for the next request, and another
    // site's page can write that body.
    set_keep_alive_max_count(1);
    set_keep_alive_timeout(2);
    set_read_timeout(kPatience);
    set_write_timeout(kPatience);
    set_payload_max_length(kLargestBody);
    set_tcp_nodelay(true);
    set_default_headers(kHeadersOfEveryReply);
    // The default, SO_REUSEPORT, would let two services share a port and answer in turn.
    set_socket_options([](int socket) {
      const int yes = 1;
      setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
    });
    set_pre_routing_handler([this](const Request& request, Response& response) {
      return answer_without_body(request, response) ? HandlerResponse::Handled : HandlerResponse::Unhandled;
    });
    Post(".*", [this](const Request& request, Response& response) { send(ask_api(request), response); });
  }

  void bind(const HttpSettings& settings) {
    int port = settings.port.value_or(HttpSettings::kUsualPort);
    if (port == 0 || !bind_to_port(settings.address, port)) {
      port = settings.port > 0 ? -1 : bind_to_any_port(settings.address);
    }
    if (port < 0)
      throw InputError("cannot serve HTTP on {} port {}: {}", settings.address, settings.port.value_or(0),
                       system_cause());
    ::listen(svr_sock_, kBacklog);  // httplib's 5 is fewer than one page asks for at once.
    address_ = TcpConnection::of(svr_sock_).own;
    const bool is_ipv6 = settings.address.find(':') != std::string::npos;
    url = fmt::format("http://{}:{}/", is_ipv6 ? "[" + settings.address + "]" : settings.address, port);
  }

  /// Returns false for a request that has passed the guard and has a body to be read.
  bool answer_without_body(const Request& request, Response& response) {
    // httplib has no other switch for these. Its compression is slower than any network, and every reply is whole.
    const_cast<Request&>(request).headers.erase("Accept-Encoding");
    const_cast<Request&>(request).ranges.clear();
    const bool for_api = request.path.starts_with(kApiPrefix);
    const Credentials caller = credentials_of(request, address_);
    if (auto refusal = for_api ? guard_.refuse_api(caller) : guard_.refuse_page(caller)) {
      send(std::move(*refusal), response);
    } else if (!for_api) {
      send(page_file(request), response);
    } else if (request.has_header("Transfer-Encoding") || request.has_header("Content-Encoding")) {
      send(error_reply(411, "a body must be plain and have a Content-Length"), response);
    } else if (request.method == "GET" && request.path == "/api/events") {
      stream_events(response);
    } else if (request.method == "POST" && request.has_header("Content-Length")) {
      const_cast<Request&>(request).headers.erase("Content-Type");  // It is JSON, even if curl calls it a form.
      return false;
    } else {
      send(ask_api(request), response);
    }
    return true;
  }

  ApiReply ask_api(const Request& request) {
    return api_.answer({request.method,
                        request.path.substr(kApiPrefix.size()),
                        {request.params.begin(), request.params.end()},
                        request.body});
  }

  ApiReply page_file(const Request& request) const {
    const std::string name = request.path.size() > 1 ? request.path.substr(1) : "index.html";
    const auto type = kPageTypes.find(extension_of(name));
    const std::optional<std::string_view> text = page_files_(name);
    if (request.method != "GET" || !text || type == kPageTypes.end()) return error_reply(404, "there is no such page");
    return {.type = type->second, .body = std::string(*text)};
  }

  /// Each event is the whole state, so a slow client skips some and nothing queues up for it.
  void stream_events(Response& response) {
    const std::shared_ptr<void> place(nullptr, [this](void*) { --event_streams_; });
    if (++event_streams_ > kMostEventStreams)
      return send(error_reply(503, "too many event streams are open"), response);
    response.status = 200;
    response.set_chunked_content_provider("text/event-stream", [this, place, sent = std::string(), quiet = Stopwatch()](
                                                                   std::size_t, httplib::DataSink& sink) mutable {
      if (!sent.empty()) std::this_thread::sleep_for(kEventInterval);
      std::string event = "data: " + api_.state() + "\n\n";
      if (event == sent && quiet.milliseconds() < kHeartbeatMs) return sink.is_writable();
      sent = std::move(event);
      quiet = {};
      return sink.write(sent.data(), sent.size());
    });
  }

  HttpGuard guard_;
  TcpAddress address_;
  ServiceApi& api_;
  PageFiles page_files_;
  std::atomic<int> event_streams_ = 0;
  std::jthread thread_;
};

HttpServer::HttpServer(const HttpSettings& settings, ServiceApi& api, PageFiles page_files)
    : listener_(std::make_unique<Listener>(settings, api, std::move(page_files))) {}

HttpServer::~HttpServer() = default;

std::string HttpServer::url() const { return listener_->url; }

}  // namespace conestream
