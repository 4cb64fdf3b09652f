// The levels of deep images, which are to them what lightness is to the colours of 8-bit images.
#include "host/methods/joint/space.hpp"
#include "kernels/operations/arrays.hpp"

namespace relspace::joint {
namespace {

class LevelsSpace : public Space {
 public:
  explicit LevelsSpace(LevelBumps bumps) : bumps_(std::move(bumps)) {}

  Index width() const override { return LevelBumps::width; }
  bool uses_levels() const override { return true; }

  Encoder encoder(const Backend& backend) const override {
    return [this, &backend](const Patches& sets, MatrixView<float> vectors) {
      Matrix<float> heights(sets.size(), width());
      for (Index set = 0; set < sets.size(); ++set)
        bumps_.write(sets.levels[set], heights.row(set));
      backend.run(Gather<float>{upload(backend, std::move(heights)), vectors});
    };
  }

  // Its evidence has no place in the image.
  void attribute(const Patches& /*patches*/, std::span<const float> /*slopes*/,
                 std::span<const float> /*terms*/, std::span<float> /*by_patch*/) const override {}

  void save(const std::string& prefix, NamedArrays& arrays) const override {
    bumps_.save(prefix, arrays);
  }

 private:
  LevelBumps bumps_;
};

}  // namespace

std::unique_ptr<Space> make_levels_space(LevelBumps bumps) {
  return std::make_unique<LevelsSpace>(std::move(bumps));
}

}  // namespace relspace::joint
