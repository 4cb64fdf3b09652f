// What a pipelined kernel meets only when rows are long and sets span many tiles, and what a back
// end with memory of its own has to get right.
#include "tests/kernels/conformance.hpp"
#include "tests/kernels/nearest_oracle.hpp"
#include "tests/kernels/sample_matrices.hpp"

namespace relspace {
namespace {

CONFORMANCE_SUITE(NearestLong);

TEST_P(NearestLong, AFewRowsMeetManyTiles) {
  Random random(1);
  for (const auto& [element, dimension] : {std::pair(Element::uint8, 64),
                                           {Element::uint8, 128},
                                           {Element::uint8, 204},
                                           {Element::uint8, 740},
                                           {Element::float16, 40},
                                           {Element::float32, 18}}) {
    const auto a = random_sets(element, {4}, dimension, random);
    const auto b = random_sets(element, {1100, 17, 1050}, dimension, random);
    check(*backend, a, b, {});
  }
}

// So many rows that even a large GPU's blocks each take several steps, and cross from set to set.
TEST_P(NearestLong, AShortQueryMeetsAGallery) {
  Random random(7);
  const auto query = random_sets(Element::uint8, {5}, 400, random);
  const auto gallery = random_sets(Element::uint8, Sizes(200, 170), 400, random);
  check(*backend, query, gallery, {.forward = Question::values, .backward = Question::values});
}

// With 9.0's kernel: the tightest rings, the one with the most slots, and the longest rows.
TEST_P(NearestLong, RingsOfEveryExtremeWrapAround) {
  Random random(8);
  for (const auto& [element, dimension, rows, other_rows] :
       {std::tuple(Element::uint8, 384, 33, 600),
        {Element::uint8, 32, 130, 1100},
        {Element::uint8, 1536, 20, 150},
        {Element::float16, 64, 32, 500}}) {
    const auto a = random_sets(element, {rows}, dimension, random);
    const auto b = random_sets(element, {other_rows, 7}, dimension, random);
    check(*backend, a, b, {.forward = Question::values, .backward = 0});
  }
}

TEST_P(NearestLong, ManyFloatRowsMeetAFew) {
  Random random(9);
  const auto a = random_sets(Element::float32, {2100, 30}, 18, random);
  check(*backend, a, random_sets(Element::float32, {9}, 18, random), {});
}

TEST_P(NearestLong, RaggedSetsFillSeveralTilesEachWay) {
  Random random(2);
  for (const Element element :
       {Element::uint8, Element::float16, Element::bfloat16, Element::float32}) {
    const auto a = random_sets(element, {70, 1, 0, 100}, 70, random);
    const auto b = random_sets(element, {17, 130, 3, 16}, 70, random);
    check(*backend, a, b, {.forward = Question::values, .backward = Question::folded});
    check(*backend, a, b, {.measure = Measure::dot, .paired = true});
  }
}

// Rows of each length leave room for another number of tiles and buffers in a GPU's shared memory.
TEST_P(NearestLong, ManyRowsMeetManyRows) {
  Random random(5);
  for (const auto& [element, dimension] : {std::pair(Element::uint8, 96),
                                           {Element::uint8, 600},
                                           {Element::uint8, 1600},
                                           {Element::float16, 420},
                                           {Element::float32, 33}}) {
    const auto a =
        random_sets(element, {dimension < 500 ? 290 : 100, 5, 0, 100}, dimension, random);
    const auto b = random_sets(element, {3, dimension < 400 ? 250 : 60, 20}, dimension, random);
    check(*backend, a, b, {.forward = Question::values, .backward = Question::values});
    if (dimension < 100) check(*backend, a, b, {.forward = 0});
  }
}

// 9.0's kernel holds the repeated part of these rows once. 384 dimensions leave the tightest ring.
TEST_P(NearestLong, FloatsWhosePartsFillWholeSlabs) {
  Random random(10);
  for (const auto& [dimension, rows] : {std::pair(30, 270), {96, 120}, {384, 130}}) {
    const auto a = random_sets(Element::float32, {rows}, dimension, random);
    const auto b = random_sets(Element::float32, {110, 20}, dimension, random);
    check(*backend, a, b, {.forward = Question::values, .backward = Question::values});
  }
}

// Copies of a few rows, each changed by about as little as a product of 16-bit parts can see.
TEST_P(NearestLong, FloatsThatTensorCoresCannotTellApart) {
  Random random(6);
  for (const auto& [element, scale] : {std::pair(Element::float32, 1.0),
                                       {Element::float32, 1e14},
                                       {Element::float32, 1e-21},
                                       {Element::float64, 1e-3}}) {
    const auto value = [&, unit = scale](Index row, Index k) {
      return unit * (std::sin(double(row % 5 * 100 + k)) + 2e-3 * random.normal());
    };
    const auto a = make_sets(element, {130}, 20, value);
    const auto b = make_sets(element, {90, 45}, 20, value);
    check(*backend, a, b, {.measure = scale == 1e14 ? Measure::dot : Measure::distance});
    check(*backend, make_sets(element, {3, 22}, 20, value), b, {.paired = true});
  }
}

TEST_P(NearestLong, HalvesThatTensorCoresCannotTellApart) {
  Random random(3);
  for (const auto& [element, step] : {std::pair(Element::float16, 1), {Element::bfloat16, 8}}) {
    const auto value = [&, unit = step](Index, Index k) {
      return 1024 + unit * static_cast<double>(k + (k < 12 ? random.below(3) : 0));
    };
    const auto a = make_sets(element, {30}, 100, value);
    const auto b = make_sets(element, {300, 5}, 100, value);
    check(*backend, a, b, {});
  }
}

// Means and sums of 16-bit rows may come from products alone, where those are provably close
// enough.
TEST_P(NearestLong, FoldsOfHalvesDependOnTheirTwoSetsAlone) {
  Random random(10);
  for (const Element element : {Element::float16, Element::bfloat16}) {
    // Every third row lies so near to one of the other set that only differences will do.
    const auto value = [&](Index row, Index k) {
      return row % 3 == 0 ? std::sin(double(row * 50 + k)) + 0.01 * random.normal()
                          : random.normal();
    };
    const auto a = make_sets(element, {40, 9}, 50, value);
    const auto b = make_sets(element, {45, 70}, 50, value);
    for (const Measure measure : {Measure::distance, Measure::squared_distance, Measure::dot}) {
      const Question folds{measure, Fold::sum, Question::folded, Question::folded};
      check(*backend, a, b, folds);
      const auto [forward, backward] = ask(*backend, a, b, folds);
      const auto [swapped_forward, swapped_backward] = ask(*backend, b, a, {measure, Fold::sum});
      EXPECT_EQ(forward.folded.storage, swapped_backward.folded.storage);
      EXPECT_EQ(backward.folded.storage, swapped_forward.folded.storage);
      const Answer paired =
          ask(*backend, a, b, {measure, Fold::sum, Question::folded, 0, true}).first;
      EXPECT_EQ(paired.folded.view(1, 0), forward.folded.view(1, 1));
    }
  }
}

TEST_P(NearestLong, TwoCloudsLargeEnoughForTrees) {
  Random random(11);
  check(*backend, random_sets(Element::float32, {4100}, 3, random),
        random_sets(Element::float32, {4130}, 3, random), {});
}

// Over 32^3 points, which fill a fourth level of a GPU's boxes.
TEST_P(NearestLong, AFewPointsMeetALargeCloud) {
  Random random(12);
  const auto points = random_sets(Element::float32, {12}, 3, random);
  const auto cloud = random_sets(Element::float32, {34'000}, 3, random);
  check(*backend, points, cloud, {.backward = 0});
  check(*backend, points, cloud, {.forward = Question::indices, .backward = 0, .neighbors = 40});
}

TEST_P(NearestLong, TakesTheBackEndsOwnMemory) {
  Random random(4);
  for (const Element element : {Element::uint8, Element::float32}) {
    const auto on_host = random_sets(element, {3, 20, 0, 9}, 21, random);
    const Index bytes = on_host.descriptors.size();
    const DeviceMatrix<std::byte> rows(*backend, 1, bytes);
    backend->memory->copy(rows.view().data, on_host.descriptors.data(), bytes);
    FeatureSets sets = on_host;
    sets.descriptors = Array<std::byte>(rows.view().row(0));

    const DeviceMatrix<float> values(*backend, 32, 4);
    const DeviceMatrix<std::int32_t> indices(*backend, 4, 32);
    const DeviceMatrix<float> folded(*backend, 4, 4);
    const auto packed = backend->nearest->pack(sets);
    backend->nearest->nearest(
        {.a = {packed.get()},
         .b = {packed.get()},
         .forward = {values.view(), indices.view().transposed(), folded.view()}});

    const Question question{.backward = 0};
    const Answer answer = ask(*backend, on_host, on_host, question).first;
    Oracle(on_host, on_host, question).check(answer);
    const auto same = [](const auto& found, const auto& expected) {
      for (Index i = 0; i < expected.rows * expected.columns; ++i) {
        const auto [row, column] = std::div(i, expected.columns);
        ASSERT_EQ(found(row, column), expected(row, column)) << row << ", " << column;
      }
    };
    same(values.download(), answer.values.view);
    same(indices.download(), answer.indices.view.transposed());
    same(folded.download(), answer.folded.view);
  }
}

}  // namespace
}  // namespace relspace
