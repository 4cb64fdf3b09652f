#include "host/methods/anomaly/coder.hpp"

#include "kernels/operations/arrays.hpp"

namespace relspace::anomaly {
namespace {

// Keeps all later sums finite, however far a set lies from the good ones.
constexpr float largest_value = 1e6F;

}  // namespace

Rows::Rows(const DeviceSets& batch, std::int32_t channel) {
  Index row = 0;
  for (const SetLayout& layout : batch.layouts) {
    for (const ChannelRun& run : layout.runs) {
      if (channel == every_channel || run.channel == channel) {
        rows.resize(size() + run.rows);
        std::iota(rows.end() - run.rows, rows.end(), row);
      }
      row += run.rows;
    }
    offsets.push_back(size());
  }
}

void Rows::sample(const std::function<Index(Index)>& count,
                  const std::function<Random(Index)>& random) {
  const std::vector<Index> all = std::exchange(rows, {});
  const std::vector<Index> starts = std::exchange(offsets, {0});
  for (Index set = 0; set + 1 < std::ssize(starts); ++set) {
    // Selection sampling (Knuth's algorithm S), which keeps the order.
    Random own = random(set);
    Index wanted = count(set);
    for (Index i = starts[set]; i < starts[set + 1] && wanted > 0; ++i) {
      if (own.below(starts[set + 1] - i) >= wanted) continue;
      rows.push_back(all[i]);
      --wanted;
    }
    offsets.push_back(size());
  }
}

DeviceMatrix<float> extra_columns(const DeviceSets& batch) {
  const Backend& backend = *batch.backend;
  const FeatureSets& sets = batch.sets;
  std::vector<Frame> frames(batch.size());
  std::ranges::transform(batch.layouts, frames.begin(), &SetLayout::frame);
  const DeviceMatrix<float> columns(backend, sets.row_count(), ExtraColumns::size);
  backend.run(
      WriteExtraColumns{.to = columns,
                        .set_count = sets.size(),
                        .offsets = upload(backend, std::span(sets.offsets)).data,
                        .frames = upload(backend, frames).data,
                        .positions = sets.positions.empty() ? nullptr : sets.positions.data(),
                        .colours = sets.colours.empty() ? nullptr : sets.colours.data()});
  return columns;
}

DeviceMatrix<float> descriptors_of(const DeviceSets& batch, const DeviceMatrix<const Index>& rows,
                                   bool unit) {
  const Backend& backend = *batch.backend;
  const DeviceMatrix<float> values(backend, rows.size(), batch.sets.dimension);
  if (batch.sets.element == Element::uint8) {
    backend.run(Gather<std::uint8_t, float>{batch.sets.rows<std::uint8_t>(), values, rows.data});
  } else {
    backend.run(Gather<float>{batch.sets.rows<float>(), values, rows.data});
  }
  if (unit) backend.run(NormaliseRows{values});
  return values;
}

Coder Coder::load(const NamedArrays& arrays, const std::string& prefix, Index dimension) {
  const std::vector<std::int32_t> form = arrays.vector<std::int32_t>(prefix + "form", 3);
  Coder coder{form[0],
              form[1] != 0,
              form[2] != 0,
              arrays.vector<float>(prefix + "gain", 1)[0],
              arrays.vector<float>(prefix + "mean", dimension),
              arrays.matrix<float>(prefix + "axes", dimension),
              arrays.vector<float>(prefix + "extra_mean", ExtraColumns::size),
              arrays.matrix<float>(prefix + "extra_weights", ExtraColumns::size)};
  const auto is_modest = [](float value) { return std::abs(value) <= largest_value; };
  require(0 < coder.dimension() && coder.dimension() <= max_dimension && coder.gain > 0 &&
              std::ranges::all_of(coder.axes.values, is_modest) &&
              std::ranges::all_of(coder.extra_mean, is_modest) &&
              std::ranges::all_of(coder.extra_weights.values, is_modest),
          "the arrays ", prefix, "* describe no points");
  return coder;
}

void Coder::save(NamedArrays& arrays, const std::string& prefix) const {
  arrays.put(prefix + "form", std::vector<std::int32_t>{channel, unit, bytes});
  arrays.put(prefix + "gain", std::vector{gain});
  arrays.put(prefix + "mean", mean);
  arrays.put(prefix + "axes", axes);
  arrays.put(prefix + "extra_mean", extra_mean);
  arrays.put(prefix + "extra_weights", extra_weights);
}

bool Coder::weighs(Index first, Index end) const {
  const auto weights =
      std::span(extra_weights.values)
          .subspan(first * extra_weights.columns, (end - first) * extra_weights.columns);
  return std::ranges::any_of(weights, [](float weight) { return weight != 0; });
}

Coder::Encoder Coder::on(const Backend& backend) const {
  return [this, &backend, centre = upload(backend, mean), projection = upload(backend, axes),
          extra_centre = upload(backend, extra_mean), weights = upload(backend, extra_weights)](
             const DeviceSets& batch, MatrixView<const float> extra,
             const DeviceMatrix<const Index>& rows) {
    const DeviceMatrix<float> points(backend, rows.size(), dimension());
    if (!axes.empty()) {
      const DeviceMatrix<float> values = descriptors_of(batch, rows, unit);
      backend.run(
          Gather<float>{.from = values, .to = values, .centre = centre.data, .scale = gain});
      backend.run(Clamp{values, largest_value});
      backend.products->transform_rows(values, projection, points.column_range(0, axes.columns));
    }
    if (!extra_weights.empty()) {
      const DeviceMatrix<float> values(backend, rows.size(), ExtraColumns::size);
      backend.run(Gather<float>{
          .from = extra, .to = values, .rows = rows.data, .centre = extra_centre.data});
      backend.products->transform_rows(values, weights,
                                       points.column_range(axes.columns, weights.columns));
    }
    const std::vector<Index> offsets{0, rows.size()};
    if (!bytes) return FeatureSets::of(array_of(points), dimension(), offsets);
    const DeviceMatrix<std::uint8_t> rounded(backend, rows.size(), dimension());
    backend.run(QuantisePoints{points, rounded});
    return FeatureSets::of(array_of(rounded), dimension(), offsets);
  };
}

}  // namespace relspace::anomaly
