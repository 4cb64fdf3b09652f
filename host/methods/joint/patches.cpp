#include "host/methods/joint/patches.hpp"

#include "base/frame.hpp"
#include "base/vectorized.hpp"
#include "host/learn/pca.hpp"

namespace relspace::joint {
namespace {

constexpr Index sift_dimension = 128;
constexpr Index sift_axes = 64;
constexpr Index outline_axes = 45;
constexpr Index most_axes = 254;  // With a position, a point then takes 256 bytes.

// A reflection swaps the columns of the 4 x 4 bins, and turns direction t into 180 degrees - t.
Index mirrored_bin(Index bin) { return bin / 32 * 32 + (3 - bin / 8 % 4) * 8 + (12 - bin % 8) % 8; }

// The limit keeps all later sums finite, however far a set lies from the training sets.
template <class T>
RELSPACE_VECTORIZED void standardise(MatrixView<const T> all, std::span<const Index> rows,
                                     const float* mean, float gain, MatrixView<float> out) {
  for (Index i = 0; i < out.rows; ++i) {
    const T* from = all.row(rows[i]).data();
    float* to = out.row(i).data();
#pragma omp simd
    for (Index d = 0; d < out.columns; ++d) {
      to[d] = std::min(std::max((from[d] - mean[d]) * gain, -1e6F), 1e6F);
    }
  }
}

void standardise(const FeatureSets& sets, Index set, std::span<const Index> rows,
                 const std::vector<float>& mean, float gain, MatrixView<float> out) {
  if (sets.element == Element::uint8) {
    standardise(sets.rows<std::uint8_t>(set), rows, mean.data(), gain, out);
  } else {
    standardise(sets.rows<float>(set), rows, mean.data(), gain, out);
  }
}

Matrix<float> drawn_descriptors(const FeatureSets& pool, const Examples& examples,
                                const Draw& draw) {
  Matrix<float> sample(0, pool.dimension);
  const auto append = [&](auto row) {
    sample.values.insert(sample.values.end(), row.begin(), row.end());
    ++sample.rows;
  };
  for (Index i = 0; i < examples.size(); ++i) {
    for (const Index row : draw[i]) {
      if (pool.element == Element::uint8) {
        append(pool.rows<std::uint8_t>(examples.sets[i]).row(row));
      } else {
        append(pool.rows<float>(examples.sets[i]).row(row));
      }
    }
  }
  return sample;
}

// What brings the centred rows to a mean squared length of 1.
float gain_for(const Matrix<float>& rows, std::span<const float> mean) {
  double squares = 0;
  for (Index i = 0; i < rows.rows; ++i) {
    for (Index d = 0; d < rows.columns; ++d) {
      const double gap = double{rows(i, d)} - mean[d];
      squares += gap * gap;
    }
  }
  return squares > 0 ? std::clamp(std::sqrt(rows.rows / squares), 1e-37, 1e37) : 1;
}

// Of the first column, and then up to one that holds nothing but rounding errors.
std::vector<float> leading_variances(const Matrix<float>& centred) {
  std::vector<float> variances(centred.columns);
  for (Index i = 0; i < centred.rows; ++i) {
    for (Index k = 0; k < centred.columns; ++k) variances[k] += centred(i, k) * centred(i, k);
  }
  for (float& variance : variances) variance /= centred.rows;
  const auto noise = [](float variance) { return variance < 1e-10F; };
  variances.erase(std::find_if(variances.begin() + 1, variances.end(), noise), variances.end());
  return variances;
}

RELSPACE_VECTORIZED void gather(MatrixView<const float> values, std::span<const Index> rows,
                                const std::int32_t* columns, const float* factors,
                                MatrixView<float> out) {
  // Most columns follow on from the first, and need no look-up.
  const Index first = columns[0];
  Index leading = 0;
  while (leading < out.columns && columns[leading] == first + leading) ++leading;
  for (Index i = 0; i < out.rows; ++i) {
    const float* from = values.row(rows[i]).data();
    float* to = out.row(i).data();
#pragma omp simd
    for (Index d = 0; d < leading; ++d) to[d] = from[first + d] * factors[first + d];
    for (Index d = leading; d < out.columns; ++d) to[d] = from[columns[d]] * factors[columns[d]];
  }
}

}  // namespace

std::vector<double> column_means(const Matrix<float>& rows) {
  std::vector<double> means(rows.columns);
  for (Index i = 0; i < rows.rows; ++i) {
    for (Index d = 0; d < rows.columns; ++d) means[d] += rows(i, d);
  }
  for (double& mean : means) mean /= rows.rows;
  return means;
}

Draw draw_rows(const FeatureSets& pool, const Examples& examples, Index count, Random random,
               const std::function<std::vector<float>(Index set)>& chances) {
  Draw draw(examples.size());
  const std::uint64_t seed = random.bits();
  parallel_for(examples.size(), [&](Index i) {
    const Index size = pool.row_count(examples.sets[i]);
    const Index quota = count * (i + 1) / examples.size() - count * i / examples.size();
    if (quota == 0) return;
    // The rows that finish first, in a race of exponential times, are a weighted sample.
    std::vector<float> times = chances ? chances(examples.sets[i]) : std::vector<float>(size, 1);
    Random own(seed, i);
    for (float& time : times) time = own.exponential() / (time + 1e-9);
    std::vector<Index> rows = first_indices(size);
    const auto end = rows.begin() + std::min(quota, size);
    std::ranges::partial_sort(rows, end, {}, [&](Index row) { return std::pair(times[row], row); });
    draw[i].assign(rows.begin(), end);
  });
  return draw;
}

bool is_grey(const FeatureSets& sets, Index set) {
  const Array<std::uint8_t> colours = sets.slice(set, 1).colours;
  for (Index i = 0; i < colours.size(); i += 3) {
    if (std::abs(colours[i + 1] - 128) > 1 || std::abs(colours[i + 2] - 128) > 1) return false;
  }
  return !colours.empty();
}

bool has_whole_row(const FeatureSets& sets, Index set) {
  const Array<std::int32_t> channels = sets.slice(set, 1).channels;
  return channels.size() > 1 && std::ranges::count(channels, channels[channels.size() - 1]) == 1;
}

PatchReader::PatchReader(const FeatureSets& pool, const Examples& examples, bool dense_sift,
                         Random random, const Job& job)
    : dense_sift_(dense_sift && pool.dimension == sift_dimension &&
                  pool.element == Element::uint8 && !pool.positions.empty() &&
                  !pool.channels.empty()),
      placed_(!pool.positions.empty()),
      coloured_(!pool.colours.empty()),
      mean_(pool.dimension) {
  const Index count = std::clamp<Index>((Index{1} << 23) / pool.dimension, 1024, 40'000);
  Matrix<float> sample =
      drawn_descriptors(pool, examples, draw_rows(pool, examples, count, random));
  std::ranges::copy(column_means(sample), mean_.begin());
  gain_ = gain_for(sample, mean_);
  standardise<float>(sample, first_indices(sample.rows), mean_.data(), gain_, sample);

  axes_ = Matrix<float>(0, pool.dimension);
  add_axes(sample, std::min(dense_sift_ ? sift_axes : most_axes, pool.dimension), job);
  first_outline_axis_ = axes_.rows;
  if (!dense_sift_) return;
  // Axes of descriptors that are the same in opposite directions are so too, and so blind to them.
  for (Index first = 0; first < std::ssize(sample.values); first += 8) {
    float* bins = &sample.values[first];
    for (int d = 0; d < 4; ++d) bins[d] = bins[d + 4] = (bins[d] + bins[d + 4]) / 2;
  }
  add_axes(sample, outline_axes, job);
}

void PatchReader::add_axes(const Matrix<float>& sample, Index count, const Job& job) {
  const Pca pca = fit_pca(upload(job.cpu(), sample), {.dimensions = count, .steps = 3});
  const Matrix<float> axes = pca.axes.download();
  for (Index k = 0; const float variance : leading_variances(pca.points.download())) {
    const std::span<const float> axis = axes.row(k++);
    axes_.values.insert(axes_.values.end(), axis.begin(), axis.end());
    ++axes_.rows;
    variances_.push_back(variance);
  }
}

PatchReader::PatchReader(const NamedArrays& arrays, const ScorerShape& shape)
    : mean_(arrays.vector<float>("patch_mean", shape.dimension)),
      gain_(arrays.vector<float>("patch_gain", 1)[0]),
      axes_(arrays.matrix<float>("patch_axes", NamedArrays::any, shape.dimension)),
      variances_(arrays.vector<float>("patch_variances", axes_.rows)) {
  const std::vector<std::uint8_t> flags = arrays.vector<std::uint8_t>("patch_flags", 3);
  dense_sift_ = flags[0] != 0;
  placed_ = flags[1] != 0;
  coloured_ = flags[2] != 0;
  require(axes_.rows > 0 && (!dense_sift_ || shape.dimension == sift_dimension),
          "the array patch_axes has the wrong shape");
}

void PatchReader::save(NamedArrays& arrays) const {
  arrays.put("patch_flags", std::vector<std::uint8_t>{dense_sift_, placed_, coloured_});
  arrays.put("patch_mean", mean_);
  arrays.put("patch_gain", std::vector{gain_});
  arrays.put("patch_axes", axes_);
  arrays.put("patch_variances", variances_);
}

void PatchReader::check(const FeatureSets& sets) const {
  const auto need = [](bool used, bool lacking, const char* name) {
    require(!used || !lacking, "the model was trained on descriptors with ", name,
            ", but these have none");
  };
  need(placed_, sets.positions.empty(), "positions");
  need(dense_sift_, sets.channels.empty(), "channels");
  need(coloured_, sets.colours.empty(), "colours");
}

void PatchReader::read_tails(const FeatureSets& sets, Index set, std::span<const Index> rows,
                             bool mirrored, MatrixView<float> tails) const {
  const Frame frame = frame_of(sets, set);
  const auto across = [](double position, double start, double side) {
    const double share = (position - start) / side - 0.5;
    return std::isfinite(share) ? std::clamp(share, -0.5, 0.5) : 0;
  };
  for (Index i = 0; i < tails.rows; ++i) {
    const Index row = sets.offsets[set] + rows[i];
    float* tail = tails.row(i).data();
    if (placed_) {
      tail[Tail::x] =
          across(sets.positions[2 * row], frame.left, frame.width) * (mirrored ? -1 : 1);
      tail[Tail::y] = across(sets.positions[2 * row + 1], frame.top, frame.height);
    }
    if (dense_sift_) tail[Tail::grid] = std::clamp(sets.channels[row], 0, 15);
    for (Index quarter = 0; coloured_ && quarter < 4; ++quarter) {
      const std::uint8_t* lab = &sets.colours[12 * row + 3 * (mirrored ? quarter ^ 1 : quarter)];
      float* colour = tail + Tail::colours + 3 * quarter;
      colour[0] = (lab[0] - 128) * (1 / 255.0F);
      colour[1] = (lab[1] - 128) * 0.01F;
      colour[2] = (lab[2] - 128) * 0.01F;
    }
  }
}

Patches PatchReader::read(const FeatureSets& sets, Index set, std::span<const Index> rows,
                          bool mirrored, const Job& job) const {
  Patches patches{Matrix<float>(std::ssize(rows), width()),
                  Matrix<float>(std::ssize(rows), dimension())};
  std::vector<float> mean = mean_;
  Matrix<float> axes = axes_;
  // Reflecting the mean and the axes is less work than reflecting every descriptor.
  for (Index d = 0; mirrored && d < dimension(); ++d) {
    mean[d] = mean_[mirrored_bin(d)];
    for (Index k = 0; k < axes.rows; ++k) axes(k, d) = axes_(k, mirrored_bin(d));
  }
  standardise(sets, set, rows, mean, gain_, patches.descriptors);
  job.cpu().products->multiply(patches.descriptors, axes.view().transposed(),
                               patches.values.view().column_range(0, appearance()));
  read_tails(sets, set, rows, mirrored,
             patches.values.view().column_range(appearance(), Tail::size));
  if (mirrored) patches.descriptors = {};
  return patches;
}

Patches PatchReader::read(const FeatureSets& pool, const Examples& examples, const Draw& draw,
                          const Job& job) const {
  std::vector<Index> starts{0};
  for (const std::vector<Index>& rows : draw) starts.push_back(starts.back() + std::ssize(rows));
  Patches all{Matrix<float>(starts.back(), width())};
  parallel_for(examples.size(), [&](Index i) {
    if (draw[i].empty()) return;
    std::ranges::copy(read(pool, examples.sets[i], draw[i], false, job).values.values,
                      all.values.row(starts[i]).begin());
  });
  return all;
}

Selection::Selection(std::vector<float> factors) : factors_(std::move(factors)) {
  for (std::int32_t column = 0; column < std::ssize(factors_); ++column) {
    if (factors_[column] != 0) columns_.push_back(column);
  }
  require(!columns_.empty(), "a space of the model uses no column");
}

Index Selection::appearance() const {
  return std::ranges::lower_bound(columns_, std::ssize(factors_) - Tail::size) - columns_.begin();
}

Matrix<float> Selection::of(const Patches& patches, std::span<const Index> rows) const {
  Matrix<float> selected(std::ssize(rows), size());
  gather(patches.values, rows, columns_.data(), factors_.data(), selected);
  return selected;
}

}  // namespace relspace::joint
