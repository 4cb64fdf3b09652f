// The back end's kernels as C functions, for native.py. Every argument is a 64-bit integer, an
// address, or a Table; native.py passes nothing wrong, so nothing is checked.
#include "base/parallel.hpp"
#include "host/runtime/devices.hpp"

using namespace relspace;

namespace {

std::shared_ptr<const Backend> backend;
int threads = 1;

// An array of one or two dimensions, with strides in elements.
struct Table {
  void* data;
  Index rows;
  Index columns;
  Index row_stride;
  Index column_stride;

  template <class T>
  operator MatrixView<T>() const {
    return {static_cast<T*>(data), rows, columns, row_stride, column_stride};
  }
  template <class T>
  std::span<const T> list() const {
    return {static_cast<const T*>(data), static_cast<size_t>(rows)};
  }
};

// The caller stops its clock when this returns.
void timed(const std::function<void()>& work) {
  with_threads(threads, work);
  backend->memory->wait();
}

}  // namespace

extern "C" {

// Returns the back end's name, or the reason why there is none.
RELSPACE_API const char* open_device(const char* device) {
  static std::string answer;
  try {
    backend = open_backend(device);
    answer = backend->name;
  } catch (const Error& error) {
    answer = std::string("error: ") + error.what();
  }
  return answer.c_str();
}

RELSPACE_API void use_threads(Index count) { threads = static_cast<int>(count); }

RELSPACE_API PackedSets* pack(const Table& rows, Index element, const Table& offsets) {
  FeatureSets sets{static_cast<Element>(element), rows.columns};
  sets.descriptors = Array<std::byte>({static_cast<const std::byte*>(rows.data),
                                       static_cast<size_t>(rows.rows * sets.row_bytes())});
  sets.offsets = Array<Index>(offsets.list<Index>());
  return backend->nearest->pack(sets).release();
}

RELSPACE_API void release(const PackedSets* sets) { delete sets; }

RELSPACE_API void nearest(const PackedSets* a, const PackedSets* b, Index dot, const Table& forward,
                          const Table& backward) {
  const Measure measure = dot != 0 ? Measure::dot : Measure::distance;
  timed([&] { backend->nearest->nearest({{a}, {b}, measure, false, {forward}, {backward}}); });
}

// Each query set's mean, for each target set.
RELSPACE_API void mean_nearest(const PackedSets* a, const PackedSets* b, Index dot,
                               const Table& forward, const Table& backward) {
  const Measure measure = dot != 0 ? Measure::dot : Measure::distance;
  backend->nearest->nearest({{a}, {b}, measure, false, {.folded = forward}, {.folded = backward}});
  backend->memory->wait();
}

RELSPACE_API void multiply(const Table& a, const Table& b, const Table& c) {
  timed([&] { backend->products->multiply(a, b, MatrixView<float>(c)); });
}

RELSPACE_API void gibbs(const Table& points, const Table& prototypes, const Table& out) {
  timed([&] { backend->context->gibbs(points, prototypes, 1, out); });
}

RELSPACE_API void context_sums(const Table& values, const Table& positions, const Table& offsets,
                               const Table& centres, const Table& sums) {
  timed([&] {
    backend->context->context_sums(
        {values, positions, offsets.list<Index>(), centres.list<Index>(), 1, false, 1, sums});
  });
}

#if RELSPACE_PYRAMID_MATCH
RELSPACE_API void bin(const Table& points, const Table& offsets, const Table& centres,
                      const Table& children, const Table& counts) {
  timed([&] {
    backend->pyramid->bin(points, offsets.list<Index>(), {centres, children.list<std::int32_t>()},
                          counts);
  });
}

RELSPACE_API void intersect(const Table& a, const Table& b, const Table& gains, const Table& out) {
  timed([&] { backend->pyramid->intersect(a, b, gains.list<std::int32_t>(), out); });
}
#endif
}
