#include "base/frame.hpp"
#include "base/picked.hpp"
#include "base/vectorized.hpp"
#include "host/learn/kmeans.hpp"
#include "host/methods/joint/space.hpp"

namespace relspace::joint {
namespace {

constexpr float byte_unit = 100;  // A length of 1, in the steps of a byte.

RELSPACE_VECTORIZED void normalise(MatrixView<float> rows) {
  for (Index i = 0; i < rows.rows; ++i) {
    float* row = rows.row(i).data();
    float squares = 1e-12F;
#pragma omp simd reduction(+ : squares)
    for (Index d = 0; d < rows.columns; ++d) squares += row[d] * row[d];
    const float gain = 1 / std::sqrt(squares);
#pragma omp simd
    for (Index d = 0; d < rows.columns; ++d) row[d] *= gain;
  }
}

RELSPACE_VECTORIZED void quantise(MatrixView<const float> rows, MatrixView<std::uint8_t> bytes) {
  for (Index i = 0; i < rows.rows; ++i) {
    const float* from = rows.row(i).data();
    std::uint8_t* to = bytes.row(i).data();
    const Index width = rows.columns;
#pragma omp simd
    for (Index d = 0; d < width; ++d) {
      to[d] = static_cast<int>(std::min(255.0F, std::max(0.0F, from[d] * byte_unit + 128.5F)));
    }
  }
}

RELSPACE_VECTORIZED float squared_distance(std::span<const float> a, std::span<const float> b) {
  float sum = 0;
#pragma omp simd reduction(+ : sum)
  for (size_t d = 0; d < a.size(); ++d) sum += (a[d] - b[d]) * (a[d] - b[d]);
  return sum;
}

template <class T>
FeatureSets one_set(Matrix<T> rows) {
  return FeatureSets::of<T>(std::move(rows.values), rows.columns, std::vector<Index>{0, rows.rows});
}

// How patches become the points that anchors are matched with.
struct PointCoder {
  Selection selection;
  bool unit = true;
  std::int32_t first_grid = 0;
  float crowding = 0;
  Matrix<float> typical;  // Appearances; none without crowding.

  Index dimension() const { return selection.size() + (typical.empty() ? 0 : 1); }

  std::vector<Index> rows_of(const Patches& patches) const {
    std::vector<Index> rows = first_indices(patches.values.rows);
    const auto fine = [&](Index row) {
      return Tail::of(patches.values.row(row))[Tail::grid] < first_grid;
    };
    if (!std::ranges::all_of(rows, fine)) std::erase_if(rows, fine);
    return rows;
  }

  Matrix<float> selected(const Patches& patches, std::span<const Index> rows) const {
    Matrix<float> points = selection.of(patches, rows);
    if (unit) normalise(points.view().column_range(0, selection.appearance()));
    return points;
  }

  // The handicap of a crowded point is a last coordinate, which is 0 for anchors.
  FeatureSets points(const Patches& patches, bool handicapped, const Job& job) const {
    Matrix<float> points = selected(patches, rows_of(patches));
    if (!unit) return one_set(std::move(points));
    Matrix<std::uint8_t> bytes(points.rows, dimension(), 128);
    quantise(points, bytes);
    if (handicapped && !typical.empty()) {
      const MatrixView<const float> looks = points.view().column_range(0, typical.columns);
      Matrix<std::int32_t> nearest(points.rows, 1);
      job.cpu().context->assign(looks, typical, nearest);
      Matrix<float> handicaps(points.rows, 1);
      for (Index i = 0; i < points.rows; ++i) {
        const float rarity = squared_distance(looks.row(i), typical.row(nearest(i, 0)));
        handicaps(i, 0) = std::sqrt(std::max(0.0F, crowding * (1 - rarity)));
      }
      quantise(handicaps, bytes.view().column_range(points.columns, 1));
    }
    return one_set(std::move(bytes));
  }
};

class AnchorSpace : public Space {
 public:
  AnchorSpace(PointCoder coder, FeatureSets anchors, std::vector<std::int32_t> owners)
      : coder_(std::move(coder)), anchors_(std::move(anchors)), owners_(std::move(owners)) {}

  Index width() const override { return anchors_.row_count(); }
  std::span<const std::int32_t> owners() const override { return owners_; }

  Encoder encoder(const Job& job) const override {
    const std::shared_ptr<const PackedSets> anchors = job.backend().nearest->pack(anchors_);
    return [this, anchors, &job](std::span<const Patches> sets, MatrixView<float> vectors) {
      std::vector<FeatureSets> points(sets.size());
      parallel_for(std::ssize(sets),
                   [&](Index i) { points[i] = coder_.points(sets[i], true, job); });
      const NearestKernels& kernels = *job.backend().nearest;
      const auto packed = kernels.pack(concatenate(points));
      kernels.nearest(
          {.a = {anchors.get()}, .b = {packed.get()}, .forward = {.values = vectors.transposed()}});
    };
  }

  // An anchor's term goes to the patch that it matched.
  void attribute(const Patches& patches, std::span<const float> /*slopes*/,
                 std::span<const float> terms, std::span<float> by_patch,
                 const Job& job) const override {
    const NearestKernels& kernels = *job.backend().nearest;
    const auto anchors = kernels.pack(anchors_);
    const auto points = kernels.pack(coder_.points(patches, true, job));
    Matrix<std::int32_t> matches(width(), 1);
    kernels.nearest({.a = {anchors.get()}, .b = {points.get()}, .forward = {.indices = matches}});
    const std::vector<Index> rows = coder_.rows_of(patches);
    for (Index a = 0; a < width(); ++a) by_patch[rows[matches(a, 0)]] += terms[a];
  }

  void save(const std::string& prefix, NamedArrays& arrays) const override {
    arrays.put(prefix + "factors", coder_.selection.factors());
    arrays.put(prefix + "form", std::vector<std::int32_t>{coder_.unit, coder_.first_grid});
    arrays.put(prefix + "crowding", std::vector{coder_.crowding});
    arrays.put(prefix + "typical", coder_.typical);
    arrays.put(prefix + "owners", owners_);
    arrays.arrays[prefix + "anchors"] = {coder_.unit ? 'u' : 'f',
                                         size_of(anchors_.element),
                                         {width(), anchors_.dimension},
                                         anchors_.descriptors};
  }

 private:
  PointCoder coder_;
  FeatureSets anchors_;
  std::vector<std::int32_t> owners_;
};

// Faint patches are all alike, and what a photo is of lies more often in its middle than at its
// rim.
std::vector<float> anchor_chances(const FeatureSets& pool, Index set, int first_grid) {
  const Frame frame = frame_of(pool, set);
  std::vector<float> chances(pool.row_count(set));
  for (Index i = 0; i < std::ssize(chances); ++i) {
    const Index row = pool.offsets[set] + i;
    if (pool.channels[row] < first_grid) continue;
    int squares = 0;
    for (const int value : pool.rows<std::uint8_t>().row(row)) squares += value * value;
    const float strength = squares / (512.0F * 512);
    const float x = (pool.positions[2 * row] - frame.left) / frame.width - 0.5F;
    const float y = (pool.positions[2 * row + 1] - frame.top) / frame.height - 0.5F;
    const float central = std::exp(-(x * x + y * y) / (2 * 0.3F * 0.3F));
    chances[i] = strength * strength * strength * strength * (central > 0 ? central : 0);
  }
  return chances;
}

}  // namespace

std::unique_ptr<Space> fit_anchor_space(const Material& material, const Selection& selection,
                                        const AnchorOptions& options, Random random) {
  const FeatureSets& pool = material.pool;
  PointCoder coder{selection, options.unit, options.first_grid, options.crowding,
                   Matrix<float>(0, selection.appearance())};
  if (options.crowding > 0) {
    const Matrix<float> points = coder.selected(material.sample, coder.rows_of(material.sample));
    // Few enough that none stands for one example alone.
    const Index count = std::min<Index>(512, 4 * material.examples.size());
    coder.typical =
        kmeans(upload(material.job.cpu(), points.view().column_range(0, selection.appearance())),
               count, 4, Random(random.bits()))
            .centres;
  }
  const auto chances = [&](Index set) {
    return material.reader.dense_sift() ? anchor_chances(pool, set, options.first_grid)
                                        : std::vector<float>(pool.row_count(set), 1);
  };
  const Draw draw = draw_rows(pool, material.examples, options.anchors, random, chances);
  const Patches drawn = material.reader.read(pool, material.examples, draw, material.job);
  std::vector<std::int32_t> all_owners;
  for (std::int32_t i = 0; i < std::ssize(draw); ++i) {
    all_owners.insert(all_owners.end(), draw[i].size(), i);
  }
  return std::make_unique<AnchorSpace>(coder, coder.points(drawn, false, material.job),
                                       picked(all_owners, coder.rows_of(drawn)));
}

std::unique_ptr<Space> load_anchor_space(const NamedArrays& arrays, const std::string& prefix,
                                         const PatchReader& reader, const ScorerShape& shape) {
  const Selection selection(arrays.vector<float>(prefix + "factors", reader.width()));
  const std::vector<std::int32_t> form = arrays.vector<std::int32_t>(prefix + "form", 2);
  const PointCoder coder{
      selection, form[0] != 0, form[1], arrays.vector<float>(prefix + "crowding", 1)[0],
      arrays.matrix<float>(prefix + "typical", NamedArrays::any, selection.appearance())};
  require(coder.unit || coder.typical.empty(), "the array ", prefix, "typical must be empty");
  std::vector<std::int32_t> owners = arrays.vector<std::int32_t>(prefix + "owners");
  const auto known = [&](Index owner) { return owner >= 0 && owner < shape.example_count; };
  require(!owners.empty() && std::ranges::all_of(owners, known), "the array ", prefix,
          "owners names an example that the model lacks");
  const std::string name = prefix + "anchors";
  const Index count = std::ssize(owners);
  return std::make_unique<AnchorSpace>(
      coder,
      coder.unit ? one_set(arrays.matrix<std::uint8_t>(name, count, coder.dimension()))
                 : one_set(arrays.matrix<float>(name, count, coder.dimension())),
      std::move(owners));
}

}  // namespace relspace::joint
