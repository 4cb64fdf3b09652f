#include "kernels/cuda/float_products.cuh"

#include "kernels/cuda/places.hpp"

namespace relspace::cuda {
namespace {

template <int parts>
void prepare(Stream& stream, MatrixView<const float> rows, MatrixView<const float> centres,
             const int* centre_numbers, Columns<parts> columns, float* norms) {
  for_each_warp(stream, columns.tile_count, [=] __device__(Index i) {
    const int column = static_cast<int>(i) * tile_columns + lane_number() / 4;
    const Index row = min(Index{column}, rows.rows - 1);
    const float* centre = &at(centres, centre_numbers == nullptr ? 0 : centre_numbers[row], 0);
    const int end = column < rows.rows ? static_cast<int>(rows.columns) : 0;
    float norm = 0;
    for (int step = 0; step < steps_for(rows.columns); ++step) {
      Four values = load_four(&at(rows, row, 0), own_term(step), end);
      norm += centre_on(load_four(centre, own_term(step), end), values);
      write_tile<parts>(columns.at(step, column), values);
    }
    norm = sum_lanes(norm, 4);
    if (lane_number() % 4 == 0) norms[column] = norm;
  });
}

}  // namespace

template <int parts>
CentredColumns<parts>::CentredColumns(Stream& stream, MatrixView<const float> rows,
                                      MatrixView<const float> centres, const int* centre_numbers,
                                      Index count) {
  const Index tiles = divide_up(count, tile_columns);
  Places places;
  const auto tiles_place = places.add<Piece>(steps_for(rows.columns) * tiles * tile_pieces<parts>);
  const auto norms_place = places.add<float>(tiles * tile_columns);
  owner = stream.allocate<std::byte>(places.size);
  norms = norms_place.in(owner.get());
  columns = {tiles_place.in(owner.get()), static_cast<int>(tiles)};
  prepare(stream, rows, centres, centre_numbers, columns, norms);
}

template struct CentredColumns<2>;
template struct CentredColumns<3>;

}  // namespace relspace::cuda
