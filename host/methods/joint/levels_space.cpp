// The brightness that stretching takes from a deep image. Its black, its white, their difference
// and its mean are each put on the scale u = asinh(value / unit), which is a logarithm that also
// takes zero and negative values. The vector holds Gaussian bumps exp(-(u - centre)^2 / 2 sigma^2)
// at the examples' quantiles, in two widths. Far from all examples they are all zero, and favour no
// class.
#include <array>
#include <cmath>
#include <numeric>

#include "host/methods/joint/space.hpp"
#include "kernels/operations/arrays.hpp"

namespace relspace::joint {
namespace {

constexpr Index quantity_count = 4;
constexpr Index centre_count = 16;
// In standard deviations of u: one for the trend, and one for classes that lie close.
constexpr std::array widths{1.0, 0.25};
// Differences of under a per cent are noise, however alike the examples are.
constexpr double least_deviation = 0.01;
// The unit is so much of a typical white, or range. Smaller values are as good as zero.
constexpr double unit_share = 1.0 / 16;

// The columns of a bump.
enum Bump { centre, sigma, mean, bump_size };
constexpr Index bumps_a_quantity = centre_count * std::ssize(widths);
constexpr Index bump_count = quantity_count * bumps_a_quantity;

double scaled(const ImageLevels& levels, Index quantity, double unit) {
  const std::array<double, quantity_count> values{levels.black, levels.white,
                                                  double{levels.white} - levels.black, levels.mean};
  return std::asinh(values[quantity] / unit);
}

double height(std::span<const double> bump, double u) {
  return std::exp(-std::pow((u - bump[centre]) / bump[sigma], 2) / 2);
}

class LevelsSpace : public Space {
 public:
  LevelsSpace(double unit, Matrix<double> bumps) : unit_(unit), bumps_(std::move(bumps)) {}

  Index width() const override { return bump_count; }
  bool uses_levels() const override { return true; }

  // A set without levels gets the examples' mean, which is no evidence.
  Encoder encoder(const Backend& backend) const override {
    return [this, &backend](const Patches& sets, MatrixView<float> vectors) {
      Matrix<float> heights(sets.size(), bump_count);
      for (Index set = 0; set < sets.size(); ++set) {
        const ImageLevels& levels = sets.levels[set];
        for (Index b = 0; b < bump_count; ++b) {
          heights(set, b) = levels.known()
                                ? height(bumps_.row(b), scaled(levels, b / bumps_a_quantity, unit_))
                                : bumps_(b, mean);
        }
      }
      backend.run(Gather<float>{upload(backend, std::move(heights)), vectors});
    };
  }

  // Its evidence has no place in the image.
  void attribute(const Patches& /*patches*/, std::span<const float> /*slopes*/,
                 std::span<const float> /*terms*/, std::span<float> /*by_patch*/) const override {}

  void save(const std::string& prefix, NamedArrays& arrays) const override {
    arrays.put(prefix + "level_unit", std::vector{unit_});
    arrays.put(prefix + "level_bumps", bumps_);
  }

 private:
  double unit_;
  Matrix<double> bumps_;
};

double unit_for(std::span<const ImageLevels> examples) {
  std::vector<double> sizes;
  for (const ImageLevels& one : examples) {
    sizes.push_back(std::max<double>(std::abs(one.white), double{one.white} - one.black));
  }
  std::ranges::sort(sizes);
  return unit_share * sizes[sizes.size() / 4];  // Of the darker examples.
}

}  // namespace

std::unique_ptr<Space> fit_levels_space(std::span<const ImageLevels> examples) {
  const Index count = std::ssize(examples);
  const double unit = unit_for(examples);
  Matrix<double> bumps(bump_count, bump_size);
  for (Index quantity = 0; quantity < quantity_count; ++quantity) {
    std::vector<double> all(count);
    std::ranges::transform(examples, all.begin(),
                           [&](auto& one) { return scaled(one, quantity, unit); });
    std::ranges::sort(all);
    const double average = std::accumulate(all.begin(), all.end(), 0.0) / count;
    double variance = 0;
    for (const double u : all) variance += (u - average) * (u - average) / count;
    for (Index k = 0; k < bumps_a_quantity; ++k) {
      const std::span<double> bump = bumps.row(quantity * bumps_a_quantity + k);
      bump[centre] = all[(2 * (k % centre_count) + 1) * count / (2 * centre_count)];
      bump[sigma] = widths[k / centre_count] * std::max(std::sqrt(variance), least_deviation);
      for (const double u : all) bump[mean] += height(bump, u) / count;
    }
  }
  return std::make_unique<LevelsSpace>(unit, std::move(bumps));
}

std::unique_ptr<Space> load_levels_space(const NamedArrays& arrays, const std::string& prefix) {
  const double unit = arrays.vector<double>(prefix + "level_unit", 1)[0];
  return std::make_unique<LevelsSpace>(
      unit, arrays.matrix<double>(prefix + "level_bumps", bump_count, bump_size));
}

}  // namespace relspace::joint
