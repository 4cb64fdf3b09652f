// A view is one way to compare patches: at one size, by some of appearance, place and colour.
#pragma once

#include "host/methods/anomaly/coder.hpp"
#include "host/methods/anomaly/norms.hpp"

namespace relspace::anomaly {

struct View {
  Coder coder;
  // Whether a patch counts only as far as it is odder than its image's median. That finds a flaw in
  // a texture whose grain varies from part to part.
  bool relative = false;
  // Whether it is so fine that it sees specks which no other view does. It then counts by itself.
  bool alone = false;
  FeatureSets bank;  // The points of good patches. While fitting, it has a set for each fold.
  Norms norms;
  float scale = 1;  // What its map is divided by.
};

// What the views have found in one image.
struct Findings {
  Frame frame;
  ImageLevels levels;
  std::vector<Patches> by_view;
  std::vector<std::int32_t> matches;  // If asked for: the bank's rows, for the last view's patches.
};

// Finds each patch's nearest in the banks.
class Search {
 public:
  // The set of the banks that a patch must not be matched in.
  using HeldOut = std::function<Index(Index set, Index patch)>;

  // The views outlive it.
  Search(std::span<const View> views, const Backend& backend);

  // Calls use(set, findings) for each set of the batch, on any thread.
  void run(const DeviceSets& batch, const std::function<void(Index, Findings)>& use,
           const HeldOut& held_out = {}, bool with_matches = false) const;

 private:
  std::vector<Findings> find(const DeviceSets& batch, const HeldOut& held_out,
                             bool with_matches) const;

  std::span<const View> views_;
  std::vector<Coder::Encoder> encoders_;
  std::vector<std::shared_ptr<const PackedSets>> banks_;
};

}  // namespace relspace::anomaly
