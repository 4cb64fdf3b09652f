#include "host/learn/fisher_vector.hpp"
#include "host/methods/joint/space.hpp"

namespace relspace::joint {
namespace {

constexpr Index points_per_component = 100;  // Fewer cannot fix a component's means and variances.
constexpr int mixture_rounds = 10;           // A Fisher vector needs no converged mixture.
constexpr std::int32_t most_bands = 64;      // That a model file may have.

class FisherSpace : public Space {
 public:
  FisherSpace(Selection selection, Mixture mixture, std::int32_t bands, bool unit)
      : selection_(std::move(selection)),
        mixture_(std::move(mixture)),
        bands_(bands),
        unit_(unit) {}

  Index width() const override { return bands_ * band_width(); }

  Encoder encoder(const Backend& backend) const override {
    return [this, select = selection_.on(backend, unit_),
            mixture = DeviceMixture(backend, mixture_)](const Patches& sets,
                                                        MatrixView<float> vectors) {
      fisher_vectors(mixture, {select(sets.values, {}), sets.offsets, bands_, bands_of(sets).data},
                     vectors);
    };
  }

  // A component's terms are split between the patches in proportion to their posteriors.
  void attribute(const Patches& patches, std::span<const float> /*slopes*/,
                 std::span<const float> terms, std::span<float> by_patch) const override {
    const Backend& backend = patches.backend();
    const Index components = mixture_.means.rows;
    const DeviceMatrix<std::int32_t> bands = bands_of(patches);
    const DeviceMatrix<float> found(backend, patches.values.rows, components);
    const Matrix<float> moments = DeviceMixture(backend, mixture_)
                                      .moments({selection_.on(backend, unit_)(patches.values, {}),
                                                patches.offsets, bands_, bands.data},
                                               found)
                                      .download();
    std::vector<float> shares(moments.rows);  // Of each band and component, for a posterior of 1.
    for (Index row = 0; row < moments.rows; ++row) {
      const auto own = terms.subspan(row * (moments.columns - 1), moments.columns - 1);
      const float count = moments.row(row).back();
      if (count > 0) shares[row] = std::accumulate(own.begin(), own.end(), 0.0) / count;
    }
    const Matrix<float> posteriors = found.download();
    const Matrix<std::int32_t> band_of = bands.download();
    for (Index i = 0; i < posteriors.rows; ++i) {
      const float* own = &shares[band_of(i, 0) * components];
      by_patch[i] += std::inner_product(own, own + components, &posteriors(i, 0), 0.0F);
    }
  }

  void save(const std::string& prefix, NamedArrays& arrays) const override {
    arrays.put(prefix + "factors", selection_.factors());
    arrays.put(prefix + "bands", std::vector{bands_});
    if (unit_) arrays.put(prefix + "unit", std::vector<std::uint8_t>{1});
    arrays.put(prefix + "weights", mixture_.weights);
    arrays.put(prefix + "means", mixture_.means);
    arrays.put(prefix + "variances", mixture_.variances);
  }

 private:
  Index band_width() const { return 2 * std::ssize(mixture_.means.values); }

  DeviceMatrix<std::int32_t> bands_of(const Patches& sets) const {
    const DeviceMatrix<std::int32_t> bands(sets.backend(), sets.values.rows, 1);
    const Index y = sets.values.columns - ExtraColumns::size + ExtraColumns::y;
    sets.backend().run(AssignBands{sets.values.column_range(y, 1), bands_, bands.data});
    return bands;
  }

  Selection selection_;
  Mixture mixture_;
  std::int32_t bands_;
  bool unit_;  // Whether appearance is brought to unit length.
};

}  // namespace

std::unique_ptr<Space> fit_fisher_space(const FitInputs& inputs, const Selection& selection,
                                        Index components, int bands, Random random) {
  const Backend& backend = inputs.sample.backend();
  const bool unit = inputs.reader.loose_axes();
  const DeviceMatrix<float> points = selection.on(backend, unit)(inputs.sample.values, {});
  const Index supported = std::clamp<Index>(points.rows / points_per_component, 1, components);
  return std::make_unique<FisherSpace>(
      selection, fit_mixture(backend, points, supported, mixture_rounds, random), bands, unit);
}

std::unique_ptr<Space> load_fisher_space(const NamedArrays& arrays, const std::string& prefix,
                                         const PatchReader& reader) {
  Selection selection(arrays.vector<float>(prefix + "factors", reader.width()));
  const std::int32_t bands = arrays.vector<std::int32_t>(prefix + "bands", 1)[0];
  std::vector<float> weights = arrays.vector<float>(prefix + "weights");
  const Index count = std::ssize(weights);
  Matrix<float> means = arrays.matrix<float>(prefix + "means", count, selection.size());
  Matrix<float> variances = arrays.matrix<float>(prefix + "variances", count, selection.size());
  require(bands >= 1 && bands <= most_bands && count > 0 && std::ranges::min(weights) > 0 &&
              std::ranges::min(variances.values) > 0,
          "the arrays ", prefix, "* hold no mixture of Gaussians");
  return std::make_unique<FisherSpace>(
      std::move(selection), Mixture{std::move(weights), std::move(means), std::move(variances)},
      bands, arrays.has(prefix + "unit"));
}

}  // namespace relspace::joint
