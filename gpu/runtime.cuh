#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "gpu/device.hpp"

/// Owners for the CUDA runtime's resources, and its errors as exceptions.
namespace conestream::gpu {

/// Throws an Error that names the caller's file and line.
void check(cudaError_t status, const char* file = __builtin_FILE(), int line = __builtin_LINE());

/// Call after each kernel launch.
inline void check_launch(const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
  check(cudaGetLastError(), file, line);
}

/// Makes a GPU the calling thread's for a while.
class OnDevice {
 public:
  explicit OnDevice(int device) {
    check(cudaGetDevice(&before_));
    check(cudaSetDevice(device));
  }
  ~OnDevice() { cudaSetDevice(before_); }
  OnDevice(const OnDevice&) = delete;
  OnDevice& operator=(const OnDevice&) = delete;

 private:
  int before_ = 0;
};

int device_attribute(cudaDeviceAttr attribute);

constexpr unsigned blocks_for(std::size_t items, std::size_t per_block) {
  return static_cast<unsigned>((items + per_block - 1) / per_block);
}

/// Unlike the runtime's default, never waits for work on other streams.
class Stream {
 public:
  enum class Priority { normal, urgent };
  explicit Stream(Priority priority = Priority::normal);

  operator cudaStream_t() const { return stream_.get(); }
  void synchronize() const { check(cudaStreamSynchronize(*this)); }

 private:
  std::unique_ptr<CUstream_st, cudaError_t (*)(cudaStream_t)> stream_{nullptr, cudaStreamDestroy};
};

class Event {
 public:
  Event();

  void record(cudaStream_t stream) const { check(cudaEventRecord(event_.get(), stream)); }
  void synchronize() const { check(cudaEventSynchronize(event_.get())); }
  /// Makes later work on `stream` wait for this event.
  void hold(cudaStream_t stream) const { check(cudaStreamWaitEvent(stream, event_.get())); }
  /// Both must have happened.
  float milliseconds_since(const Event& earlier) const;

 private:
  std::unique_ptr<CUevent_st, cudaError_t (*)(cudaEvent_t)> event_{nullptr, cudaEventDestroy};
};

/// Host memory that has the same address on the GPU. That is not so for all pinned memory on Tegra.
std::shared_ptr<void> allocate_mapped(std::size_t bytes);

/// An uninitialised array in the memory that `allocate` gives.
template <class T, std::shared_ptr<void> (*allocate)(std::size_t)>
class Array {
 public:
  Array() = default;
  explicit Array(std::size_t size) : memory_(size == 0 ? nullptr : allocate(size * sizeof(T))), size_(size) {}
  Array(Array&&) noexcept = default;
  Array& operator=(Array&&) noexcept = default;

  T* data() const { return static_cast<T*>(memory_.get()); }
  std::size_t size() const { return size_; }
  std::size_t bytes() const { return size_ * sizeof(T); }

  /// Returns room for at least `size` elements. If the array must grow, what it held is lost.
  T* reserve(std::size_t size) {
    if (size > size_) {
      *this = {};  // First, so that both are never held at once.
      *this = Array(size);
    }
    return data();
  }

 private:
  std::shared_ptr<void> memory_;
  std::size_t size_ = 0;
};

template <class T>
using DeviceArray = Array<T, allocate_device>;
template <class T>
using PinnedArray = Array<T, allocate_pinned>;

/// Queues a copy between any two memories.
template <class T>
void copy(T* to, const T* from, std::size_t count, cudaStream_t stream) {
  if (count > 0) check(cudaMemcpyAsync(to, from, count * sizeof(T), cudaMemcpyDefault, stream));
}

/// Copies to the host after the work that `stream` has queued, and waits.
template <class T>
std::vector<T> download(const T* device_memory, std::size_t count, const Stream& stream) {
  std::vector<T> host(count);
  copy(host.data(), device_memory, count, stream);
  stream.synchronize();
  return host;
}

/// Gathers copies from pinned memory to the GPU. One call for them all spares the driver's time for each, and the pause
/// on the bus between them.
class Uploads {
 public:
  void add(void* to, const void* from, std::size_t bytes);
  void queue(cudaStream_t stream);

 private:
  std::vector<void*> targets_, sources_;
  std::vector<std::size_t> sizes_;
};

template <class T>
void clear(T* device_memory, std::size_t count, cudaStream_t stream) {
  if (count > 0) check(cudaMemsetAsync(device_memory, 0, count * sizeof(T), stream));
}

}  // namespace conestream::gpu
