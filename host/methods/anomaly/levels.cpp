#include "host/methods/anomaly/levels.hpp"

#include <array>

namespace relspace::anomaly {
namespace {

constexpr std::array figures{&ImageLevels::black, &ImageLevels::white, &ImageLevels::mean};
constexpr double tolerated_deviations = 5;
// A guess at the deviation, as a share of the range. It counts as one more image.
constexpr double guessed_deviation = 0.05;

}  // namespace

LevelNorms::LevelNorms(const FeatureSets& pool, std::span<const Index> listed) {
  if (!std::ranges::all_of(listed, [&](Index set) { return pool.levels_of(set).known(); })) return;
  const auto mean_of = [&](auto term) {
    double sum = 0;
    for (const Index set : listed) sum += term(pool.levels[set]);
    return sum / std::ssize(listed);
  };
  const double range = mean_of([](const ImageLevels& own) { return 1.0 * own.white - own.black; });
  figures_ = {std::ssize(figures), 2};
  for (Index f = 0; f < figures_.rows; ++f) {
    const double centre = mean_of([&](const ImageLevels& own) { return own.*figures[f]; });
    const double variance =
        mean_of([&](const ImageLevels& own) { return std::pow(own.*figures[f] - centre, 2); }) +
        std::pow(guessed_deviation * range, 2) / std::ssize(listed);
    figures_(f, 0) = centre;
    figures_(f, 1) = std::clamp(tolerated_deviations * std::sqrt(variance), 1e-37, 1e38);
  }
}

LevelNorms::LevelNorms(const NamedArrays& arrays)
    : figures_(arrays.matrix<float>("levels", NamedArrays::any, 2)) {
  require(empty() || figures_.rows == std::ssize(figures), "the array levels has the wrong shape");
}

void LevelNorms::save(NamedArrays& arrays) const { arrays.put("levels", figures_); }

float LevelNorms::oddness(const ImageLevels& levels) const {
  constexpr float largest = 1e6F;
  float worst = 0;
  for (Index f = 0; f < figures_.rows && levels.known(); ++f) {
    worst = std::max(worst, std::abs(levels.*figures[f] - figures_(f, 0)) / figures_(f, 1));
  }
  return std::min(worst, largest);
}

}  // namespace relspace::anomaly
