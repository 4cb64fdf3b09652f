// Spaces whose vector is a mean over the descriptors: of their values, or of bins for their length.
#include "host/learn/pca.hpp"
#include "host/methods/joint/space.hpp"
#include "kernels/operations/arrays.hpp"

namespace relspace::joint {
namespace {

constexpr Index sample_size = 8192;     // Gives each spread to about 1%.
constexpr double least_square = 1e-24;  // A coordinate with less does not vary.

// The bins cover so many standard deviations of the log length on each side of its mean.
constexpr Index length_bins = 12;
constexpr double length_reach = 2.5;
constexpr double least_length_spread = 1e-3;  // Less is rounding.

// As in MeasureLengths.
struct LengthScale {
  float origin = 0;
  float step = 1;
};

class MeanSpace : public Space {
 public:
  explicit MeanSpace(std::vector<float> gains, std::optional<LengthScale> lengths = {})
      : gains_(std::move(gains)), lengths_(lengths) {}

  Index width() const override { return std::ssize(gains_); }

  Encoder encoder(const Backend& backend) const override {
    return [this, &backend,
            gains = upload(backend, std::vector<double>(gains_.begin(), gains_.end()))](
               const Patches& sets, MatrixView<float> vectors) {
      std::vector<double> shares(sets.size());
      for (Index i = 0; i < sets.size(); ++i)
        shares[i] = 1.0 / (sets.offsets[i + 1] - sets.offsets[i]);
      const DeviceMatrix<double> sums(backend, vectors.rows, vectors.columns);
      backend.run(SumRows<float>{rows_of(sets), sums, {}, upload(backend, sets.offsets).data});
      backend.run(Gather<double>{.from = sums,
                                 .to = sums,
                                 .factors = gains.data,
                                 .row_factors = upload(backend, shares).data});
      backend.run(Gather<double, float>{sums, vectors});
    };
  }

  // The score is the mean of what each descriptor would score alone.
  void attribute(const Patches& patches, std::span<const float> slopes,
                 std::span<const float> terms, std::span<float> by_patch) const override {
    const DeviceMatrix<const float> on_backend = rows_of(patches);
    const Matrix<float> rows = on_backend.download();
    const std::vector<double> means = column_moments(on_backend).means;
    const double total = std::accumulate(terms.begin(), terms.end(), 0.0);
    for (Index i = 0; i < rows.rows; ++i) {
      double alone = total;
      for (Index d = 0; d < width(); ++d) alone += slopes[d] * gains_[d] * (rows(i, d) - means[d]);
      by_patch[i] += alone / rows.rows;
    }
  }

  void save(const std::string& prefix, NamedArrays& arrays) const override {
    arrays.put(prefix + "gains", gains_);
    if (lengths_)
      arrays.put(prefix + "length_scale", std::vector{lengths_->origin, lengths_->step});
  }

 private:
  DeviceMatrix<const float> rows_of(const Patches& patches) const {
    if (!lengths_) return patches.descriptors;
    const DeviceMatrix<float> bins(patches.backend(), patches.descriptors.rows, width());
    patches.backend().run(
        MeasureLengths{patches.descriptors, bins, lengths_->origin, lengths_->step});
    return bins;
  }

  std::vector<float> gains_;
  std::optional<LengthScale> lengths_;
};

}  // namespace

std::unique_ptr<Space> fit_mean_space(const FitInputs& inputs, Random random) {
  const Population& population = inputs.population;
  const DeviceSets drawn = population.upload(population.draw(sample_size, random));
  const auto [means, variances] =
      column_moments(inputs.reader.on(*drawn.backend)(drawn).descriptors);
  std::vector<float> gains(means.size());
  for (size_t d = 0; d < gains.size(); ++d) {
    const double square = variances[d] + means[d] * means[d];
    if (square > least_square) gains[d] = 1 / std::sqrt(square);
  }
  return std::make_unique<MeanSpace>(std::move(gains));
}

std::unique_ptr<Space> fit_length_space(const FitInputs& inputs) {
  const auto [means, variances] = column_moments(inputs.sample.log_lengths);
  const double reach = length_reach * std::max(std::sqrt(variances[0]), least_length_spread);
  return std::make_unique<MeanSpace>(
      std::vector<float>(length_bins, 1),
      LengthScale{static_cast<float>(means[0] - reach),
                  static_cast<float>(2 * reach / (length_bins - 1))});
}

std::unique_ptr<Space> load_mean_space(const NamedArrays& arrays, const std::string& prefix,
                                       const PatchReader& reader) {
  if (arrays.has(prefix + "length_scale")) {
    const std::vector<float> scale = arrays.vector<float>(prefix + "length_scale", 2);
    require(scale[1] > 0, "the array ", prefix, "length_scale is out of range");
    return std::make_unique<MeanSpace>(arrays.vector<float>(prefix + "gains", length_bins),
                                       LengthScale{scale[0], scale[1]});
  }
  return std::make_unique<MeanSpace>(arrays.vector<float>(prefix + "gains", reader.dimension()));
}

}  // namespace relspace::joint
