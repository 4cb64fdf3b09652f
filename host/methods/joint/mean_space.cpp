#include "host/learn/pca.hpp"
#include "host/methods/joint/space.hpp"
#include "kernels/operations/arrays.hpp"

namespace relspace::joint {
namespace {

constexpr Index sample_size = 8192;     // Gives each spread to about 1%.
constexpr double least_square = 1e-24;  // A coordinate with less does not vary.

class MeanSpace : public Space {
 public:
  explicit MeanSpace(std::vector<float> gains) : gains_(std::move(gains)) {}

  Index width() const override { return std::ssize(gains_); }

  Encoder encoder(const Backend& backend) const override {
    return [&backend, gains = upload(backend, std::vector<double>(gains_.begin(), gains_.end()))](
               const Patches& sets, MatrixView<float> vectors) {
      std::vector<double> shares(sets.size());
      for (Index i = 0; i < sets.size(); ++i)
        shares[i] = 1.0 / (sets.offsets[i + 1] - sets.offsets[i]);
      const DeviceMatrix<double> sums(backend, vectors.rows, vectors.columns);
      backend.run(SumRows<float>{sets.descriptors, sums, {}, upload(backend, sets.offsets).data});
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
    const Matrix<float> rows = patches.descriptors.download();
    const std::vector<double> means = column_moments(patches.descriptors).means;
    const double total = std::accumulate(terms.begin(), terms.end(), 0.0);
    for (Index i = 0; i < rows.rows; ++i) {
      double alone = total;
      for (Index d = 0; d < width(); ++d) alone += slopes[d] * gains_[d] * (rows(i, d) - means[d]);
      by_patch[i] += alone / rows.rows;
    }
  }

  void save(const std::string& prefix, NamedArrays& arrays) const override {
    arrays.put(prefix + "gains", gains_);
  }

 private:
  std::vector<float> gains_;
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

std::unique_ptr<Space> load_mean_space(const NamedArrays& arrays, const std::string& prefix,
                                       const PatchReader& reader) {
  return std::make_unique<MeanSpace>(arrays.vector<float>(prefix + "gains", reader.dimension()));
}

}  // namespace relspace::joint
