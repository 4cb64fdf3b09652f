#include "host/methods/joint/space.hpp"
#include "kernels/operations/arrays.hpp"

namespace relspace::joint {
namespace {

constexpr const char* no_whole_row =
    "the model was trained on sets whose last row has a channel of its own, as a network's class "
    "token has, but a set here has no such row";

class WholeSpace : public Space {
 public:
  explicit WholeSpace(Index dimension) : dimension_(dimension) {}

  Index width() const override { return dimension_; }

  std::string objection(const FeatureSets& sets, Index set) const override {
    return has_whole_row(layout_of(sets, set).runs) ? "" : no_whole_row;
  }

  Encoder encoder(const Backend& backend) const override {
    return [&backend](const Patches& sets, MatrixView<float> vectors) {
      require(std::ranges::all_of(sets.runs, has_whole_row), no_whole_row);
      std::vector<Index> last_rows(sets.offsets.begin() + 1, sets.offsets.end());
      for (Index& row : last_rows) --row;
      backend.run(Gather<float>{sets.descriptors, vectors, upload(backend, last_rows).data});
    };
  }

  // Its evidence has no place in the image.
  void attribute(const Patches& /*patches*/, std::span<const float> /*slopes*/,
                 std::span<const float> /*terms*/, std::span<float> /*by_patch*/) const override {}

  void save(const std::string& prefix, NamedArrays& arrays) const override {
    arrays.put(prefix + "whole", std::vector<std::uint8_t>{1});
  }

 private:
  Index dimension_;
};

}  // namespace

std::unique_ptr<Space> make_whole_space(const PatchReader& reader) {
  return std::make_unique<WholeSpace>(reader.dimension());
}

}  // namespace relspace::joint
