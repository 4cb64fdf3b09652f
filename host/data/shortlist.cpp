#include "host/data/shortlist.hpp"

#include "base/random.hpp"
#include "kernels/device_matrix.hpp"

namespace relspace {
namespace {

constexpr Index largest_part = 1024;  // All its pairs are compared; its arrays take 16 MB.
constexpr Index members_per_pivot = 256;
constexpr Index pivots_per_member = 2;  // Twins that miss each other at one may meet at the next.

struct Neighbour {
  float cosine = 0;
  Index index = 0;
};

// The best so far, the likest first and each once.
void offer(std::vector<Neighbour>& best, Neighbour next, Index count) {
  if (std::ssize(best) == count && next.cosine <= best.back().cosine) return;
  if (std::ranges::count(best, next.index, &Neighbour::index) > 0) return;
  best.insert(std::ranges::upper_bound(best, next.cosine, std::greater(), &Neighbour::cosine),
              next);
  if (std::ssize(best) > count) best.pop_back();
}

class Layouts {
 public:
  // What the class has in common is taken out: it is no sign of one subject.
  Layouts(const Sketcher& sketcher, std::span<const Index> members, const Job& job)
      : sketcher_(sketcher), members_(members), job_(job) {
    const Matrix<float> sample = of(evenly(typical_members));
    for (Index i = 0; i < sample.rows; ++i) {
      for (Index d = 0; d < sample.columns; ++d) mean_[d] += sample(i, d) / sample.rows;
    }
  }

  std::vector<Index> evenly(Index count) const {
    std::vector<Index> some = first_indices(std::min(count, std::ssize(members_)));
    for (Index& member : some) member = member * std::ssize(members_) / std::ssize(some);
    return some;
  }

  // A row for each side of each, at unit length.
  Matrix<float> of(std::span<const Index> some) const {
    job_.report({"Finding similar images"});
    const Index sides = sketcher_.sides();
    Matrix<float> layouts(std::ssize(some) * sides, Sketcher::layout_size);
    parallel_for(std::ssize(some), [&](Index i) {
      const MatrixView<float> own = layouts.view().row_range(i * sides, sides);
      sketcher_.write_layouts(members_[some[i]], own);
      for (Index side = 0; side < sides; ++side) {
        std::ranges::transform(own.row(side), mean_, own.row(side).begin(), std::minus());
        normalise(own.row(side));
      }
    });
    return layouts;
  }

  // Calls visit(i, j, cosine) for each of `a` and each of `b`, with the better side of the first.
  template <class Visit>
  void compare(const Matrix<float>& a, const Matrix<float>& b, Visit visit) const {
    const Index sides = sketcher_.sides();
    const Matrix<float> cosines = [&] {
      const Timed timed(job_, "similar images", On::backend);
      const Backend& backend = job_.backend();
      const MatrixView<const float> plain{b.values.data(), b.rows / sides, b.columns,
                                          sides * b.columns, 1};
      const DeviceMatrix<float> product(backend, a.rows, plain.rows);
      backend.products->multiply(upload(backend, a), upload(backend, plain).transposed(), product);
      return product.download();
    }();
    parallel_for(a.rows / sides, [&](Index i) {
      for (Index j = 0; j < cosines.columns; ++j) {
        visit(i, j, std::max(cosines(i * sides, j), cosines((i + 1) * sides - 1, j)));
      }
    });
  }

 private:
  static constexpr Index typical_members = 32;

  const Sketcher& sketcher_;
  std::span<const Index> members_;
  const Job& job_;
  std::vector<float> mean_ = std::vector<float>(Sketcher::layout_size);
};

void for_each_part(std::span<const Index> all,
                   const std::function<void(std::span<const Index>)>& body) {
  const Index size = std::ssize(all);
  const Index parts = (size + largest_part - 1) / largest_part;
  for (Index p = 0; p < parts; ++p) {
    const Index first = p * size / parts;
    body(all.subspan(first, (p + 1) * size / parts - first));
  }
}

// For each of some pivots, the members that are nearest to it.
std::vector<std::vector<Index>> neighbourhoods(const Layouts& layouts, Index size) {
  const std::vector<Index> chosen =
      layouts.evenly(std::min(size / members_per_pivot, largest_part));
  const Matrix<float> pivots = layouts.of(chosen);
  std::vector<std::vector<Index>> around(chosen.size());
  for_each_part(first_indices(size), [&](std::span<const Index> part) {
    std::vector<std::vector<Neighbour>> nearest(part.size());
    layouts.compare(layouts.of(part), pivots, [&](Index i, Index pivot, float cosine) {
      offer(nearest[i], {cosine, pivot}, pivots_per_member);
    });
    for (size_t i = 0; i < part.size(); ++i) {
      for (const Neighbour& pivot : nearest[i]) around[pivot.index].push_back(part[i]);
    }
  });
  return around;
}

}  // namespace

std::vector<std::vector<Index>> shortlists(const Sketcher& sketcher, std::span<const Index> members,
                                           Index count, const Job& job) {
  const Index size = std::ssize(members);
  std::vector<std::vector<Index>> lists(size);
  if (size - 1 <= count) {
    for (Index i = 0; i < size; ++i)
      std::ranges::remove_copy(members, std::back_inserter(lists[i]), members[i]);
    return lists;
  }

  const Layouts layouts(sketcher, members, job);
  std::vector<std::vector<Neighbour>> best(size);
  const auto search = [&](std::span<const Index> part) {
    const Matrix<float> own = layouts.of(part);
    layouts.compare(own, own, [&](Index i, Index j, float cosine) {
      if (i != j) offer(best[part[i]], {cosine, members[part[j]]}, count);
    });
  };
  for_each_part(first_indices(size), search);  // The shots of a burst mostly follow each other.
  if (size > largest_part) {
    for (const std::vector<Index>& near : neighbourhoods(layouts, size))
      for_each_part(near, search);
  }
  for (Index i = 0; i < size; ++i) {
    for (const Neighbour& neighbour : best[i]) lists[i].push_back(neighbour.index);
  }
  return lists;
}

}  // namespace relspace
