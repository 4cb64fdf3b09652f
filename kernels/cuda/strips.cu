// Cutting a search into the work of its blocks.
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/search.hpp"

namespace relspace::cuda {
namespace {

// Strip `number` of a region: down its tiles of `a`, and then along `b`.
constexpr Region strip_of(const Region& region, Index length, Index number) {
  const Index down = divide_up(region.a_end - region.a_first, tile);
  const auto a = static_cast<int>(region.a_first + number % down * tile);
  const Index b = region.b_first + number / down * length;
  return {a, std::min(a + tile, region.a_end), static_cast<int>(b),
          static_cast<int>(std::min<Index>(b + length, region.b_end))};
}

Index strip_count(const Region& region, Index length) {
  return divide_up(region.a_end - region.a_first, tile) *
         divide_up(region.b_end - region.b_first, length);
}

}  // namespace

// Strips are as long as still gives each multiprocessor many of them.
Strips cut_into_strips(Stream& stream, const std::vector<Region>& regions) {
  constexpr Index strips_per_multiprocessor = 16;
  Index tiles = 0;
  for (const Region& region : regions) tiles += strip_count(region, tile);
  const Index length =
      tile * (1 + tiles / (strips_per_multiprocessor * stream.gpu->properties.multiProcessorCount));

  if (regions.size() == 1) {  // Nothing needs to be uploaded.
    const Region whole = regions[0];
    const Index count = strip_count(whole, length);
    const Buffer<Region> owned = stream.allocate<Region>(count);
    Region* strips = owned.get();
    for_each(stream, count, [=] __device__(Index i) { strips[i] = strip_of(whole, length, i); });
    return {owned, count};
  }
  std::vector<Region> strips;
  for (const Region& region : regions) {
    for (Index i = 0; i < strip_count(region, length); ++i) {
      strips.push_back(strip_of(region, length, i));
    }
  }
  return {stream.upload(strips), std::ssize(strips)};
}

}  // namespace relspace::cuda
