#include "host/distances/segment.hpp"

#include <cmath>

#include "base/text.hpp"

namespace relspace {
namespace {

// Smaller runs are gathered, since a call of the kernel for each would take longer.
bool worth_a_call(Index bytes, const Backend& backend) {
  return bytes >= (backend.memory->is_host() ? Index{16} << 10 : Index{4} << 20);
}

FeatureSets copied(FeatureSets sets, const Memory& place, const Memory& copier) {
  const size_t bytes = sets.descriptors.size();
  const std::shared_ptr<void> copy = place.allocate(bytes);
  copier.copy(copy.get(), sets.descriptors.data(), bytes);
  sets.descriptors = Array<std::byte>({static_cast<const std::byte*>(copy.get()), bytes}, copy);
  return sets;
}

FeatureSets stored(const SetList& sets, const SegmentFormat& format, bool may_share,
                   const Job& job) {
  if (sets.layout.row_count() == 0)
    return {format.element, format.dimension, {}, sets.layout.offsets};
  const FeatureSets rows = in_form(sets.gather(job), {format.element}, job);
  const Memory& device = *job.backend().memory;
  const bool shared = rows.descriptors.data() == sets.address();
  const bool misplaced = device.on_device(rows.descriptors.data()) != format.on_device;
  if (!misplaced && (may_share || !shared)) return rows;
  const Memory host;
  return copied(rows, format.on_device ? device : host, device);
}

SetList list_of(std::span<const GalleryEntry> entries, FeatureSets Segment::* rows, Element element,
                Index dimension) {
  struct Places {
    std::vector<const std::byte*> starts;
    std::vector<std::shared_ptr<const Segment>> segments;
  };
  const auto places = std::make_shared<Places>();
  std::vector<Index> offsets{0};
  std::vector<Index> numbers;
  for (const auto& [number, segment, set] : entries) {
    const FeatureSets* sets = segment ? &(*segment.*rows) : nullptr;
    places->starts.push_back(
        sets ? sets->descriptors.data() + sets->offsets[set] * sets->row_bytes() : nullptr);
    offsets.push_back(offsets.back() + (sets ? sets->row_count(set) : 0));
    numbers.push_back(number);
    if (places->segments.empty() || places->segments.back() != segment) {
      places->segments.push_back(segment);
    }
  }
  return {.layout = {element, dimension, {}, std::move(offsets)},
          .starts = Array<const std::byte*>(places->starts, places),
          .source = "gallery",
          .numbers = std::move(numbers)};
}

}  // namespace

SegmentFormat SegmentFormat::suiting(const SetList& sets, const Settings& extraction, bool quantize,
                                     const Job& job) {
  SegmentFormat format{sets.layout.element, sets.layout.dimension, extraction};
  if (quantize && !is_integer(format.element) && sets.layout.row_count() > 0) {
    const NamedSets floats(on_host(sets.gather(job), job.backend()), sets.source);
    format.levels = Levels::covering({&floats, 1}, job);
  }
  // A GPU holds the packed sets too, and needs room to search them.
  const Memory& device = *job.backend().memory;
  format.on_device = !device.is_host() && !format.levels &&
                     sets.layout.row_count() * sets.layout.row_bytes() <= device.capacity() / 4;
  return format;
}

Quantized SegmentFormat::codes_of(const SetList& sets, const Job& job) const {
  const NamedSets floats(on_host(sets.gather(job), job.backend()), sets.source);
  Quantized codes = quantize(floats.sets, *levels, job);
  const double worst_rounding = levels->step * std::sqrt(dimension) / 2;
  if (codes.largest_error <= 8 * worst_rounding) return codes;
  std::vector<double> middle = levels->origin;
  for (double& value : middle) value += levels->step * 255 / 2;
  throw Error(
      text(outlier_in({&floats, 1}, middle), " puts a descriptor about ", codes.largest_error,
           " outside the range of the gallery's 256 levels; build the gallery without quantize"));
}

Segment::Segment(const SetList& sets, std::vector<std::string> set_names,
                 const SegmentFormat& format, bool may_share, const Job& job)
    : values(stored(sets, format, may_share, job)), searched(values), names(std::move(set_names)) {
  if (format.levels) {
    const Quantized codes = format.codes_of({.layout = values, .source = sets.source}, job);
    searched = codes.sets;
    largest_error = codes.largest_error;
  }
  if (!worth_a_call(searched.descriptors.size(), job.backend())) return;
  const Timed timed(job, "pack", On::backend);
  packed = job.backend().nearest->pack(searched);
}

SetList values_of(std::span<const GalleryEntry> entries, const SegmentFormat& format) {
  return list_of(entries, &Segment::values, format.element, format.dimension);
}

std::vector<std::string> names_of(std::span<const GalleryEntry> entries) {
  std::vector<std::string> names;
  names.reserve(entries.size());
  for (const auto& [number, segment, set] : entries) {
    names.push_back(segment->names.empty() ? std::to_string(number) : segment->names[set]);
  }
  return names;
}

SearchedSets searched_sets(std::span<const GalleryEntry> entries, const SegmentFormat& format,
                           const Backend& backend) {
  const Element element = format.levels ? Element::uint8 : format.element;
  SearchedSets result{list_of(entries, &Segment::searched, element, format.dimension)};
  std::vector<SetList::Kept> kept;
  for (Index first = 0, end = 1; first < std::ssize(entries); first = end++) {
    const auto& [number, segment, set] = entries[first];
    if (!segment) continue;
    while (end < std::ssize(entries) && entries[end].segment == segment &&
           entries[end].set == set + end - first) {
      ++end;
    }
    const Span run{first, end - first};
    const Index bytes = result.list.row_count(run) * result.list.layout.row_bytes();
    if (worth_a_call(bytes, backend)) kept.push_back({run, segment->packed, set});
    result.largest_error = std::max(result.largest_error, segment->largest_error);
  }
  result.list.kept = std::move(kept);
  result.list.kept_form = {element};
  return result;
}

}  // namespace relspace
