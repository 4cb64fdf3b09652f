#include "host/methods/contextual/describer.hpp"

#include "base/frame.hpp"
#include "base/vectorized.hpp"
#include "host/learn/kmeans.hpp"
#include "host/learn/pca.hpp"
#include "kernels/operations/arrays.hpp"

namespace relspace::contextual {
namespace {

constexpr int kmeans_rounds = 20;
constexpr Index batch_values = 1 << 21;  // In a batch's distributions; a larger set is one batch.
constexpr Index block_values = 1 << 16;  // Descriptor values that are projected at once.
constexpr Index pca_values = 1 << 22;    // In the sample that the PCA is fitted on.
constexpr double largest_rate = 1e30;    // Of lambda and alpha, which must stay finite as floats.

template <class T>
[[gnu::always_inline]] inline void subtract(const T* row, std::span<const float> mean, float* out) {
#pragma omp simd
  for (size_t d = 0; d < mean.size(); ++d) out[d] = row[d] - mean[d];
}

// Writes these points of a set, less the mean, row after row.
RELSPACE_VECTORIZED void centre(const FeatureSets& sets, Index set, std::span<const Index> points,
                                std::span<const float> mean, float* out) {
  for (const Index point : points) {
    if (sets.element == Element::uint8) {
      subtract(sets.rows<std::uint8_t>(set).row(point).data(), mean, out);
    } else {
      subtract(sets.rows<float>(set).row(point).data(), mean, out);
    }
    out += mean.size();
  }
}

void project(const Describer& describer, const FeatureSets& sets, const ChosenPoints& chosen,
             const Backend& backend, MatrixView<float> out) {
  const Index block = std::max<Index>(block_values / sets.dimension, 64);
  parallel_blocks(out.rows, block, [&](Index first, Index count) {
    const auto centred = std::make_unique_for_overwrite<float[]>(count * sets.dimension);
    centre(sets, chosen.set, std::span(chosen.points).subspan(first, count), describer.mean,
           centred.get());
    backend.products->multiply(MatrixView<const float>{centred.get(), count, sets.dimension},
                               describer.axes.view().transposed(), out.row_range(first, count));
  });
}

// The rows of some sets, as the kernels take them.
struct Layout {
  Index first = 0;
  std::vector<Index> offsets{0};  // Of the points that are read: with a context, all.
  std::vector<Index> chosen_offsets{0};
};

std::vector<Layout> cut_into_batches(const Describer& describer, const FeatureSets& sets,
                                     const Choice& choice) {
  const Index most = batch_values / std::max(describer.width(), describer.axes.rows);
  std::vector<Layout> batches;
  for (Index i = 0; i < std::ssize(choice); ++i) {
    const Index chosen = std::ssize(choice[i].points);
    const Index read = describer.parts == 0 ? chosen : sets.row_count(choice[i].set);
    if (batches.empty() || batches.back().offsets.back() + read > most) batches.push_back({i});
    Layout& batch = batches.back();
    batch.offsets.push_back(batch.offsets.back() + read);
    batch.chosen_offsets.push_back(batch.chosen_offsets.back() + chosen);
  }
  return batches;
}

// The memory that every batch passes through.
class Pipeline {
 public:
  Pipeline(const Describer& describer, const Backend& backend, Index rows, Index chosen_rows)
      : describer_(describer),
        backend_(backend),
        reduced_(backend, rows, describer.axes.rows),
        distributions_(backend, rows, describer.prototypes.rows),
        sums_(backend, describer.parts * chosen_rows, describer.prototypes.rows) {}

  void run(const FeatureSets& sets, std::span<const ChosenPoints> choice, const Layout& layout,
           bool and_appearance, const std::function<void(const Batch&)>& use) const {
    const int parts = describer_.parts;
    const Index rows = layout.offsets.back();
    const Index chosen = layout.chosen_offsets.back();
    const MatrixView<float> reduced = reduced_.row_range(0, rows);
    Choice read(choice.begin(), choice.end());
    parallel_for(std::ssize(choice), [&](Index i) {
      const Index count = layout.offsets[i + 1] - layout.offsets[i];
      if (parts > 0) read[i].points = first_indices(count);
      project(describer_, sets, read[i], backend_, reduced.row_range(layout.offsets[i], count));
    });
    if (and_appearance) use({layout.first, read, describer_.kinds(), layout.offsets, reduced});
    if (parts == 0) return use({layout.first, choice, 0, layout.offsets, reduced});

    const MatrixView<float> distributions = distributions_.row_range(0, rows);
    backend_.context->gibbs(reduced, describer_.prototypes, describer_.lambda, distributions);
    Matrix<float> positions(rows, 2);
    std::vector<Index> centres;
    for (size_t i = 0; i < choice.size(); ++i) {
      std::ranges::copy(sets.slice(choice[i].set, 1).positions,
                        positions.values.begin() + 2 * layout.offsets[i]);
      for (const Index point : choice[i].points) centres.push_back(layout.offsets[i] + point);
    }
    Index kind = 0;
    for (const float alpha : describer_.alphas) {
      backend_.context->context_sums({distributions, positions, layout.offsets, centres, alpha,
                                      describer_.squared, parts,
                                      sums_.row_range(0, parts * chosen)});
      for (int part = 0; part < parts; ++part) {
        use({layout.first, choice, kind++, layout.chosen_offsets,
             sums_.row_range(part * chosen, chosen)});
      }
    }
  }

 private:
  const Describer& describer_;
  const Backend& backend_;
  DeviceMatrix<float> reduced_;
  DeviceMatrix<float> distributions_;
  DeviceMatrix<float> sums_;
};

Describer principal_axes(const FeatureSets& sets, const Choice& sample, const Options& options,
                         const Backend& backend) {
  const Index count = std::max(pca_values / sets.dimension, 4 * options.dimensions);
  const Choice drawn = sampled(sample, count, Random(options.seed, 2));
  const std::vector<float> origin(sets.dimension);
  Matrix<float> rows(point_count(drawn), sets.dimension);
  Index row = 0;
  for (const auto& [set, points] : drawn) {
    centre(sets, set, points, origin, rows.row(row).data());
    row += std::ssize(points);
  }
  const DeviceMatrix<float> centred = copy_to(backend, rows.view());
  const auto [means, variances] = column_moments(centred);
  const std::vector<float> mean(means.begin(), means.end());
  const double spread = std::sqrt(std::ranges::max(variances));
  backend.run(Gather<float>{.from = centred,
                            .to = centred,
                            .centre = upload(backend, mean).data,
                            .scale = static_cast<float>(1 / std::max(spread, 1 / largest_rate))});
  const Index dimensions = std::min(options.dimensions, sets.dimension);
  const Index spare = sets.dimension <= 400 ? sets.dimension : 24;
  return {mean, fit_pca(centred, {dimensions, 4, spare}).axes.download()};
}

// Over all pairs of distinct rows; 0 if there are none.
double mean_distance(const Matrix<float>& rows) {
  double sum = 0;
  for (Index i = 0; i < rows.rows; ++i) {
    for (Index j = 0; j < i; ++j) {
      double square = 0;
      for (Index d = 0; d < rows.columns; ++d) square += std::pow(rows(i, d) - rows(j, d), 2);
      sum += std::sqrt(square);
    }
  }
  return 2 * sum / std::max<Index>(rows.rows * (rows.rows - 1), 1);
}

// How far apart the points would lie if they were spread evenly over their frame, or along it.
double median_spacing(const FeatureSets& sets, std::span<const Index> listed) {
  std::vector<double> spacings;
  for (const Index set : listed) {
    const Frame frame = frame_of(sets, set);
    const auto count = static_cast<double>(sets.row_count(set));
    spacings.push_back(std::max(std::sqrt(frame.width / count * frame.height),
                                std::max(frame.width, frame.height) / count));
  }
  std::ranges::sort(spacings);
  return spacings[spacings.size() / 2];
}

std::vector<float> alphas_for(const Options& options, double spacing) {
  std::vector<float> alphas(options.alphas.begin(), options.alphas.end());
  for (const double reach : options.reaches) {
    alphas.push_back(std::min(std::pow(reach * spacing, options.squared ? -2 : -1), largest_rate));
  }
  return alphas;
}

}  // namespace

void check_context(const FeatureSets& sets, const std::string& what) {
  require(!sets.positions.empty() || sets.row_count() == 0, what,
          ": the context needs positions, and there are none; add the array 'positions', or match "
          "by appearance alone with context none");
  for (Index set = 0; set < sets.size(); ++set) {
    require(sets.row_count(set) <= max_context_points, what, ": a set has ", sets.row_count(set),
            " points, but the context takes at most ", max_context_points);
  }
}

Describer Describer::fit(const FeatureSets& sets, std::span<const Index> listed,
                         const Options& options, const Job& job) {
  const Choice sample = sampled(thinned(sets, listed, 1), options.sample, Random(options.seed, 1));
  Describer describer = principal_axes(sets, sample, options, job.backend());
  if (options.parts == 0) return describer;

  describer.prototypes = kmeans(upload(job.backend(), describer.descriptors(sets, sample, job)),
                                options.prototypes, kmeans_rounds, Random(options.seed, 3))
                             .centres;
  describer.parts = options.parts;
  describer.lambda =
      options.sharpness / std::max(mean_distance(describer.prototypes), 1 / largest_rate);
  describer.alphas = alphas_for(options, median_spacing(sets, listed));
  describer.squared = options.squared;
  return describer;
}

Describer Describer::load(const NamedArrays& arrays, Index dimension) {
  Describer describer{arrays.vector<float>("pca_mean", dimension),
                      arrays.matrix<float>("pca_axes", NamedArrays::any, dimension),
                      arrays.vector<std::int32_t>("context_parts", 1)[0]};
  require(describer.axes.rows > 0, "the array pca_axes is empty");
  if (describer.parts == 0) return describer;
  describer.prototypes = arrays.matrix<float>("prototypes", NamedArrays::any, describer.axes.rows);
  describer.lambda = arrays.vector<float>("lambda", 1)[0];
  describer.alphas = arrays.vector<float>("alphas");
  describer.squared = arrays.vector<std::uint8_t>("squared", 1)[0] != 0;
  require((describer.parts == 1 || describer.parts == 3) && describer.prototypes.rows > 0 &&
              describer.lambda >= 0 && !describer.alphas.empty() &&
              std::ranges::min(describer.alphas) >= 0,
          "the arrays of the context hold values that are out of range");
  return describer;
}

void Describer::store(NamedArrays& arrays) const {
  arrays.put("pca_mean", mean);
  arrays.put("pca_axes", axes);
  arrays.put("context_parts", std::vector<std::int32_t>{parts});
  if (parts == 0) return;
  arrays.put("prototypes", prototypes);
  arrays.put("lambda", std::vector{lambda});
  arrays.put("alphas", alphas);
  arrays.put("squared", std::vector<std::uint8_t>{squared});
}

void Describer::describe(const FeatureSets& sets, const Choice& choice, const Job& job,
                         const std::function<void(const Batch&)>& use, bool and_appearance) const {
  const std::vector<Layout> batches = cut_into_batches(*this, sets, choice);
  Index rows = 0;
  Index chosen_rows = 0;
  for (const Layout& batch : batches) {
    rows = std::max(rows, batch.offsets.back());
    chosen_rows = std::max(chosen_rows, batch.chosen_offsets.back());
  }
  const Pipeline pipeline(*this, job.backend(), rows, chosen_rows);
  Stage stage(job, parts == 0 ? "Reducing descriptors" : "Summing contexts", std::ssize(choice));
  for (const Layout& batch : batches) {
    const Index count = std::ssize(batch.offsets) - 1;
    pipeline.run(sets, std::span(choice).subspan(batch.first, count), batch, and_appearance, use);
    stage.advance(count);
  }
}

Matrix<float> Describer::descriptors(const FeatureSets& sets, const Choice& choice,
                                     const Job& job) const {
  Matrix<float> all(point_count(choice), kinds() * width());
  std::vector<float> fetched;
  Index first_row = 0;
  describe(sets, choice, job, [&](const Batch& batch) {
    fetched.resize(batch.rows.rows * width());
    job.backend().memory->copy(fetched.data(), batch.rows.data, fetched.size() * sizeof(float));
    for (Index i = 0; i < batch.rows.rows; ++i) {
      std::copy_n(&fetched[i * width()], width(), &all(first_row + i, batch.kind * width()));
    }
    if (batch.kind + 1 == kinds()) first_row += batch.rows.rows;
  });
  return all;
}

}  // namespace relspace::contextual
