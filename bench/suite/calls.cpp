// The public C++ calls as C functions, for native.py. Every argument is a 64-bit integer, a text or
// a Table.
#include <relspace/distances.hpp>
#include <relspace/kernels.hpp>

using namespace relspace;

namespace {

Execution execution;

// An array of one or two dimensions, without gaps.
struct Table {
  void* data;
  Index rows;
  Index columns;

  template <class T>
  operator MatrixView<T>() const {
    return {static_cast<T*>(data), rows, columns};
  }
  template <class T>
  std::span<const T> values() const {
    return {static_cast<const T*>(data), static_cast<size_t>(rows * columns)};
  }
};

FeatureSets sets_of(const Table& rows, const Table& offsets) {
  return FeatureSets::of(Array(rows.values<float>()), rows.columns, Array(offsets.values<Index>()));
}

}  // namespace

extern "C" {

// Returns the back end's name, or the reason why there is none.
RELSPACE_API const char* use_device(const char* device) {
  static std::string answer;
  try {
    execution.device = device;
    answer = system_info(execution).device;
  } catch (const Error& error) {
    answer = std::string("error: ") + error.what();
  }
  return answer.c_str();
}

RELSPACE_API void use_threads(Index count) { execution.threads = static_cast<int>(count); }

RELSPACE_API void distances(const Table& a, const Table& a_offsets, const Table& b,
                            const Table& b_offsets, const char* reduce, const Table& out) {
  distances_into({out}, sets_of(a, a_offsets), sets_of(b, b_offsets), {reduce_named(reduce)},
                 execution);
}

RELSPACE_API void gibbs(const Table& points, const Table& prototypes, const Table& out) {
  gibbs_distributions(points, prototypes, 1, out, execution);
}

RELSPACE_API void context(const Table& values, const Table& positions, const Table& offsets,
                          const Table& out) {
  context_sums(values, positions, offsets.values<Index>(), {1}, out, execution);
}

RELSPACE_API void bin(const Table& points, const Table& offsets, const Table& centres,
                      const Table& children, const Table& counts) {
  pyramid_histograms(points, offsets.values<Index>(), centres, children.values<std::int32_t>(),
                     counts, execution);
}

RELSPACE_API void intersect(const Table& a, const Table& b, const Table& gains, const Table& out) {
  histogram_intersection(a, b, gains.values<std::int32_t>(), out, execution);
}
}
