#include "host/methods/contextual/pyramid_matcher.hpp"

#include "kernels/device_matrix.hpp"

namespace relspace::contextual {
namespace {

constexpr Index most_sets_fitted = 1000;  // More would add time, and nothing to a sample.

Describer without_context(const Describer& describer) { return {describer.mean, describer.axes}; }

// A tree for each part of the describer's one context.
void grow_trees(const Describer& describer, const FeatureSets& sets, const Choice& sample,
                const Options& options, const Job& job, std::vector<PyramidTree>& trees) {
  std::vector<Matrix<float>> points(describer.kinds());
  for (Matrix<float>& of_kind : points) of_kind = {point_count(sample), describer.width()};
  std::vector<Index> filled(points.size());
  describer.describe(sets, sample, job, [&](const Batch& batch) {
    job.backend().memory->copy(points[batch.kind].row(filled[batch.kind]).data(), batch.rows.data,
                               batch.rows.rows * batch.rows.columns * Index{sizeof(float)});
    filled[batch.kind] += batch.rows.rows;
  });
  Stage stage(job, "Growing trees", describer.kinds());
  for (Matrix<float>& of_kind : points) {
    trees.push_back(grow_tree(upload(job.backend(), std::move(of_kind)), options.tree,
                              Random(options.seed, 10 + trees.size())));
    stage.advance();
  }
}

PyramidTree load_tree(const NamedArrays& arrays, Index kind, Index width) {
  PyramidTree tree{arrays.matrix<float>(tree_array(kind, "centres"), NamedArrays::any, width)};
  tree.children = arrays.vector<std::int32_t>(tree_array(kind, "children"), tree.size() + 1);
  tree.gains = arrays.vector<std::int32_t>(tree_array(kind, "gains"), tree.size());
  require(tree.view().is_sound() && sound_gains(tree.gains), "the arrays ", tree_array(kind, "*"),
          " do not make a tree");
  return tree;
}

}  // namespace

void check_memory(Index bytes, const std::string& what, const Job& job) {
  require(bytes <= job.memory(), what, " would take ", (bytes >> 20) + 1, " MB, but only ",
          job.memory() >> 20, " MB of memory may be used");
}

std::string tree_array(Index kind, const std::string& name) {
  return text("tree", kind, "_", name);
}

Matcher Matcher::fit(const FeatureSets& sets, std::vector<Index> listed, const Options& options,
                     const Job& job) {
  std::erase_if(listed, [&](Index set) { return sets.row_count(set) == 0; });
  Random(options.seed, 4).shuffle(listed);
  listed.resize(std::min(std::ssize(listed), most_sets_fitted));
  Matcher matcher{Describer::fit(sets, listed, options, job), options.stride.value_or(1),
                  options.appearance};

  const auto add_trees = [&](const Describer& describer, Index stride) {
    const Choice sample =
        sampled(thinned(sets, listed, stride), options.sample, Random(options.seed, 5));
    grow_trees(describer, sets, sample, options, job, matcher.trees);
  };
  // One alpha at a time, so that the sample's memory does not grow with their number.
  Describer single = matcher.describer;
  for (const float alpha : matcher.describer.alphas) {
    single.alphas = {alpha};
    add_trees(single, matcher.stride);
  }
  if (options.parts == 0 || options.appearance > 0) add_trees(without_context(single), 1);
  return matcher;
}

Matcher Matcher::load(const NamedArrays& arrays, Index dimension) {
  Matcher matcher{Describer::load(arrays, dimension), arrays.vector<Index>("stride", 1)[0],
                  arrays.vector<double>("appearance", 1)[0]};
  require(matcher.stride >= 1 && matcher.appearance >= 0 && matcher.appearance <= 1,
          "the array stride or appearance is out of range");
  const Describer& describer = matcher.describer;
  for (Index kind = 0; kind < describer.kinds(); ++kind) {
    matcher.trees.push_back(load_tree(arrays, kind, describer.width()));
  }
  if (matcher.appearance > 0) {
    matcher.trees.push_back(load_tree(arrays, describer.kinds(), describer.axes.rows));
  }
  return matcher;
}

void Matcher::store(NamedArrays& arrays) const {
  describer.store(arrays);
  arrays.put("stride", std::vector{stride});
  arrays.put("appearance", std::vector{appearance});
  for (Index kind = 0; kind < std::ssize(trees); ++kind) {
    arrays.put(tree_array(kind, "centres"), trees[kind].centres);
    arrays.put(tree_array(kind, "children"), trees[kind].children);
    arrays.put(tree_array(kind, "gains"), trees[kind].gains);
  }
}

double Matcher::share_of(Index kind) const {
  return kind < describer.kinds() ? (1 - appearance) / describer.kinds() : appearance;
}

void Matcher::describe(const FeatureSets& sets, std::span<const Index> listed, const Job& job,
                       const std::function<void(const Batch&)>& use) const {
  describer.describe(sets, thinned(sets, listed, stride), job, use, appearance > 0);
}

Histograms Matcher::histograms(const FeatureSets& sets, std::span<const Index> listed,
                               const Job& job) const {
  const Backend& backend = job.backend();
  Index bytes = 0;
  for (const PyramidTree& tree : trees) bytes += tree.size() * std::ssize(listed) * 4;
  check_memory(bytes, text("the histograms of ", listed.size(), " sets"), job);
  Histograms histograms;
  std::vector<MatrixView<std::int32_t>> counts;
  for (const PyramidTree& tree : trees) {
    const DeviceMatrix<std::int32_t> resident(backend, std::ssize(listed), tree.size());
    counts.push_back(resident.view());
    histograms.counts.push_back(resident.view());
    histograms.owners.push_back(resident.owner);
  }
  describe(sets, listed, job, [&](const Batch& batch) {
    backend.pyramid->bin(batch.rows, batch.offsets, trees[batch.kind].view(),
                         counts[batch.kind].row_range(batch.first, std::ssize(batch.sets)));
  });
  return histograms;
}

Matrix<float> Matcher::kernel(const Histograms& a, const Histograms& b, const Job& job) const {
  constexpr Index block = 512;
  Matrix<float> kernel(a.size(), b.size());
  Matrix<float> of_kind(std::min(block, a.size()), b.size());
  Stage stage(job, "Matching pyramids", a.size());
  for (Index first = 0; first < a.size(); first += block) {
    const Index count = std::min(block, a.size() - first);
    std::vector<double> sums(count * b.size());
    for (Index kind = 0; kind < std::ssize(trees); ++kind) {
      job.backend().pyramid->intersect(a.counts[kind].row_range(first, count), b.counts[kind],
                                       trees[kind].gains, of_kind.view().row_range(0, count));
      const double share = share_of(kind);
      for (size_t i = 0; i < sums.size(); ++i) sums[i] += share * of_kind.values[i];
    }
    std::ranges::copy(sums, kernel.row(first).data());
    stage.advance(count);
  }
  return kernel;
}

}  // namespace relspace::contextual
