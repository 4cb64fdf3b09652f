// Sets as the words that a sweep takes.
#pragma once

#include <array>
#include <mutex>
#include <optional>

#include "kernels/cpu/aligned.hpp"
#include "kernels/cpu/box_tree.hpp"
#include "kernels/cpu/sweep.hpp"
#include "kernels/nearest.hpp"

namespace relspace::cpu {

// How rows become words. It belongs to the sets in the lanes; passing rows follow it.
struct Encoding {
  Form form;
  bool dot;
  Index depth;
  // Whether sweeps are crossed: of floats always, of bytes where two sets' peaks allow it.
  bool crossed = false;
  // Subtracted from floats, if present, to keep rounding small under an offset. The keys then
  // only name a candidate, and so the centre has no part in any result.
  std::vector<double> centre;
  std::vector<float> float_centre;

  bool integers() const { return form == Form::bytes || form == Form::shorts; }
  // Whether rows of `sets` are their own words.
  bool in_place(const FeatureSets& sets) const;
  // Writes (count, depth) words, and for floats each row's term and, with a centre, its squared
  // distance from that.
  void encode(const FeatureSets& sets, Index first, Index count, std::int32_t* words, float* norms,
              std::int32_t* terms) const;
};

// A row to a lane. Lanes between the sets repeat the row before them, and so never win alone.
struct Lanes {
  Encoding encoding;
  AlignedVector<std::int32_t> words;          // (vectors, depth, width)
  AlignedVector<std::int32_t> terms;          // The bits of floats for a float form.
  AlignedVector<std::int32_t> crossed_terms;  // In their place, for crossed sweeps of bytes.
  std::vector<float> norms;                   // Of floats: squared distances from the centre.
};

// Each layout is built when it is first needed: most sets only ever take one role.
class CpuSets : public PackedSets {
 public:
  CpuSets(const FeatureSets& sets, const Sweeper& sweeper);

  // Whether each set starts a vector. Small sets share vectors instead, which keeps tiles full.
  bool aligned() const { return aligned_; }
  Index first_lane(Index set) const { return first_lanes_[set]; }

  const Lanes& lanes(bool dot) const;
  const std::vector<std::int32_t>& row_terms(bool dot) const;  // Of uint8 rows.
  const std::vector<std::int32_t>& crossed_row_terms() const;
  const Peaks& peaks() const;
  const BoxTree& tree(Index set) const;
  // Whether two different floats could be so near that their difference squares to nothing.
  bool may_underflow() const;

 private:
  template <class T>
  struct Lazy {
    std::once_flag once;
    std::optional<T> value;

    const T& get(auto make) {
      std::call_once(once, [&] { value.emplace(make()); });
      return *value;
    }
  };

  Encoding make_encoding(bool dot) const;
  void fill_vectors(Lanes& lanes, Index first, Index count) const;

  Sweeper sweeper_;
  bool aligned_;
  std::vector<Index> first_lanes_;
  mutable std::array<Lazy<Lanes>, 2> lanes_;
  mutable std::array<Lazy<std::vector<std::int32_t>>, 2> row_terms_;
  mutable Lazy<std::vector<std::int32_t>> crossed_row_terms_;
  mutable Lazy<Peaks> peaks_;
  mutable Lazy<bool> may_underflow_;
  mutable Lazy<std::unique_ptr<Lazy<BoxTree>[]>> trees_;
};

inline const CpuSets& sets_of(const SetRange& range) {
  return static_cast<const CpuSets&>(*range.packed);
}

// Up to this dimension, differences cost less than products and the check that follows them.
inline constexpr Index differences_up_to = 32;

}  // namespace relspace::cpu
