#include "pipeline/stream/view_graph.hpp"

#include <tbb/flow_graph.h>
#include <tbb/global_control.h>

#include <algorithm>
#include <atomic>
#include <deque>
#include <exception>
#include <mutex>
#include <tuple>
#include <variant>

#include "pipeline/stream/side_thread.hpp"

namespace conestream {
namespace {

namespace flow = tbb::flow;

/// Fixed batches start this small and double, so that backprojection starts early.
constexpr int kFirstBatchViews = 16;

/// Views go on in order, so one loader that loses its core to a side thread would hold up all the rest.
std::size_t loading_threads() {
  constexpr int kSpareCores = 4;
  const int cores = tbb::this_task_arena::max_concurrency();
  return std::max(cores - kSpareCores, std::min(cores, kSpareCores));
}

struct Ticket {
  std::size_t number = 0;  ///< Counts pushes, so it has no gaps and owes nothing to the wire.
  Contribution contribution;
};

struct FrameBuffer {
  std::shared_ptr<void> memory;
  Ticket ticket;
  BatchView view;
};

struct Batch : ViewGraph::Prepared {
  std::vector<FrameBuffer*> buffers;
  std::vector<BatchView> views;
  std::size_t last_ticket = 0;
  BatchTimes times;
};

/// No more will come until all that were pushed have gone through.
struct Flush {};

/// A loaded view, a slot that has come free, or a flush.
using BatchEvent = std::variant<FrameBuffer*, Batch*, Flush>;

}  // namespace

class ViewGraph::Nodes {
 public:
  Nodes(std::vector<std::shared_ptr<void>> memory, const BackendOptions& options, bool fixed_batches, Stages stages)
      : stages_(std::move(stages)),
        batch_views_(options.batch_views),
        fixed_batches_(fixed_batches),
        buffers_(memory.size()),
        batches_(options.slots) {
    arena_.execute([this] { graph_.reset(); });  // A graph runs in the arena where it was last reset.
    make_edge(join_, load_);
    make_edge(load_, batch_);
    make_edge(flow::output_port<0>(batch_), prepare_);
    make_edge(prepare_, backproject_);
    make_edge(backproject_, batch_);
    loaded_.reserve(buffers_.size());
    for (std::size_t index = 0; FrameBuffer& buffer : buffers_) {
      buffer.memory = std::move(memory[index++]);
      flow::input_port<1>(join_).try_put(&buffer);
    }
    for (int slot = 0; slot < options.slots; ++slot) {
      batches_[slot].slot = slot;
      batches_[slot].views.reserve(batch_views_);
      batches_[slot].buffers.reserve(batch_views_);
      free_slots_.push_back(&batches_[slot]);
    }
  }

  void push(const Contribution& contribution) { flow::input_port<0>(join_).try_put({pushed_++, contribution}); }

  void flush() {
    flushed_ = pushed_;
    batch_.try_put(Flush{});
  }

  void wait_until_loaded() {
    awaited_loads_ = pushed_;
    for (std::size_t loads = loads_; loads != pushed_; loads = loads_) loads_.wait(loads);
  }

  std::vector<BatchTimes> drain() {
    flush();
    graph_.wait_for_all();
    std::ignore = side_jobs_done_.load();
    is_stopped_ = false;
    fixed_size_ = kFirstBatchViews;
    std::vector<BatchTimes> times = times_;
    times_.clear();
    if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
    return times;
  }

  void cancel() {
    stop(nullptr);
    drain();
  }

 private:
  using BatchNode = flow::multifunction_node<BatchEvent, std::tuple<Batch*>>;
  using PrepareNode = flow::async_node<Batch*, Batch*>;
  using BackprojectNode = flow::async_node<Batch*, BatchEvent>;
  template <class Result>
  using AsyncBody = std::function<void(Batch*, typename flow::async_node<Batch*, Result>::gateway_type&)>;

  void stop(const std::exception_ptr& error) {
    const std::scoped_lock lock(error_mutex_);
    if (!is_stopped_.exchange(true) || !error) error_ = error;
  }

  /// An exception that escaped would cancel the graph and strand its buffers. They go on round, unused, instead.
  template <class Work>
  void attempt(const Work& work) {
    try {
      if (!is_stopped_) work();
    } catch (...) {
      stop(std::current_exception());
    }
  }

  BatchEvent load(const std::tuple<Ticket, FrameBuffer*>& pair) {
    FrameBuffer* const buffer = std::get<1>(pair);
    buffer->ticket = std::get<0>(pair);
    attempt([&] { buffer->view = stages_.load(buffer->ticket.contribution, buffer->memory.get()); });
    if (const std::size_t loads = ++loads_; loads == awaited_loads_) loads_.notify_all();
    return buffer;
  }

  /// Buffers go out and come back in ticket order, so a ring as long as the pool has room for all that are early.
  void put_in_order(FrameBuffer* buffer) {
    early_[buffer->ticket.number % early_.size()] = buffer;
    for (; early_[next_ticket_ % early_.size()] != nullptr; ++next_ticket_) {
      loaded_.push_back(std::exchange(early_[next_ticket_ % early_.size()], nullptr));
    }
  }

  void form_batches(const BatchEvent& event, BatchNode::output_ports_type& ports) {
    if (const auto* buffer = std::get_if<FrameBuffer*>(&event)) put_in_order(*buffer);
    if (const auto* batch = std::get_if<Batch*>(&event)) free_slots_.push_back(*batch);
    while (!loaded_.empty() && !free_slots_.empty()) {
      const auto wanted = std::min<std::ptrdiff_t>(fixed_batches_ ? fixed_size_ : batch_views_, batch_views_);
      if (fixed_batches_ && std::ssize(loaded_) < wanted && next_ticket_ != flushed_) return;
      Batch* const batch = free_slots_.front();
      free_slots_.pop_front();
      const auto end = loaded_.begin() + std::min(wanted, std::ssize(loaded_));
      batch->buffers.assign(loaded_.begin(), end);
      loaded_.erase(loaded_.begin(), end);
      fixed_size_ = std::min(2 * fixed_size_, batch_views_);
      std::get<0>(ports).try_put(batch);
    }
  }

  Batch* prepare(Batch* batch) {
    batch->new_views = 0;
    batch->weight_deg = 0;
    for (const FrameBuffer* buffer : batch->buffers) {
      batch->views.push_back(buffer->view);
      batch->new_views += buffer->ticket.contribution.is_first_visit;
      batch->weight_deg += buffer->ticket.contribution.share_deg * buffer->view.plan.weights.redundancy(0);
    }
    batch->last_ticket = batch->buffers.back()->ticket.number;
    batch->times = {static_cast<int>(batch->views.size())};
    attempt([&] { batch->times.prepare = stages_.prepare(batch->slot, batch->views); });
    batch->views.clear();
    for (FrameBuffer* buffer : batch->buffers) {
      buffer->view.frame.reset();
      flow::input_port<1>(join_).try_put(buffer);
    }
    return batch;
  }

  /// Slots are taken in turn, so the last batches of a flush all have different ones. How many batches are still to
  /// come is known only once they have their full, fixed size.
  bool keeps_its_slot(const Batch& batch) const {
    const auto views_after = static_cast<std::ptrdiff_t>(flushed_ - (batch.last_ticket + 1));
    const bool is_full = fixed_batches_ && batch.times.views == batch_views_;
    const std::ptrdiff_t spare_slots = std::ssize(batches_) - kBusySlots;
    return views_after == 0 || (views_after > 0 && is_full && views_after <= (spare_slots - 1) * batch_views_);
  }

  BatchEvent backproject(Batch* batch) {
    attempt([&] {
      batch->stays = keeps_its_slot(*batch);
      batch->times.backproject = stages_.backproject(*batch);
      times_.push_back(batch->times);
    });
    return batch;
  }

  /// The body of an async node that runs `stage` on `thread`.
  template <class Result>
  AsyncBody<Result> on_thread(SideThread& thread, Result (Nodes::*stage)(Batch*)) {
    return [this, &thread, stage](Batch* batch, auto& gateway) {
      gateway.reserve_wait();
      thread.post([this, stage, batch, &gateway] {
        gateway.try_put((this->*stage)(batch));
        ++side_jobs_done_;
        gateway.release_wait();
      });
    };
  }

  Stages stages_;
  int batch_views_;
  bool fixed_batches_;
  std::vector<FrameBuffer> buffers_;
  std::vector<Batch> batches_;
  std::size_t pushed_ = 0;
  std::atomic<std::size_t> flushed_ = 0, loads_ = 0, awaited_loads_ = 0;
  std::vector<BatchTimes> times_;
  /// ThreadSanitizer cannot see the wait inside TBB. Reading this after it shows that the side threads' work is over.
  std::atomic<std::size_t> side_jobs_done_ = 0;

  std::atomic<bool> is_stopped_ = false;
  std::mutex error_mutex_;
  std::exception_ptr error_;

  // Only form_batches() touches these while the graph runs.
  std::vector<FrameBuffer*> early_{buffers_.size()}, loaded_;
  std::deque<Batch*> free_slots_;
  std::size_t next_ticket_ = 0;
  int fixed_size_ = kFirstBatchViews;

  // On one core TBB would start no worker, and nothing would move until the caller waits.
  tbb::global_control with_a_worker_{tbb::global_control::max_allowed_parallelism,
                                     static_cast<std::size_t>(std::max(tbb::info::default_concurrency(), 2))};
  tbb::task_arena arena_{std::max(tbb::this_task_arena::max_concurrency(), 2)};
  flow::graph graph_;
  flow::join_node<std::tuple<Ticket, FrameBuffer*>, flow::queueing> join_{graph_};
  // A limit makes the node take views in the order given, where TBB would otherwise take the newest first.
  flow::function_node<std::tuple<Ticket, FrameBuffer*>, BatchEvent> load_{
      graph_, loading_threads(), [this](const auto& pair) { return load(pair); }};
  // These only pass batches on, and the back end would idle if they waited behind the loads.
  static constexpr flow::node_priority_t kUrgent = 1;
  BatchNode batch_{graph_, flow::serial, [this](const BatchEvent& event, auto& ports) { form_batches(event, ports); },
                   kUrgent};
  PrepareNode prepare_{graph_, flow::serial, on_thread(prepare_thread_, &Nodes::prepare), kUrgent};
  BackprojectNode backproject_{graph_, flow::serial, on_thread(backproject_thread_, &Nodes::backproject), kUrgent};
  // Last, so that they have ended before the nodes that they call go.
  SideThread prepare_thread_, backproject_thread_;
};

ViewGraph::ViewGraph(std::vector<std::shared_ptr<void>> frame_buffers, const BackendOptions& options,
                     bool fixed_batches, Stages stages)
    : nodes_(std::make_unique<Nodes>(std::move(frame_buffers), options, fixed_batches, std::move(stages))) {}

ViewGraph::~ViewGraph() { nodes_->cancel(); }

void ViewGraph::push(const Contribution& contribution) { nodes_->push(contribution); }
void ViewGraph::flush() { nodes_->flush(); }
void ViewGraph::wait_until_loaded() { nodes_->wait_until_loaded(); }
std::vector<BatchTimes> ViewGraph::drain() { return nodes_->drain(); }
void ViewGraph::cancel() { nodes_->cancel(); }

}  // namespace conestream
