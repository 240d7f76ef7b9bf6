#include "service/refine/backlog.hpp"

#include <algorithm>
#include <utility>
#include <vector>

namespace conestream {

void Backlog::add(RefinementJob job, const std::string& revises) {
  std::vector<std::shared_ptr<const MeasuredScan>> freed_outside_the_lock;
  {
    const std::scoped_lock lock(mutex_);
    if (const auto before = std::ranges::find(jobs_, revises, &RefinementJob::id); before != jobs_.end()) {
      before->revised_by = job.id();
      freed_outside_the_lock.push_back(std::move(before->measured));
    }
    jobs_.push_front(std::move(job));
    if (jobs_.size() > kScansInMemory) freed_outside_the_lock.push_back(std::move(jobs_[kScansInMemory].measured));
    has_news_ = true;
  }
  added_.notify_all();
}

std::optional<RefinementJob> Backlog::newest(const std::function<bool(const RefinementJob&)>& is_ready) const {
  const std::scoped_lock lock(mutex_);
  const auto found = std::ranges::find_if(jobs_, is_ready);
  return found == jobs_.end() ? std::nullopt : std::optional(*found);
}

void Backlog::remove(const std::string& id) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(jobs_, [&](const RefinementJob& job) { return job.id() == id; });
}

bool Backlog::empty() const {
  const std::scoped_lock lock(mutex_);
  return jobs_.empty();
}

bool Backlog::is_revised(const std::string& id) const {
  return newest([&](const RefinementJob& job) { return job.id() == id && !job.revised_by.empty(); }).has_value();
}

void Backlog::wait(const std::stop_token& stop, std::chrono::milliseconds patience) {
  std::unique_lock lock(mutex_);
  added_.wait_for(lock, stop, patience, [&] { return has_news_; });
  has_news_ = false;
}

}  // namespace conestream
