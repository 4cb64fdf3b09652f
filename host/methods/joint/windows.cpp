#include "host/methods/joint/windows.hpp"

#include <array>
#include <cmath>
#include <numbers>

#include "base/random.hpp"
#include "kernels/operations/windows.hpp"

namespace relspace::joint {
namespace {

// Gathering a window costs about as much as matching its points with fifty anchors.
constexpr Index least_anchors = 512;
constexpr int most_halvings = 6;
// A set of so few points is no dense grid, and each window holds all of it.
constexpr Index least_points = 96;

// Halves the anchors across their wider spread, again and again.
void split(MatrixView<const std::uint8_t> positions, std::span<Index> anchors, int halvings,
           Windows& windows) {
  const auto count = static_cast<double>(anchors.size());
  std::array<double, 2> means{};
  std::array<double, 2> variances{};
  for (const int axis : {0, 1}) {
    for (const Index anchor : anchors) means[axis] += positions(anchor, axis) / count;
    for (const Index anchor : anchors) {
      variances[axis] += std::pow(positions(anchor, axis) - means[axis], 2) / count;
    }
  }
  if (halvings == 0 || std::ssize(anchors) < 2 * least_anchors) {
    for (const double mean : means) windows.centres.values.push_back(std::lround(mean));
    ++windows.centres.rows;
    windows.offsets.push_back(windows.offsets.back() + std::ssize(anchors));
    return;
  }
  const int axis = variances[1] > variances[0] ? 1 : 0;
  std::ranges::sort(anchors, {}, [&](Index i) { return std::pair(positions(i, axis), i); });
  split(positions, anchors.first(anchors.size() / 2), halvings - 1, windows);
  split(positions, anchors.subspan(anchors.size() / 2), halvings - 1, windows);
}

}  // namespace

std::pair<Windows, std::vector<Index>> Windows::around(MatrixView<const std::uint8_t> positions,
                                                       float share) {
  Windows windows{{0, 2}, {0}, share};
  std::vector<Index> order = first_indices(positions.rows);
  split(positions, order, most_halvings, windows);
  // Fewer groups are larger, and a window must reach well beyond its group: the margin stays that
  // of 32 groups.
  const auto radius = [](double area) { return std::sqrt(area / std::numbers::pi); };
  const double margin = radius(share) - radius(1.0 / 32);
  const double reach = margin + radius(1.0 / static_cast<double>(windows.centres.rows));
  windows.share = static_cast<float>(std::numbers::pi * reach * reach);
  if (windows.share > 0.75) return {{}, first_indices(positions.rows)};
  return {std::move(windows), std::move(order)};
}

Windows Windows::load(const NamedArrays& arrays, const std::string& prefix, Index anchors) {
  if (!arrays.has(prefix + "window_centres")) return {};
  Windows windows{arrays.matrix<std::uint8_t>(prefix + "window_centres", NamedArrays::any, 2)};
  windows.offsets = arrays.vector<Index>(prefix + "window_offsets", windows.centres.rows + 1);
  windows.share = arrays.vector<float>(prefix + "window_share", 1)[0];
  require(windows.offsets.front() == 0 && windows.offsets.back() == anchors &&
              std::ranges::adjacent_find(windows.offsets, std::greater_equal()) ==
                  windows.offsets.end() &&
              0 < windows.share && windows.share <= 1,
          "the arrays ", prefix, "window_* do not divide the anchors");
  return windows;
}

void Windows::save(const std::string& prefix, NamedArrays& arrays) const {
  if (centres.empty()) return;
  arrays.put(prefix + "window_centres", centres);
  arrays.put(prefix + "window_offsets", offsets);
  arrays.put(prefix + "window_share", std::vector{share});
}

Windows::Choice Windows::choose(const FeatureSets& points, Index x,
                                const DeviceMatrix<const std::uint8_t>& placed_centres) const {
  const Backend& backend = *placed_centres.backend;
  Choice choice;
  for (Index set = 0; set < points.size(); ++set) {
    const Index count = points.row_count(set);
    const auto wanted = static_cast<Index>(share * static_cast<float>(count));
    choice.places.push_back(choice.places.back() + std::min(count, std::max(wanted, least_points)));
  }
  choice.rows = {backend, centres.rows, choice.places.back()};
  const DeviceMatrix<std::int16_t> scratch(backend, centres.rows, points.row_count());
  const auto set_offsets = upload(backend, std::span(points.offsets));
  const auto places = upload(backend, choice.places);
  backend.run(ChooseWindows{points.rows<std::uint8_t>().column_range(x, 2), set_offsets.data,
                            places.data, points.size(), placed_centres, choice.rows, scratch});
  return choice;
}

}  // namespace relspace::joint
