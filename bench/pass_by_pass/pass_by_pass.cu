#include <numeric>
#include <vector>

#include "bench/pass_by_pass/pass_by_pass.hpp"
#include "gpu/runtime.cuh"
#include "stages/regions/region_backend.hpp"

namespace conestream::gpu {
namespace {

constexpr int kVoxelsInWord = sizeof(Word), kVoxelBits = 8, kBlockThreads = 256;

/// Asking after every pass whether anything changed would leave the GPU idle.
constexpr int kPassesBetweenChecks = 8;

__global__ void threshold_words(const float* voxels, TypedRange<float> range, unsigned words, Word* allowed) {
  const unsigned word = blockIdx.x * kBlockThreads + threadIdx.x;
  if (word >= words) return;
  Word bits = 0;
  for (int n = 0; n < kVoxelsInWord; ++n) {
    bits |= Word{range.contains(voxels[std::size_t{word} * kVoxelsInWord + n])} << n * kVoxelBits;
  }
  allowed[word] = bits;
}

/// `size` is in words. Growing in place is safe, because voxels are only ever added.
__global__ void grow_once(const Word* allowed, uint3 size, Word* region, int* changed) {
  const unsigned word = blockIdx.x * kBlockThreads + threadIdx.x, slice = size.x * size.y;
  if (word >= slice * size.z || allowed[word] == 0) return;
  const Word own = region[word];
  if (own == allowed[word]) return;
  const unsigned i = word % size.x, j = word / size.x % size.y, k = word / slice;
  Word reached = own | own << kVoxelBits | own >> kVoxelBits;
  if (i > 0) reached |= region[word - 1] >> (kWordBits - kVoxelBits);
  if (i + 1 < size.x) reached |= region[word + 1] << (kWordBits - kVoxelBits);
  if (j > 0) reached |= region[word - size.x];
  if (j + 1 < size.y) reached |= region[word + size.x];
  if (k > 0) reached |= region[word - slice];
  if (k + 1 < size.z) reached |= region[word + slice];
  reached &= allowed[word];
  if (reached == own) return;
  region[word] = reached;
  *changed = 1;
}

}  // namespace

struct PassByPass::State {
  Volume volume;
  unsigned words = volume.grid.voxel_count() / kVoxelsInWord;
  DeviceArray<Word> allowed{words}, region{words};
  DeviceArray<int> changed{1};
  PinnedArray<int> host_changed{1};
  Stream stream{};
};

PassByPass::PassByPass(const Volume& volume) : state_(std::make_unique<State>(State{volume})) {}
PassByPass::~PassByPass() = default;

void PassByPass::grow(Index3 seed, ValueRange range) {
  const auto& [volume, words, allowed, region, changed, host_changed, stream] = *state_;
  const Grid& grid = volume.grid;
  const unsigned blocks = blocks_for(words, kBlockThreads);
  const uint3 size = make_uint3(grid.size[0] / kVoxelsInWord, grid.size[1], grid.size[2]);
  threshold_words<<<blocks, kBlockThreads, 0, stream>>>(volume.voxels<float>().data(), TypedRange<float>(range), words,
                                                        allowed.data());
  clear(region.data(), words, stream);
  check(cudaMemsetAsync(reinterpret_cast<char*>(region.data()) + grid.offset(seed[0], seed[1], seed[2]), 1, 1, stream));
  do {
    clear(changed.data(), 1, stream);
    for (int pass = 0; pass < kPassesBetweenChecks; ++pass) {
      grow_once<<<blocks, kBlockThreads, 0, stream>>>(allowed.data(), size, region.data(), changed.data());
    }
    check_launch();
    copy(host_changed.data(), changed.data(), 1, stream);
    stream.synchronize();
  } while (*host_changed.data() != 0);
}

std::uint64_t PassByPass::voxel_count() const {
  std::vector<Word> region(state_->words);
  copy(region.data(), state_->region.data(), region.size(), state_->stream);
  state_->stream.synchronize();
  return std::transform_reduce(region.begin(), region.end(), std::uint64_t{0}, std::plus(),
                               [](Word bits) { return count_bits(bits); });
}

}  // namespace conestream::gpu
