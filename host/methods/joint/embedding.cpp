#include "host/methods/joint/embedding.hpp"

#include "host/runtime/work_dir.hpp"

namespace relspace::joint {
namespace {

std::string prefix_of(Index space) { return text("space", space, "_"); }

// A few sets for each thread, and fewer if they are large.
Index batch_size(const FeatureSets& sets, std::span<const Index> waiting, Index row_values) {
  const Index most = std::min<Index>(std::ssize(waiting), 16 * thread_count());
  Index count = 0;
  for (Index values = 0; count < most && values < thread_count() * (Index{1} << 21); ++count) {
    values += sets.row_count(waiting[count]) * row_values;
  }
  return count;
}

}  // namespace

Embedding::Embedding(const NamedArrays& arrays, const ScorerShape& shape)
    : reader_(arrays, shape), mirrored_(arrays.vector<std::uint8_t>("mirrored", 1)[0] != 0) {
  require(!mirrored_ || reader_.dense_sift(), "only dense SIFT can be mirrored");
  const auto flags = arrays.matrix<std::uint8_t>("spaces", NamedArrays::any, 2);
  require(flags.rows > 0, "the array spaces is empty");
  for (Index s = 0; s < flags.rows; ++s) {
    const std::string prefix = prefix_of(s);
    const bool mean = arrays.has(prefix + "gains");
    const bool whole = arrays.has(prefix + "whole");
    require(mirrored_ ? !mean && !whole : flags(s, 0) == 0,
            "the array spaces disagrees with mirrored");
    add(whole                            ? make_whole_space(reader_)
        : mean                           ? load_mean_space(arrays, prefix, reader_)
        : arrays.has(prefix + "anchors") ? load_anchor_space(arrays, prefix, reader_, shape)
                                         : load_fisher_space(arrays, prefix, reader_),
        flags(s, 0) != 0, flags(s, 1) != 0);
  }
}

void Embedding::save(NamedArrays& arrays) const {
  reader_.save(arrays);
  arrays.put("mirrored", std::vector<std::uint8_t>{mirrored_});
  Matrix<std::uint8_t> flags(std::ssize(spaces_), 2);
  for (const View& view : views_) {
    flags(view.space, 0) = view.odd;
    flags(view.space, 1) = view.needs_colour;
    if (!view.odd) space(view).save(prefix_of(view.space), arrays);
  }
  arrays.put("spaces", std::move(flags));
}

void Embedding::add(std::shared_ptr<const Space> space, bool with_odd, bool needs_colour) {
  views_.push_back({std::ssize(spaces_), false, needs_colour, width(), space->width()});
  if (with_odd)
    views_.push_back({std::ssize(spaces_), true, needs_colour, width(), space->width()});
  spaces_.push_back(std::move(space));
}

Patches Embedding::patches(const FeatureSets& sets, Index set, Index side, const Job& job) const {
  Patches all = reader_.read(sets, set, first_indices(sets.row_count(set)), side == 1, job);
  all.ends_with_whole = has_whole_row(sets, set);
  return all;
}

void Embedding::embed(const FeatureSets& sets, std::span<const Index> which, const Job& job,
                      const std::function<void(Index, const Matrix<float>&)>& use) const {
  if (which.empty()) return;
  reader_.check(sets);
  std::vector<Space::Encoder> encoders(spaces_.size());
  std::ranges::transform(spaces_, encoders.begin(),
                         [&](const auto& space) { return space->encoder(job); });
  const auto encode = [&](std::span<const Index> some, Matrix<float>& vectors) {
    const Index count = std::ssize(some);
    std::vector<Patches> batch(count * sides());
    parallel_for(std::ssize(batch),
                 [&](Index i) { batch[i] = patches(sets, some[i / sides()], i % sides(), job); });
    Matrix<float> by_side;
    for (const View& view : views_) {
      if (!view.odd) {
        by_side = Matrix<float>(std::ssize(batch), view.width);
        encoders[view.space](batch, by_side);
      }
      const float sign = !mirrored_ ? 0 : view.odd ? -1 : 1;
      parallel_for(count, [&](Index i) {
        std::ranges::transform(by_side.row(i * sides()), by_side.row((i + 1) * sides() - 1),
                               &vectors(i, view.first),
                               [sign](float u, float reflected) { return u + sign * reflected; });
      });
    }
  };
  const WorkDir kept(job, "vectors");
  NamedArrays arrays;
  if (kept) save(arrays);
  const Digest own_key = Digest::of(arrays, job.backend().name);
  Stage stage(job, "Matching anchors", std::ssize(which));
  for (Index first = 0; first < std::ssize(which);) {
    const Index count = batch_size(sets, which.subspan(first), reader_.width() + sets.dimension);
    const auto some = which.subspan(first, count);
    Matrix<float> vectors(count, width());
    kept.fill(kept ? Digest::of(own_key, sets.select(some)) : Digest{},
              {std::as_writable_bytes(std::span(vectors.values))}, [&] { encode(some, vectors); });
    use(first, vectors);
    stage.advance(count);
    first += count;
  }
}

}  // namespace relspace::joint
