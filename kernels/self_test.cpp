#include <algorithm>
#include <bit>
#include <cmath>

#include "base/random.hpp"
#include "base/text.hpp"
#include "kernels/gpus.hpp"
#include "kernels/problems/problems.hpp"
#include "kernels/reference/backend.hpp"

namespace relspace {
namespace {

// Long enough for a pipelined kernel to reuse its buffers, and not a round number.
constexpr Index long_rows = 204;
constexpr Index short_rows = 3;

constexpr const char* wrong_answer = "it gave a wrong answer to a small known problem";

// Small whole numbers, which every element type holds and adds exactly.
FeatureSets sample_sets(Element element, Index dimension, std::vector<Index> offsets,
                        Random& random) {
  std::vector<std::byte> bytes(offsets.back() * dimension * size_of(element));
  for (Index at = 0; at < std::ssize(bytes); at += size_of(element)) {
    const auto value = static_cast<float>(1 + random.below(element == Element::uint8 ? 255 : 30));
    auto bits = std::bit_cast<std::uint32_t>(value);
    if (element == Element::uint8) bits = static_cast<std::uint32_t>(value);
    if (element == Element::float16) bits = (bits >> 13) - ((127 - 15) << 10);
    if (element == Element::bfloat16) bits >>= 16;
    std::memcpy(&bytes[at], &bits, std::min<size_t>(size_of(element), sizeof bits));
  }
  return {element, dimension, std::move(bytes), std::move(offsets)};
}

auto solve(const Backend& backend, const FeatureSets& a, const FeatureSets& b, bool with_indices) {
  const auto packed_a = backend.nearest->pack(a);
  const auto packed_b = backend.nearest->pack(b);
  Matrix<float> forward(a.row_count(), b.size());
  Matrix<float> backward(b.size(), a.size());
  Matrix<std::int32_t> indices(a.row_count(), b.size());
  NearestTask task{.a = {packed_a.get()},
                   .b = {packed_b.get()},
                   .measure = Measure::squared_distance,
                   .forward = {.values = forward},
                   .backward = {.folded = backward, .fold = Fold::sum}};
  if (with_indices) task.forward.indices = indices;
  backend.nearest->nearest(task);
  return std::tuple(forward, backward, indices);
}

// The results of the context and pyramid kernels, end to end. Whole numbers leave no choice to
// rounding.
std::vector<float> solve_others(const Backend& backend, bool with_pyramid) {
  constexpr Index nodes = 5;
  Random random(2);
  const FeatureSets sets = sample_sets(Element::float32, short_rows, {0, 9, 40}, random);
  const MatrixView<const float> points = sets.rows<float>();
  const MatrixView<const float> centres = points.row_range(0, nodes);
  std::vector<float> all;
  const auto keep = [&](const auto& result) {
    all.insert(all.end(), result.values.begin(), result.values.end());
  };

  Matrix<float> values(points.rows, nodes);
  backend.context->gibbs(points, centres, 0.1F, values);
  keep(values);
  Matrix<float> sums(points.rows, nodes);
  backend.context->context_sums({values, points.column_range(0, 2), sets.offsets,
                                 first_indices(points.rows), 0.1F, false, 1, sums});
  keep(sums);
  if (!with_pyramid) return all;

  Matrix<std::int32_t> counts(sets.size(), nodes);
  backend.pyramid->bin(points, sets.offsets, {centres, std::vector{1, 3, 5, 5, 5, 5}}, counts);
  keep(counts);
  Matrix<float> kernel(sets.size(), sets.size());
  backend.pyramid->intersect(counts, counts, std::vector{1, 2, 2, 4, 4}, kernel);
  keep(kernel);
  return all;
}

void test_set_kernels(const Backend& backend) {
  const auto reference = reference::make_backend();
  Random random(1);
  const auto finds_nearest = [&](Element element, Index dimension, Index rows = 70,
                                 bool with_indices = true) {
    const FeatureSets a = sample_sets(element, dimension, {0, 5, rows}, random);
    const FeatureSets b = sample_sets(element, dimension, {0, rows + 5, rows + 8}, random);
    return solve(backend, a, b, with_indices) == solve(*reference, a, b, with_indices);
  };
  const auto close = [](float found, float right) {
    return std::abs(found - right) <= 1e-4F * right;
  };
  const bool with_pyramid = backend.pyramid != nullptr;
  // Each type, and each length and count of rows that has a kernel of its own.
  require(finds_nearest(Element::uint8, long_rows) &&
              finds_nearest(Element::uint8, long_rows, 70, false) &&
              finds_nearest(Element::uint8, 8 * long_rows, 10) &&
              finds_nearest(Element::float16, long_rows) &&
              finds_nearest(Element::bfloat16, long_rows) &&
              finds_nearest(Element::float32, long_rows) &&
              finds_nearest(Element::float32, 20, 130) &&
              finds_nearest(Element::float32, short_rows) &&
              std::ranges::equal(solve_others(backend, with_pyramid),
                                 solve_others(*reference, with_pyramid), close),
          wrong_answer);
}

}  // namespace

void self_test(const Backend& backend, Needs part) {
  if (part == Needs::kernels) test_set_kernels(backend);
  for (const Problem& problem : all_problems()) {
    if (problem.uses_solvers != (part == Needs::solvers)) continue;
    const std::string difference = disagreement(problem, backend, 1, 1);
    require(difference.empty(), wrong_answer, " (", difference, ")");
  }
}

}  // namespace relspace
