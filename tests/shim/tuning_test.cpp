// Tuning changes how work is done, and never a bit of its results. Extreme values also bring small
// problems to the paths that only large ones take.
#include <gmock/gmock.h>

#include <numbers>

#include "kernels/cuda/backend.hpp"
#include "tests/kernels/nearest_oracle.hpp"
#include "tests/kernels/sample_matrices.hpp"
#include "tests/shim/machine.hpp"

namespace relspace {
namespace {

using shim::machine;

constexpr int matches = Question::values | Question::indices;

Backend tuned(int architecture, const std::function<void(cuda::Gpu&)>& tune = {}) {
  machine = {.architecture = architecture, .order = shim::Order::shuffled, .fill = 0xff};
  const cuda::GpuGroup gpus{{std::make_shared<cuda::Gpu>(0)}};
  if (tune) tune(*gpus.all[0]);
  return cuda::make_backend(gpus, "cuda:0");
}

void shortest_launches(cuda::Gpu& gpu) { gpu.launch_seconds = 1e-12; }
void trees_for_all(cuda::Gpu& gpu) { gpu.tuning.tree_rows = 1; }
void no_trees(cuda::Gpu& gpu) { gpu.tuning.tree_rows = 1 << 30; }

auto results_of(const Backend& backend, const FeatureSets& a, const FeatureSets& b,
                const Question& question) {
  const auto [forward, backward] = ask(backend, a, b, question);
  return std::tuple(forward.values.storage, forward.indices.storage, forward.folded.storage,
                    backward.values.storage, backward.indices.storage, backward.folded.storage);
}

TEST(Tuning, ShorterLaunchesGiveTheSameBits) {
  Random random(1);
  for (const auto& [architecture, element, dimension] : {std::tuple(90, Element::uint8, 40),
                                                         {90, Element::float32, 20},
                                                         {86, Element::float16, 20},
                                                         {75, Element::float32, 20},
                                                         {86, Element::float32, 3}}) {
    // Rows repeat, so that floats are searched again.
    const auto bit = [&](Index, Index k) { return k < 6 ? double(random.below(2)) : 1; };
    const auto a = make_sets(element, {130, 3}, dimension, bit);
    const auto b = make_sets(element, {20, 130}, dimension, bit);
    for (const Question& question : {Question{}, Question{.paired = true},
                                     Question{.forward = matches, .backward = 0, .neighbors = 3}}) {
      const auto expected = results_of(tuned(architecture), a, b, question);
      const Index launches = machine.launches[0];
      EXPECT_TRUE(results_of(tuned(architecture, shortest_launches), a, b, question) == expected);
      EXPECT_GT(machine.launches[0], launches);
    }
  }
}

TEST(Tuning, ShorterLaunchesGiveTheSameDistributionsAndSums) {
  Random random(4);
  const Matrix<float> points = uniform_matrix(300, 5, random);
  const std::vector<Index> offsets{0, 140, 300};
  const auto results = [&](const Backend& backend) {
    Matrix<float> values(300, 9);
    Matrix<float> sums(300, 9);
    backend.context->gibbs(points, points.view().row_range(0, 9), 3, values);
    backend.context->context_sums(
        {values, points.view().column_range(0, 2), offsets, first_indices(300), 2, false, 1, sums});
    return std::pair(values, sums);
  };
  const auto expected = results(tuned(86));
  const Index launches = machine.launches[0];
  EXPECT_TRUE(results(tuned(86, shortest_launches)) == expected);
  EXPECT_GT(machine.launches[0], launches);
}

TEST(Tuning, ShorterLaunchesGiveTheSameProductsAndIntersections) {
  Random random(5);
  const auto counts = whole_matrix<std::int32_t>(70, 5, 4, random);
  const auto values = whole_matrix<float>(7, 5, 4, random);
  const auto results = [&](const Backend& backend) {
    const DeviceMatrix<const float> rows = upload(backend, values);
    const DeviceMatrix<float> products(backend, 7, 7);
    backend.products->multiply(rows, rows.transposed(), products);
    backend.products->add_lower_gram(rows, 2, products);
    Matrix<float> kernel(70, 70);
    if (backend.pyramid)
      backend.pyramid->intersect(counts, counts, std::vector{1, 2, 2, 4, 4}, kernel);
    return std::pair(products.download(), kernel);
  };
  const auto expected = results(tuned(86));
  EXPECT_TRUE(results(tuned(86, shortest_launches)) == expected);
}

TEST(Tuning, ACheckpointEndsTheSearchOfOnePairOfSets) {
  Random random(2);
  const Backend backend = tuned(86, shortest_launches);
  const auto packed = backend.nearest->pack(random_sets(Element::uint8, {300}, 8, random));
  Matrix<float> folded(1, 1, -1);
  NearestTask task{.a = {packed.get()}, .b = {packed.get()}, .forward = {.folded = folded}};
  int calls = 0;
  task.checkpoint = [&] {
    if (++calls == 3) throw Cancelled();
  };
  EXPECT_THROW(backend.nearest->nearest(task), Cancelled);
  EXPECT_EQ(folded(0, 0), -1);
  task.checkpoint = {};
  backend.nearest->nearest(task);
  EXPECT_EQ(folded(0, 0), 0);
  EXPECT_EQ(calls, 3);
}

TEST(Tuning, AMaximumComparesFewRowsAgain) {
  Random random(7);
  const auto a = random_sets(Element::float32, {256}, 20, random);
  const auto b = random_sets(Element::float32, Sizes(8, 16), 20, random);
  const auto meetings = [&](Fold fold) {
    ask(tuned(86), a, b, {.fold = fold, .forward = Question::folded, .backward = 0});
    return machine.warp_meetings;
  };
  // A warp takes about 20 to compare its 32 rows again, and 4 to find their largest bound.
  EXPECT_LT(meetings(Fold::max), meetings(Fold::sum) - 256 * 8 / 32 * 8);
}

TEST(Tuning, ATreeSkipsMostOfACloudWithAnOutlier) {
  Random random(6);
  const Backend backend = tuned(86);
  constexpr Index queries = 16;
  constexpr Index rows = 30'000;
  const auto value = [&](Index row, Index) { return row == queries ? 1e12 : random.normal(); };
  const auto packed = backend.nearest->pack(make_sets(Element::float32, {queries, rows}, 3, value));
  Matrix<float> values(queries, 1);
  machine.warp_meetings = 0;
  backend.nearest->nearest(
      {.a = {packed.get(), 0, 1}, .b = {packed.get(), 1, 1}, .forward = {values}});
  // Each 32 rows that a query meets take at least three.
  EXPECT_LT(machine.warp_meetings / queries, rows / 32 * 3 / 20);
}

TEST(Tuning, ACloudThatIsUsedOnceGetsATreeOnlyForALongSearch) {
  Random random(8);
  const auto cloud = random_sets(Element::float32, {4100}, 3, random);
  for (const auto& [rows, gets_tree] : {std::pair(16, false), {1200, true}}) {
    const auto points = random_sets(Element::float32, {rows}, 3, random);
    const auto search = [&](const Backend& backend) {
      const auto queries = backend.nearest->pack_once(points);
      const auto targets = backend.nearest->pack_once(cloud);
      Matrix<float> values(points.row_count(), 1);
      backend.nearest->nearest({.a = {queries.get()}, .b = {targets.get()}, .forward = {values}});
      return std::pair(values, machine.launches[0]);
    };
    const auto [expected, launches_without] = search(tuned(86, no_trees));
    const auto [found, launches] = search(tuned(86));
    EXPECT_EQ(found, expected);
    EXPECT_EQ(launches > launches_without, gets_tree);
  }
}

// From the centre of a circle, every box could hold the nearest row.
TEST(Tuning, ALaunchEndsInTimeThoughATreeSkipsNothing) {
  const auto centres = make_sets(Element::float32, {96}, 2, [](Index, Index) { return 0; });
  const auto circle = make_sets(Element::float32, {4100}, 2, [](Index row, Index k) {
    return std::sin(double(row) + double(k) * std::numbers::pi / 2);
  });
  const auto search = [&](double launch_seconds) {
    const Backend backend = tuned(86, [&](cuda::Gpu& gpu) { gpu.launch_seconds = launch_seconds; });
    const auto queries = backend.nearest->pack(centres);
    const auto targets = backend.nearest->pack(circle);
    Matrix<std::int32_t> rows(centres.row_count(), 1);
    machine.longest_launch = 0;
    backend.nearest->nearest({.a = {queries.get()},
                              .b = {targets.get()},
                              .forward = {.indices = rows},
                              .checkpoint = [] {}});
    return std::pair(rows, machine.longest_launch);
  };
  const auto [expected, uncut] = search(1);
  const auto [found, cut] = search(1e-6);  // The shim takes a nanosecond for a meeting of a warp.
  EXPECT_EQ(found, expected);
  EXPECT_LT(cut, uncut / 8);
}

TEST(Tuning, TreesGiveTheBitsOfAFullSearch) {
  Random random(3);
  using Value = std::function<double(Index, Index)>;
  const Value normal = [&](Index, Index) { return random.normal(); };
  const Value tenths = [&](Index, Index) { return 0.1 * double(random.below(9) - 4); };
  const Value equal = [](Index, Index) { return 1; };
  const Value underflowing = [&](Index row, Index) {
    return (row % 3 > 0 ? 1e-22 : 1) * random.normal();
  };
  const Value offset = [&](Index, Index) { return 1e7 + random.normal(); };
  const Value circle = [](Index row, Index k) {
    return row % 9 == 0 ? 0 : std::sin(double(row) + double(k) * std::numbers::pi / 2);
  };
  for (const auto& [element, dimension, value] : {std::tuple(Element::float32, 3, normal),
                                                  {Element::float16, 6, normal},
                                                  {Element::bfloat16, 1, normal},
                                                  {Element::float32, 2, tenths},
                                                  {Element::float64, 3, tenths},
                                                  {Element::float32, 3, equal},
                                                  {Element::float32, 3, underflowing},
                                                  {Element::float64, 2, offset},
                                                  {Element::float32, 2, circle}}) {
    SCOPED_TRACE(text("element ", int(element), ", dimension ", dimension));
    const auto a = make_sets(element, {2, 20, 0, 3, 1}, dimension, value);
    const auto b = make_sets(element, {7, 1100, 4, 0, 33}, dimension, value);
    for (const Question& question :
         {Question{.backward = 0, .skip = 1},
          Question{.forward = matches, .backward = 0, .paired = true, .neighbors = 5}}) {
      const auto expected = results_of(tuned(86, no_trees), a, b, question);
      EXPECT_TRUE(results_of(tuned(86, trees_for_all), a, b, question) == expected);
    }
  }
}

}  // namespace
}  // namespace relspace
