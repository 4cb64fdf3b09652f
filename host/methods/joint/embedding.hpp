// All the spaces together: from a set of descriptors to the one vector that is classified.
#pragma once

#include "host/methods/joint/space.hpp"

namespace relspace::joint {

// A stretch of the vector, which is standardised and weighted as a whole.
//
// With mirroring, a space has the vectors u of the image and u' of its reflection. Its even view
// is u + u': a linear classifier on that is one trained on the reflections too, at no more cost.
// Its odd view, u - u', holds which way things face. Without mirroring the one view is u.
struct View {
  Index space = 0;
  bool odd = false;
  bool needs_colour =
      false;  // A grey image's hue is unknown, so it gets the training mean instead.
  Index first = 0;
  Index width = 0;
};

class Embedding {
 public:
  Embedding(PatchReader reader, bool mirrored) : reader_(std::move(reader)), mirrored_(mirrored) {}
  Embedding(const NamedArrays& arrays, const ScorerShape& shape);
  void save(NamedArrays& arrays) const;

  // Adds the space's even view, and then its odd view if asked to.
  void add(std::shared_ptr<const Space> space, bool with_odd, bool needs_colour);

  const PatchReader& reader() const { return reader_; }
  Index sides() const { return mirrored_ ? 2 : 1; }
  const std::vector<View>& views() const { return views_; }
  const Space& space(const View& view) const { return *spaces_[view.space]; }
  Index width() const { return views_.empty() ? 0 : views_.back().first + views_.back().width; }

  // Gives a row for each set, and advances the stage for each. It does not wait.
  using Encoder = std::function<DeviceMatrix<float>(const DeviceSets&, Stage&)>;
  // The embedding and the job outlive the result.
  Encoder encoder(const Job& job) const;

  // What a set's vector takes while its batch is worked on.
  Index vector_bytes() const { return width() * Index{sizeof(float)}; }

 private:
  PatchReader reader_;
  bool mirrored_ = false;
  std::vector<std::shared_ptr<const Space>> spaces_;
  std::vector<View> views_;
};

}  // namespace relspace::joint
