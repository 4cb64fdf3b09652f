#include "host/runtime/digest.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/parallel.hpp"
#include "base/text.hpp"

namespace relspace {
namespace {

constexpr Index step = Index{4} << 20;

}  // namespace

void Digest::add(Bytes bytes) {
  do {
    Heartbeat::beat_if_due();
    const Bytes block = bytes.first(std::min<size_t>(bytes.size(), step));
    bytes = bytes.subspan(block.size());
    const XXH128_hash_t own = XXH3_128bits(block.data(), block.size());
    const std::uint64_t chained[] = {words_[0], words_[1], own.low64, own.high64, bytes.size()};
    const XXH128_hash_t next = XXH3_128bits(chained, sizeof chained);
    words_[0] = next.low64;
    words_[1] = next.high64;
  } while (!bytes.empty());
}

void Digest::add(const Settings& settings) {
  add(std::ssize(settings));
  for (const auto& [name, value] : settings) add(of(name, value));
}

void Digest::add(const FeatureSets& sets) {
  Digest own = of(static_cast<Index>(sets.element), sets.dimension);
  for (const Array<std::byte>& array :
       {sets.descriptors, sets.offsets.as<std::byte>(), sets.positions.as<std::byte>(),
        sets.sizes.as<std::byte>(), sets.channels.as<std::byte>(), sets.colours.as<std::byte>(),
        sets.levels.as<std::byte>(), sets.swatches.as<std::byte>()}) {
    own.add(array.size());
    for (Index start = 0; start < array.size(); start += step) {
      const Array<std::byte> block = array.slice(start, std::min(step, array.size() - start));
      own.add(Bytes(block));
      if (array.size() > step) hand_back(block);
    }
  }
  add(own);
}

void Digest::add(const NamedArrays& arrays) {
  add(std::ssize(arrays.arrays));
  for (const auto& [name, array] : arrays.arrays) add(of(name, array.shape, Bytes(array.bytes)));
}

void Digest::add(const File& file) {
  add(file.size());
  for (Index offset = 0; offset < file.size(); offset += step) add(file.read(offset, step));
}

std::string Digest::hex() const {
  return text(std::hex, std::setfill('0'), std::setw(16), words_[1], std::setw(16), words_[0]);
}

}  // namespace relspace
