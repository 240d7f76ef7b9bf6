#pragma once

#include <cstdint>
#include <deque>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

namespace conestream {

/// What a message carries to say whose it is, and to let its sender ask what became of it.
struct Ticket {
  std::string token;
  std::int64_t receipt = 0;  ///< Counts up from message to message. It is 0 if the message has none.
};

struct Receipt {
  std::int64_t highest = 0;  ///< Messages keep their order, so the service has dealt with all up to this one.
  std::int64_t refused = 0;
  std::string refusal;  ///< The last.
};

/// How far the service has got with the messages of the last few tokens. Any thread may call it.
class Receipts {
 public:
  void note(const Ticket& ticket, const std::optional<std::string>& refusal);
  Receipt of(const std::string& token) const;

 private:
  using Entry = std::pair<std::string, Receipt>;

  mutable std::mutex mutex_;
  std::deque<Entry> newest_first_;
};

}  // namespace conestream
