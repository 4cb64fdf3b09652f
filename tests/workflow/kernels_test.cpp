#include <gmock/gmock.h>
#include <relspace/kernels.hpp>

#include "tests/kernels/sample_matrices.hpp"

namespace relspace {
namespace {

using testing::ElementsAre;
using testing::FloatNear;
using testing::HasSubstr;
using testing::Pointwise;

const auto refusal = [](const char* words) {
  return testing::ThrowsMessage<Error>(HasSubstr(words));
};

const Matrix<float> line = matrix_of<float>(1, {0, 1});
const std::vector<Index> one_set{0, 2};

TEST(Kernels, GiveGibbsDistributions) {
  Matrix<float> out(2, 2);
  gibbs_distributions(line, line, std::log(3.0F), out);
  EXPECT_THAT(out.values, Pointwise(FloatNear(1e-6), std::vector{0.75, 0.25, 0.25, 0.75}));

  const auto with_nan = matrix_of<float>(1, {0, NAN});
  EXPECT_THAT([&] { gibbs_distributions(with_nan, line, 1, out); },
              refusal("points holds nan in row 1"));
  EXPECT_THAT([&] { gibbs_distributions(line, out, 1, out); },
              refusal("prototypes has shape (2, 2)"));
  EXPECT_THAT([&] { gibbs_distributions(line, line, -1, out); }, refusal("lambda"));
  EXPECT_THAT([&] { gibbs_distributions(line, line, 1, out.view().transposed()); },
              refusal("out must be row-major"));
}

TEST(Kernels, SumContexts) {
  const auto values = matrix_of<float>(1, {2, 8});
  const auto positions = matrix_of<float>(2, {0, 0, 0, 1});
  Matrix<float> out(6, 1);
  context_sums(values, positions, one_set, {std::log(2.0F), false, 3}, out);
  EXPECT_THAT(out.values, Pointwise(FloatNear(1e-5), std::vector<float>{2, 8, 2, 9, 6, 8}));

  EXPECT_THAT([&] { context_sums(values, positions, one_set, {}, out); }, refusal("out has shape"));
  EXPECT_THAT([&] { context_sums(values, positions, one_set, {.parts = 2}, out); },
              refusal("parts"));
  const std::vector<Index> short_set{0, 1};
  EXPECT_THAT([&] { context_sums(values, positions, short_set, {.parts = 3}, out); },
              refusal("offsets"));
}

#if RELSPACE_PYRAMID_MATCH
TEST(Kernels, BinPoints) {
  const auto centres = matrix_of<float>(1, {0, 0.75, 9});
  Matrix<std::int32_t> counts(1, 3);
  pyramid_histograms(line, one_set, centres, std::vector{1, 3, 3, 3}, counts);
  EXPECT_THAT(counts.values, ElementsAre(2, 2, 0));

  for (const std::vector<int>& children : {std::vector{1, 1, 3, 3}, {1, 4, 4, 4}, {1, 3, 3}, {}}) {
    EXPECT_THAT([&] { pyramid_histograms(line, one_set, centres, children, counts); },
                refusal("children"));
  }
}

TEST(Kernels, IntersectHistograms) {
  auto counts = matrix_of<std::int32_t>(2, {1, 0, 1, 1});
  Matrix<float> out(2, 2);
  histogram_intersection(counts, counts, std::vector{1, 3}, out);
  EXPECT_THAT(out.values, ElementsAre(1, 0.5, 0.5, 1));

  EXPECT_THAT([&] { histogram_intersection(counts, counts, std::vector{1, -3}, out); },
              refusal("gains"));
  counts(1, 0) = -1;
  EXPECT_THAT([&] { histogram_intersection(counts, counts, std::vector{1, 3}, out); },
              refusal("a holds -1 in row 1"));
}
#endif

}  // namespace
}  // namespace relspace
