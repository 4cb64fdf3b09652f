// Uploads that do not wait for the stream.
#include <cstring>

#include "kernels/cuda/launch.cuh"

namespace relspace::cuda {
namespace {

// A small table, such as a batch's offsets, travels in the arguments of a few launches. That needs
// no pinned memory and no turn of the copy engine. A launch takes 4 KiB of arguments.
constexpr Index most_bytes_in_arguments = 32 << 10;

struct Arguments {
  std::uint8_t bytes[4000];
};

__global__ void store_arguments(const __grid_constant__ Arguments arguments, std::uint8_t* to,
                                int count) {
  const auto i = static_cast<int>(thread_number());
  if (i < count) to[i] = arguments.bytes[i];
}

// Pinning memory is slow, so the staging buffer starts at this size and doubles as needed.
constexpr Index least_staging_bytes = 4 << 20;

// Pinned memory that no queued copy still reads.
std::byte* staging_for(Stream& stream, Index bytes) {
  Stream::Staging& staging = stream.staging;
  if (staging.used + bytes > staging.size) {
    const Index wanted = std::max(std::min(staging.used + bytes, largest_batch_bytes), bytes);
    if (staging.used > 0) stream.wait();
    if (wanted > staging.size) {
      staging = {};
      const auto size =
          static_cast<Index>(std::bit_ceil<std::uint64_t>(std::max(wanted, least_staging_bytes)));
      staging = {pinned_memory(stream.gpu->number, size), size};
    }
  }
  std::byte* start = static_cast<std::byte*>(staging.memory.get()) + staging.used;
  constexpr Index cache_line = 64;
  staging.used += divide_up(bytes, cache_line) * cache_line;
  return start;
}

}  // namespace

void Stream::upload(void* to, Index bytes, const std::function<void(std::byte*)>& write) {
  if (bytes > most_bytes_in_arguments && bytes <= largest_batch_bytes) {
    std::byte* from = staging_for(*this, bytes);
    write(from);
    return copy(to, from, bytes);
  }
  const auto from = std::make_unique_for_overwrite<std::byte[]>(bytes);
  write(from.get());
  if (bytes > largest_batch_bytes) {  // Too large to be worth pinning.
    copy(to, from.get(), bytes);
    return wait();
  }
  for (Index first = 0; first < bytes; first += sizeof(Arguments)) {
    const auto count = static_cast<int>(std::min<Index>(sizeof(Arguments), bytes - first));
    Arguments arguments{};
    std::memcpy(arguments.bytes, from.get() + first, count);
    launch(*this, store_arguments, {divide_up(count, default_threads)}, arguments,
           static_cast<std::uint8_t*>(to) + first, count);
  }
}

}  // namespace relspace::cuda
