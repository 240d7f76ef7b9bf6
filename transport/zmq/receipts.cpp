#include "transport/zmq/receipts.hpp"

#include <algorithm>

namespace conestream {
namespace {

constexpr std::size_t kTokensKept = 64;

}  // namespace

void Receipts::note(const Ticket& ticket, const std::optional<std::string>& refusal) {
  const std::scoped_lock lock(mutex_);
  const auto found = std::ranges::find(newest_first_, ticket.token, &Entry::first);
  Receipt& receipt =
      (found != newest_first_.end() ? *found : newest_first_.emplace_front(ticket.token, Receipt{})).second;
  receipt.highest = std::max(receipt.highest, ticket.receipt);
  if (refusal) ++receipt.refused, receipt.refusal = *refusal;
  if (newest_first_.size() > kTokensKept) newest_first_.pop_back();
}

Receipt Receipts::of(const std::string& token) const {
  const std::scoped_lock lock(mutex_);
  const auto found = std::ranges::find(newest_first_, token, &Entry::first);
  return found == newest_first_.end() ? Receipt{} : found->second;
}

}  // namespace conestream
