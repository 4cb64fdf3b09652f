// The k nearest rows, Hamming distance, int8, and float types that meet unconverted.
#include "tests/kernels/conformance.hpp"
#include "tests/kernels/nearest_oracle.hpp"

namespace relspace {
namespace {

CONFORMANCE_SUITE(Neighbors);

constexpr std::array float_elements{Element::float16, Element::bfloat16, Element::float32,
                                    Element::float64};
constexpr std::array elements{Element::uint8,    Element::int8,    Element::float16,
                              Element::bfloat16, Element::float32, Element::float64};
constexpr std::array common_elements{Element::uint8, Element::float32};
constexpr int matches = Question::values | Question::indices;
constexpr int no_indices = Question::values | Question::folded;

Question best(Index neighbors, Measure measure = Measure::distance, bool paired = false) {
  return {.measure = measure,
          .forward = matches,
          .backward = 0,
          .paired = paired,
          .neighbors = neighbors};
}

std::vector<Measure> measures_of(Element element) {
  std::vector all{Measure::distance, Measure::squared_distance, Measure::dot};
  if (element == Element::uint8) all.push_back(Measure::hamming);
  return all;
}

// The nearest row both ways, with and without indices, and then several.
void check_every_form(const Backend& backend, const FeatureSets& a, const FeatureSets& b,
                      Measure measure) {
  check(backend, a, b, {.measure = measure});
  check(backend, a, b, {measure, Fold::sum, no_indices, no_indices});
  check(backend, a, b, best(3, measure));
}

template <class T>
std::vector<T> first_row(const Guarded<T>& output) {
  const auto row = output.view.row(0);
  return {row.begin(), row.end()};
}

TEST_P(Neighbors, AnswersAKnownCase) {
  const auto a = FeatureSets::of<std::uint8_t>(std::vector<std::uint8_t>{0, 0}, 2, Sizes{0, 1});
  const auto b = FeatureSets::of<std::uint8_t>(
      std::vector<std::uint8_t>{9, 12, 3, 4, 4, 3, 0, 1, 0, 255}, 2, Sizes{0, 4, 5});
  constexpr float none = std::numeric_limits<float>::infinity();
  const Answer near = ask(*backend, a, b, best(3)).first;
  EXPECT_EQ(first_row(near.values), (std::vector<float>{1, 5, 5, 255, none, none}));
  EXPECT_EQ(first_row(near.indices), (std::vector{3, 1, 2, 0, -1, -1}));
  const Answer bits = ask(*backend, a, b, best(2, Measure::hamming)).first;
  EXPECT_EQ(first_row(bits.values), (std::vector<float>{1, 3, 8, none}));
  EXPECT_EQ(first_row(bits.indices), (std::vector{3, 1, 0, -1}));
}

TEST_P(Neighbors, EveryTypeAndMeasure) {
  Random random(1);
  for (const Element element : elements) {
    for (const Index dimension : {3, 37}) {
      const auto a = random_sets(element, {19, 3}, dimension, random);
      const auto b = random_sets(element, {5, 83}, dimension, random);
      for (const Measure measure : measures_of(element)) {
        for (const Index neighbors : {2, 7}) check(*backend, a, b, best(neighbors, measure));
      }
    }
  }
}

TEST_P(Neighbors, CountsAroundPowersOfTwoAndAboveASetsSize) {
  Random random(2);
  for (const Element element : common_elements) {
    const auto a = random_sets(element, {5}, 20, random);
    for (const Index k : {2, 3, 4, 5, 8, 9, 16, 17, 32, 33, 63, 64}) {
      check(*backend, a, random_sets(element, {k - 1, k, k + 1, 1, 150}, 20, random), best(k));
    }
  }
}

TEST_P(Neighbors, EmptySetsAndPairs) {
  Random random(3);
  for (const Element element : common_elements) {
    for (const Index dimension : {2, 40}) {
      const auto a = random_sets(element, {0, 5, 0, 0, 33, 7}, dimension, random);
      const auto b = random_sets(element, {3, 0, 0, 4, 70, 2}, dimension, random);
      for (const Measure measure : {Measure::distance, Measure::dot}) {
        check(*backend, a, b, best(4, measure));
        check(*backend, a, b, best(4, measure, /*paired=*/true));
      }
      check(*backend, a, random_sets(element, {0, 0}, dimension, random), best(2));
      check(*backend, a, random_sets(element, {}, dimension, random), best(2));
      check(*backend, random_sets(element, {0}, dimension, random), b, best(2));
    }
  }
}

TEST_P(Neighbors, TiesComeInTheOrderOfTheirRows) {
  Random random(4);
  for (const Element element : elements) {
    for (const Index dimension : {3, 40}) {
      // Eight different rows, whose sums are exact.
      const auto bit = [&](Index, Index k) { return k < 3 ? double(random.below(2)) : 1; };
      const auto a = make_sets(element, {6}, dimension, bit);
      const auto b = make_sets(element, {270}, dimension, bit);
      check(*backend, a, b, best(2, measures_of(element).back()));
      check(*backend, a, b, best(50));
    }
  }
}

TEST_P(Neighbors, EqualRowsEachComeOnce) {
  for (const Element element : common_elements) {
    for (const Index dimension : {3, 40}) {
      const auto same = make_sets(element, {3, 17, 300}, dimension, [](Index, Index) { return 7; });
      check(*backend, same.slice(0, 1), same, best(max_neighbors));
    }
  }
}

TEST_P(Neighbors, TheBestRowsMayLieTogetherAndAtEitherEnd) {
  for (const Element element : common_elements) {
    for (const Index dimension : {1, 21}) {
      const auto a = make_sets(element, {18}, dimension, [](Index row, Index) { return 15 * row; });
      const auto b = make_sets(element, {251}, dimension, [](Index row, Index) { return row; });
      for (const Index neighbors : {2, 20}) check(*backend, a, b, best(neighbors));
      check(*backend, a, b, best(5, Measure::dot));
    }
  }
}

TEST_P(Neighbors, FloatsThatProductsCannotTellApart) {
  Random random(5);
  for (const Element element : {Element::float32, Element::float64}) {
    for (const Index dimension : {3, 50}) {
      for (const double spread : {1.0, 1e-3}) {
        const auto cluster = [&](Index row, Index k) {
          return 1000 * std::sin(double(row % 3 * 100 + k)) + spread * random.normal();
        };
        check(*backend, make_sets(element, {9}, dimension, cluster),
              make_sets(element, {140}, dimension, cluster), best(6));
      }
      for (const double scale : {1e15, 1e-21}) {
        const auto value = [&](Index, Index) { return scale * (2 * random.uniform() - 1); };
        const auto sets = make_sets(element, {4, 70}, dimension, value);
        check(*backend, sets.slice(0, 1), sets, best(3));
      }
    }
  }
}

TEST_P(Neighbors, MorePlacesLeaveTheFirstAsTheyWere) {
  Random random(6);
  for (const Element element : float_elements) {
    for (const Index dimension : {3, 45}) {
      const auto a = random_sets(element, {4, 12}, dimension, random);
      const auto b = random_sets(element, {30, 140}, dimension, random);
      const Answer many = ask(*backend, a, b, best(9)).first;
      for (const Index neighbors : {1, 2}) {
        const Answer few = ask(*backend, a.slice(1, 1), b.slice(1, 1), best(neighbors)).first;
        for (Index row = 0; row < 12; ++row) {
          for (Index k = 0; k < neighbors; ++k) {
            ASSERT_EQ(few.values.view(row, k), many.values.view(4 + row, 9 + k));
            ASSERT_EQ(few.indices.view(row, k), many.indices.view(4 + row, 9 + k));
          }
        }
      }
    }
  }
}

TEST_P(Neighbors, HammingAndInt8InOddDimensions) {
  Random random(7);
  for (const Index dimension : {1, 3, 4, 7, 8, 9, 31, 32, 33, 61, 64, 65, 257}) {
    const auto check_as = [&](Element element, Measure measure) {
      check_every_form(*backend, random_sets(element, {17, 2}, dimension, random),
                       random_sets(element, {7, 33}, dimension, random), measure);
    };
    check_as(Element::uint8, Measure::hamming);
    check_as(Element::int8, dimension % 2 == 0 ? Measure::distance : Measure::dot);
  }
}

TEST_P(Neighbors, PaddingNeverWins) {
  // A row of zeros, or of flipped sign bits, would beat every real one.
  for (const double near : {0, -128}) {
    const auto a = make_sets(Element::int8, {5}, 37, [&](Index, Index) { return near; });
    const auto b = make_sets(Element::int8, {61}, 37, [](Index i, Index) { return 127 - i; });
    for (const Measure measure : {Measure::distance, Measure::dot})
      check_every_form(*backend, a, b, measure);
  }
  const auto zeros = make_sets(Element::uint8, {5}, 37, [](Index, Index) { return 0; });
  const auto ones = make_sets(Element::uint8, {61}, 37, [](Index i, Index) { return 255 - i; });
  check_every_form(*backend, zeros, ones, Measure::hamming);
}

TEST_P(Neighbors, ExtremeBytesInLongRows) {
  constexpr std::array<double, 4> levels{-128, 127, -1, 0};
  const auto value = [&](Index row, Index) { return levels[row]; };
  const auto signed_rows = make_sets(Element::int8, {1, 3}, max_dimension, value);
  check(*backend, signed_rows, signed_rows, {.measure = Measure::dot});
  check(*backend, signed_rows, signed_rows, best(3, Measure::squared_distance));
  const auto bits =
      make_sets(Element::uint8, {1, 2}, 2100, [](Index row, Index) { return row % 2 * 255; });
  check(*backend, bits, bits, best(2, Measure::hamming));
}

TEST_P(Neighbors, SumsThatFloatCannotTellApartAreRankedExactly) {
  // Every sum is near 2^25, where floats lie 4 apart. Each row is better by 1 than the one before.
  constexpr Index dimension = 2100;
  for (const Element element : {Element::uint8, Element::int8}) {
    const double low = element == Element::int8 ? -128 : 0;
    const auto a =
        make_sets(element, {1}, dimension, [&](Index, Index k) { return k < 20 ? 1 : low; });
    const auto b = make_sets(element, {20}, dimension, [&](Index row, Index k) {
      return k < 20 ? double(k < row) : low + 127;
    });
    const auto c =
        make_sets(element, {1}, dimension, [&](Index, Index k) { return k < 20 ? 1 : 127; });
    const auto d = make_sets(element, {20}, dimension,
                             [&](Index row, Index k) { return k < 20 ? double(k < row) : 127; });
    for (const Index neighbors : {1, 6}) {
      check(*backend, a, b, best(neighbors));
      check(*backend, a, b, best(neighbors, Measure::squared_distance));
      check(*backend, c, d, best(neighbors, Measure::dot));
    }
  }
}

TEST_P(Neighbors, CloudsLargeEnoughForATree) {
  Random random(8);
  const auto scattered = [&](Index, Index) { return random.normal(); };
  const auto on_grid = [&](Index, Index) { return double(random.below(12)); };
  const auto check_as = [&](Element element, Index dimension, const auto& value, Index neighbors) {
    // Only the CPU has time for as many queries as repay a tree.
    const Index queries = backend->name.starts_with("cpu") ? 600 : 24;
    check(*backend, make_sets(element, {queries}, dimension, value),
          make_sets(element, {2600, 5}, dimension, value), best(neighbors));
  };
  check_as(Element::float32, 3, scattered, 8);
  check_as(Element::float32, 2, on_grid, max_neighbors);
  check_as(Element::float64, 2, scattered, 2);
  check_as(Element::float16, 3, on_grid, 5);
}

TEST_P(Neighbors, FloatTypesThatMixGiveTheResultsOfTheWider) {
  Random random(9);
  for (const Element of_a : float_elements) {
    for (const Element of_b : float_elements) {
      if (of_a == of_b || !backend->nearest->mixes(of_a, of_b)) continue;
      for (const Index dimension : {3, 37}) {
        const auto a = random_sets(of_a, {19, 0, 3}, dimension, random);
        const auto b = random_sets(of_b, {5, 83}, dimension, random);
        for (const Measure measure : {Measure::distance, Measure::dot})
          check_every_form(*backend, a, b, measure);
      }
    }
  }
}

TEST_P(Neighbors, AnyQuestion) {
  Random random(10);
  for (int round = 0; round < 60; ++round) {
    SCOPED_TRACE(round);
    const Element element = elements[random.below(random.below(2) == 0 ? 2 : 6)];
    const auto measures = measures_of(element);
    Question question{measures[random.below(std::ssize(measures))],
                      Fold(random.below(3)),
                      int(random.below(8)),
                      int(random.below(8)),
                      random.below(4) == 0,
                      random.below(2) == 0,
                      random.below(2)};
    if (!is_integer(element) || random.below(2) == 0) {
      question.neighbors = 2 + random.below(random.below(2) == 0 ? 4 : max_neighbors - 1);
      question.forward = 1 + int(random.below(matches));
      question.backward = 0;
    }
    const Index dimension = 1 + random.below(50);
    const auto draw = [&](Index count, Index limit) {
      Sizes sizes(count);
      for (Index& size : sizes) size = random.below(limit);
      return random_sets(element, sizes, dimension, random);
    };
    const auto a = draw(1 + 2 * question.skip + random.below(3), 20);
    const auto b = draw(question.paired ? a.size() : 1 + 2 * question.skip + random.below(3),
                        random.below(2) == 0 ? 12 : 150);
    check(*backend, a, b, question);
  }
}

}  // namespace
}  // namespace relspace
