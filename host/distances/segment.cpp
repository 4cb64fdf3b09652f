#include "host/distances/segment.hpp"

#include <cmath>

#include "base/text.hpp"

namespace relspace {
namespace {

// Smaller runs are gathered, since a call of the kernel for each would take longer.
bool worth_a_call(Index bytes, bool on_gpu) {
  return bytes >= (on_gpu ? Index{4} << 20 : Index{16} << 10);
}

// The farthest that rounding can move a row which lies within the levels.
double worst_rounding(const Levels& levels) {
  return levels.step * std::sqrt(levels.origin.size()) / 2;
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
  FeatureSets rows = in_form(sets.gather(job), {format.element}, job);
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
  if (quantize && !is_integer(format.element)) format.choose_levels({&sets, 1}, 1, job);
  // A GPU holds the packed sets too, and needs room to search them.
  const Memory& device = *job.backend().memory;
  format.on_device = !device.is_host() && !quantize &&
                     sets.layout.row_count() * sets.layout.row_bytes() <= device.capacity() / 4;
  return format;
}

void SegmentFormat::choose_levels(std::span<const SetList> parts, double headroom, const Job& job) {
  std::vector<NamedSets> floats;
  floats.reserve(parts.size());
  for (const SetList& sets : parts) {
    floats.emplace_back(on_host(sets.gather(job), job.backend()), sets.source);
  }
  levels = Levels::covering(floats, job);
  awaits_levels = levels && levels->arbitrary;
  if (awaits_levels) levels.reset();
  if (!levels) return;
  for (double& origin : levels->origin) origin -= (headroom - 1) * levels->step * 255 / 2;
  levels->step *= headroom;
}

bool SegmentFormat::outgrown_by(const SetList& sets, const Job& job) const {
  if (!levels) return awaits_levels;
  const FeatureSets rows = on_host(sets.gather(job), job.backend());
  return quantize(rows, *levels, job).largest_error > worst_rounding(*levels);
}

Quantized SegmentFormat::codes_of(const SetList& sets, const Job& job) const {
  const NamedSets floats(on_host(sets.gather(job), job.backend()), sets.source);
  Quantized codes = quantize(floats.sets, *levels, job);
  if (codes.largest_error <= 8 * worst_rounding(*levels)) return codes;
  std::vector<double> middle = levels->origin;
  for (double& value : middle) value += levels->step * 255 / 2;
  throw Error(
      text(outlier_in({&floats, 1}, middle), " puts a descriptor about ", codes.largest_error,
           " outside the range of the gallery's 256 levels; build the gallery without quantize"));
}

Segment::Segment(const SetList& sets, std::vector<std::string> set_names,
                 const SegmentFormat& format, bool may_share, const Job& job)
    : values(stored(sets, format, may_share, job)), searched(values), names(std::move(set_names)) {
  // The caller's offsets may be borrowed too.
  searched.offsets = values.offsets = std::vector(values.offsets.begin(), values.offsets.end());
  if (format.levels) {
    const Quantized codes = format.codes_of({.layout = values, .source = sets.source}, job);
    searched = codes.sets;
    largest_error = codes.largest_error;
  }
  if (!worth_a_call(searched.descriptors.size(), !job.backend().memory->is_host())) return;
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
                           bool on_gpu) {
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
    if (worth_a_call(bytes, on_gpu)) kept.push_back({run, segment->packed, set});
    result.largest_error = std::max(result.largest_error, segment->largest_error);
  }
  result.list.kept = std::move(kept);
  result.list.kept_form = {element};
  return result;
}

}  // namespace relspace
