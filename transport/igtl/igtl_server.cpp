#include "transport/igtl/igtl_server.hpp"

#include <sys/eventfd.h>

#include <algorithm>
#include <atomic>
#include <list>
#include <mutex>
#include <optional>
#include <thread>

#include "core/error.hpp"
#include "io/files/file.hpp"
#include "transport/igtl/igtl_client.hpp"

namespace conestream {
namespace {

constexpr std::size_t kMostClients = 16;
constexpr int kTickMs = 50;
constexpr double kFarewellMs = 3000;
constexpr std::string_view kMaskName = "CBCT-mask";

Parcel captioned(Parcel::Kind kind, const std::string& name, const std::string& scan, const std::string& status,
                 const Volume& voxels) {
  return {kind, scan, {IgtlMessage::image(name, voxels), IgtlMessage::text(name + "-info", scan + ": " + status)}};
}

}  // namespace

/// One thread serves every client. Callers only leave parcels for it.
class IgtlServer::Hub {
 public:
  explicit Hub(const IgtlSettings& settings) : listener_(settings), bell_(eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)) {
    if (bell_.number() < 0) throw Error("could not start the OpenIGTLink server: {}", system_cause());
    thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
  }

  void post(Parcel parcel) {
    const std::scoped_lock lock(mutex_);
    inbox_.push_back(std::move(parcel));
    has_idle_client_ = false;
    eventfd_write(bell_.number(), 1);
  }

  int port() const { return listener_.port(); }
  int client_count() const { return client_count_; }
  bool has_idle_client() const { return has_idle_client_; }

 private:
  void run(const std::stop_token& stop) {
    const std::stop_callback wake(stop, [this] { eventfd_write(bell_.number(), 1); });
    while (!stop.stop_requested()) take_turn();
    serve();
    for (const Stopwatch farewell; !all_idle() && farewell.milliseconds() < kFarewellMs;) take_turn();
  }

  void take_turn() {
    wait();
    welcome();
    serve();
  }

  bool all_idle() const { return std::ranges::all_of(clients_, &IgtlClient::is_idle); }

  void wait() const {
    std::vector<pollfd> events{{bell_.number(), POLLIN}, {listener_.descriptor(), POLLIN}};
    for (const IgtlClient& client : clients_) events.push_back(client.interest());
    poll(events.data(), events.size(), all_idle() ? -1 : kTickMs);
    eventfd_t rings = 0;
    eventfd_read(bell_.number(), &rings);
  }

  void welcome() {
    std::optional<Peer> peer = listener_.accept();
    if (!peer || clients_.size() >= kMostClients) return;
    IgtlClient& client = clients_.emplace_back(std::move(*peer));
    if (latest_volume_) client.post(*latest_volume_);
    if (latest_mask_) client.post(*latest_mask_);
  }

  void serve() {
    for (const Parcel& parcel : take_inbox()) distribute(parcel);
    for (IgtlClient& client : clients_) client.exchange();
    clients_.remove_if([](const IgtlClient& client) { return client.has_ended(); });
    has_idle_client_ = std::ranges::any_of(clients_, &IgtlClient::is_idle);
    client_count_ = static_cast<int>(std::ranges::count_if(clients_, &IgtlClient::is_admitted));
  }

  std::vector<Parcel> take_inbox() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(inbox_, {});
  }

  void distribute(Parcel parcel) {
    if (parcel.kind == Parcel::Kind::mask) {
      if (!latest_volume_ || latest_volume_->scan != parcel.scan) return;
      latest_mask_ = parcel;
    }
    if (parcel.kind == Parcel::Kind::volume) {
      latest_volume_ = parcel;
      // Clients keep an image until another of its name comes, so an empty mask must wipe the last scan's.
      if (std::exchange(latest_mask_, std::nullopt)) {
        const Volume nothing = Volume::zeros({{1, 1, 1}}, PixelType::uint8);
        parcel.messages.insert(parcel.messages.begin(), IgtlMessage::image(kMaskName, nothing));
      }
    }
    for (IgtlClient& client : clients_) client.post(parcel);
  }

  IgtlListener listener_;
  Descriptor bell_;
  std::list<IgtlClient> clients_;
  std::optional<Parcel> latest_volume_, latest_mask_;

  std::mutex mutex_;
  std::vector<Parcel> inbox_;
  std::atomic<int> client_count_ = 0;
  std::atomic<bool> has_idle_client_ = false;
  std::jthread thread_;
};

IgtlServer::IgtlServer(const IgtlSettings& settings) : hub_(std::make_unique<Hub>(settings)) {}

IgtlServer::~IgtlServer() = default;

int IgtlServer::port() const { return hub_->port(); }

int IgtlServer::client_count() const { return hub_->client_count(); }

bool IgtlServer::wants_preview() const { return hub_->has_idle_client(); }

void IgtlServer::send_preview(const std::string& scan, const Volume& preview) {
  hub_->post(captioned(Parcel::Kind::preview, "CBCT-preview", scan, "partial", preview));
}

void IgtlServer::send_volume(const std::string& scan, const std::string& status, const Volume& volume) {
  hub_->post(captioned(Parcel::Kind::volume, "CBCT", scan, status, volume));
}

void IgtlServer::send_mask(const std::string& scan, const Volume& mask) {
  hub_->post({Parcel::Kind::mask, scan, {IgtlMessage::image(kMaskName, mask)}});
}

}  // namespace conestream
