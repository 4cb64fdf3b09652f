// The sets that one call added to a gallery. They are stored and packed once, and never change.
#pragma once

#include "host/distances/quantize.hpp"
#include "host/distances/set_list.hpp"

namespace relspace {

// What all the segments of a gallery have in common.
struct SegmentFormat {
  Element element = Element::uint8;
  Index dimension = 1;
  Settings extraction;
  std::optional<Levels> levels;
  bool awaits_levels = false;  // It is to be quantised, but its rows have all been the same.
  bool on_device = false;      // Where the values are stored.

  // For a gallery whose first sets are these.
  static SegmentFormat suiting(const SetList& sets, const Settings& extraction, bool quantize,
                               const Job& job);
  // Takes new levels that cover these sets, with room for more if `headroom` is above 1.
  void choose_levels(std::span<const SetList> parts, double headroom, const Job& job);
  // Whether these sets would need other levels.
  bool outgrown_by(const SetList& sets, const Job& job) const;
  // The codes of these sets. A row that lies far outside the levels is refused.
  Quantized codes_of(const SetList& sets, const Job& job) const;
};

struct Segment {
  FeatureSets values;
  FeatureSets searched;  // The values, or their codes.
  double largest_error = 0;
  std::vector<std::string> names;            // (S), or empty
  std::shared_ptr<const PackedSets> packed;  // Null if that is not worth keeping.

  // With `may_share`, rows that already have the right type and place are not copied.
  Segment(const SetList& sets, std::vector<std::string> set_names, const SegmentFormat& format,
          bool may_share, const Job& job);
};

// One set of a gallery. Without a segment, it is an empty set.
struct GalleryEntry {
  Index number = -1;
  std::shared_ptr<const Segment> segment;
  Index set = 0;
};

SetList values_of(std::span<const GalleryEntry> entries, const SegmentFormat& format);
std::vector<std::string> names_of(std::span<const GalleryEntry> entries);

struct SearchedSets {
  SetList list;
  double largest_error = 0;  // Of quantising.
};

// What a search of these entries reads, with the runs that are packed already.
SearchedSets searched_sets(std::span<const GalleryEntry> entries, const SegmentFormat& format,
                           bool on_gpu);

}  // namespace relspace
