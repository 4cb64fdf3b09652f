#include "host/methods/joint/anchor_points.hpp"

#include "kernels/for_each_batch.hpp"

namespace relspace::joint {

CoarseRows::CoarseRows(const Patches& patches, std::int32_t first_grid) {
  const auto is_coarse = [&](const ChannelRun& run) {
    return ExtraColumns::grid_of(run.channel) >= first_grid;
  };
  Index count = 0;
  for (Index set = 0; set < patches.size(); ++set) {
    const bool takes_all = std::ranges::none_of(patches.runs[set], is_coarse);
    Index row = patches.offsets[set];
    for (const ChannelRun& run : patches.runs[set]) {
      if (takes_all || is_coarse(run)) {
        // A range stays within its set, so that no task has to list a whole batch.
        const bool follows =
            count > offsets.back() && ranges.back().first + ranges.back().count == row;
        if (!follows) ranges.push_back({row, 0, count});
        ranges.back().count += run.rows;
        count += run.rows;
      }
      row += run.rows;
    }
    offsets.push_back(count);
  }
}

std::vector<Index> CoarseRows::on_host() const {
  std::vector<Index> rows(offsets.back());
  for (const auto& [first, count, place] : ranges) {
    std::iota(rows.begin() + place, rows.begin() + place + count, first);
  }
  return rows;
}

DeviceMatrix<Index> CoarseRows::on(const Backend& backend) const {
  const DeviceMatrix<Index> rows(backend, 1, offsets.back());
  backend.run(ListRanges{upload(backend, ranges).data, std::ssize(ranges), rows.data});
  return rows;
}

std::function<FeatureSets(const Patches&)> PointCoder::on(const Backend& backend,
                                                          bool handicapped) const {
  const MatrixView<const float> centres =
      typical.view().row_range(0, handicapped ? typical.rows : 0);
  std::vector<float> squares(centres.rows);
  for (Index k = 0; k < centres.rows; ++k) {
    for (const float value : centres.row(k)) squares[k] += value * value;
  }

  return [this, &backend, select = selection.on(backend, unit),
          columns = copy_to(backend, centres.transposed()),
          centre_squares = upload(backend, std::move(squares))](const Patches& patches) {
    const CoarseRows rows(patches, first_grid);
    const DeviceMatrix<float> points = select(patches.values, rows.on(backend));
    if (!unit) return FeatureSets::of(array_of(points), dimension(), rows.offsets);

    const DeviceMatrix<std::uint8_t> bytes(backend, points.rows, dimension());
    for_each_batch(backend, points.rows, columns.columns * Index{sizeof(float)},
                   [&](Index first, Index count) {
                     const MatrixView<const float> some = points.row_range(first, count);
                     DeviceMatrix<float> products;
                     if (!columns.empty()) {
                       products = {backend, count, columns.columns};
                       backend.products->transform_rows(some.column_range(0, columns.rows), columns,
                                                        products);
                     }
                     backend.run(QuantisePoints{some, bytes.row_range(first, count), products,
                                                centre_squares.data, columns.rows, crowding});
                   });
    return FeatureSets::of(array_of(bytes), dimension(), rows.offsets);
  };
}

}  // namespace relspace::joint
