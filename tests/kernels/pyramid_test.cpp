#include <array>

#include "tests/kernels/conformance.hpp"
#include "tests/kernels/sample_matrices.hpp"

namespace relspace {
namespace {

CONFORMANCE_SUITE(Pyramid);

using Counts = Matrix<std::int32_t>;

struct Tree {
  Matrix<float> centres;
  std::vector<std::int32_t> children;
};

// Each of the first `inner` nodes has up to `branches` children, or none.
Tree random_tree(Index inner, Index branches, Index dimension, Random& random) {
  std::vector<std::int32_t> children{1};
  for (Index node = 0; node < children.back(); ++node) {
    const Index count = node >= inner ? 0 : node == 0 ? branches : random.below(branches + 1);
    children.push_back(static_cast<std::int32_t>(children.back() + count));
  }
  return {whole_matrix<float>(children.back(), dimension, 4, random), children};
}

Counts binned(const Backend& backend, const Matrix<float>& points,
              const std::vector<Index>& offsets, const Tree& tree) {
  Counts counts(std::ssize(offsets) - 1, tree.centres.rows, -1);
  backend.pyramid->bin(points, offsets, {tree.centres, tree.children}, counts);
  return counts;
}

Matrix<float> intersected(const Backend& backend, const Counts& a, const Counts& b,
                          const std::vector<std::int32_t>& gains) {
  Matrix<float> out(a.rows, b.rows, NAN);
  backend.pyramid->intersect(a, b, gains, out);
  return out;
}

// Whether Cholesky's elimination succeeds once a little is added to the diagonal.
bool positive_semi_definite(Matrix<float> kernel) {
  for (Index k = 0; k < kernel.rows; ++k) {
    const float pivot = kernel(k, k) + 1e-4F;
    if (!(pivot > 0)) return false;
    for (Index i = k + 1; i < kernel.rows; ++i) {
      for (Index j = k + 1; j < kernel.rows; ++j)
        kernel(i, j) -= kernel(i, k) * kernel(k, j) / pivot;
    }
  }
  return true;
}

TEST_P(Pyramid, MatchesAKnownCase) {
  // The root has children at 0 and 10; the second has children at 8 and 12. The point at 5 ties.
  const Tree tree{matrix_of<float>(1, {5, 0, 10, 8, 12}), {1, 3, 3, 5, 5, 5}};
  const Counts counts = binned(*backend, matrix_of<float>(1, {5, 9, 13, 7}), {0, 3, 3, 4}, tree);
  EXPECT_EQ(counts, matrix_of<std::int32_t>(5, {3, 1, 2, 1, 1, 0, 0, 0, 0, 0, 1, 0, 1, 1, 0}));
  const auto shared = static_cast<float>(4 / std::sqrt(10.0 * 4));
  EXPECT_EQ(intersected(*backend, counts, counts, {1, 1, 1, 2, 2}),
            matrix_of<float>(3, {1, 0, shared, 0, 0, 0, shared, 0, 1}));
}

TEST_P(Pyramid, BinsMatchTheReference) {
  struct Case {
    std::vector<Index> offsets;
    Index inner, branches, dimension;
  };
  const std::vector<Case> cases{{{0}, 1, 2, 2},
                                {{0, 0, 0}, 1, 2, 2},
                                {{0, 5}, 0, 0, 3},
                                {{0, 1, 8}, 5, 1, 1},
                                {{0, 0, 31, 64, 64}, 30, 11, 100},
                                {{0, 9, 40}, 4, 17, 36},
                                {{0, 65}, 2, 33, 5},
                                {{0, 1023, 1025}, 12, 3, 2}};
  Random random(1);
  for (const auto& [offsets, inner, branches, dimension] : cases) {
    const Tree tree = random_tree(inner, branches, dimension, random);
    const auto points = whole_matrix<float>(offsets.back(), dimension, 4, random);
    EXPECT_EQ(binned(*backend, points, offsets, tree), binned(*reference, points, offsets, tree))
        << points.rows << " points";
  }
}

TEST_P(Pyramid, BinsCloseCentresUnderALargeOffset) {
  Random random(2);
  Tree tree = random_tree(1, 11, 8, random);
  tree.centres = uniform_matrix(12, 8, random, 1e4);
  const Counts counts = binned(*backend, tree.centres, first_indices(13), tree);
  for (Index node = 1; node < 12; ++node) EXPECT_EQ(counts(node, node), 1);
}

TEST_P(Pyramid, BinsCloseCentresFarFromTheirParent) {
  Random random(5);
  Tree tree = random_tree(1, 40, 20, random);
  auto points = whole_matrix<float>(50, 20, 4, random);
  for (Index node = 1; node < tree.centres.rows; ++node) tree.centres(node, 0) += 1e4F;
  for (Index i = 0; i < points.rows; ++i) points(i, 0) += 1e4F;
  EXPECT_EQ(binned(*backend, points, first_indices(51), tree),
            binned(*reference, points, first_indices(51), tree));
}

TEST_P(Pyramid, IntersectionsHaveTheBitsOfTheReference) {
  constexpr std::array<std::array<Index, 3>, 8> shapes{{{0, 2, 3},
                                                        {2, 0, 3},
                                                        {1, 1, 1},
                                                        {15, 17, 31},
                                                        {33, 16, 33},
                                                        {3, 65, 64},
                                                        {2, 3, 1464},
                                                        {1025, 1, 2}}};
  Random random(3);
  for (const auto& [rows, columns, nodes] : shapes) {
    const auto a = whole_matrix<std::int32_t>(rows, nodes, 4, random);
    const auto b = whole_matrix<std::int32_t>(columns, nodes, 9, random);
    const auto gains = whole_matrix<std::int32_t>(1, nodes, 5, random).values;
    EXPECT_EQ(intersected(*backend, a, b, gains), intersected(*reference, a, b, gains)) << rows;
  }
}

TEST_P(Pyramid, SumsMayPassThirtyTwoBits) {
  const auto counts = matrix_of<std::int32_t>(2, {1 << 30, 0, 1 << 30, 3 << 20, 1 << 10, 0});
  const Matrix<float> kernel = intersected(*backend, counts, counts, {1 << 10, 1 << 20});
  EXPECT_EQ(kernel(0, 1), 0.5);
  EXPECT_EQ(kernel(0, 2), 1.0 / 1024);
  EXPECT_EQ(kernel(2, 1), 1.0 / 2048);
}

TEST_P(Pyramid, TheKernelIsSymmetricAndPositiveSemiDefiniteWithAUnitDiagonal) {
  for (int seed = 0; seed < 4; ++seed) {
    Random random(seed);
    const Tree tree = random_tree(8, 4, 3, random);
    std::vector<Index> offsets{0};
    for (int set = 0; set < 14; ++set) offsets.push_back(offsets.back() + random.below(9));
    const Counts counts =
        binned(*backend, whole_matrix<float>(offsets.back(), 3, 4, random), offsets, tree);
    auto gains = whole_matrix<std::int32_t>(1, counts.columns, 5, random).values;
    gains[0] = 1;
    const Matrix<float> kernel = intersected(*backend, counts, counts, gains);
    for (Index i = 0; i < kernel.rows; ++i) {
      EXPECT_EQ(kernel(i, i), offsets[i + 1] > offsets[i] ? 1 : 0);
      for (Index j = 0; j < i; ++j) EXPECT_EQ(kernel(i, j), kernel(j, i));
    }
    EXPECT_TRUE(positive_semi_definite(kernel));
  }
}

TEST_P(Pyramid, TakesTheBackEndsOwnMemoryAndRowsThatLieApart) {
  Random random(4);
  const Tree tree = random_tree(5, 4, 3, random);
  const Index nodes = tree.centres.rows;
  const std::vector<Index> offsets{0, 7, 20};
  const std::vector<std::int32_t> gains(nodes, 2);
  const auto points = whole_matrix<float>(20, 3, 4, random);
  const Counts expected = binned(*reference, points, offsets, tree);
  const Matrix<float> kernel = intersected(*reference, expected, expected, gains);

  const auto its_points = copy_to(*backend, framed(points, NAN).view());
  const auto centres = copy_to(*backend, framed(tree.centres, NAN).view());
  const auto counts = copy_to(*backend, Counts(2, nodes + 2, -1).view());
  const auto out = copy_to(*backend, Matrix<float>(2, 4, -1).view());
  const auto its_counts = counts.view().column_range(1, nodes);
  backend->pyramid->bin(its_points.view().column_range(1, 3), offsets,
                        {centres.view().column_range(1, 3), tree.children}, its_counts);
  backend->pyramid->intersect(its_counts, its_counts, gains, out.view().column_range(1, 2));
  EXPECT_EQ(counts.download(), framed(expected, -1));
  EXPECT_EQ(out.download(), framed(kernel, -1.0F));

  Counts on_host(2, nodes + 2, -1);
  Matrix<float> out_on_host(2, 4, -1);
  backend->pyramid->bin(points, offsets, {tree.centres, tree.children}, inside(on_host));
  backend->pyramid->intersect(inside(on_host), its_counts, gains, inside(out_on_host));
  EXPECT_EQ(out_on_host, framed(kernel, -1.0F));
}

}  // namespace
}  // namespace relspace
