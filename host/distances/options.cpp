#include <relspace/distances.hpp>

#include <algorithm>
#include <limits>

#include "base/text.hpp"
#include "host/distances/measures.hpp"

namespace relspace {
namespace {

template <class Choice, size_t count>
Choice choice_named(const char* option, const std::array<const char*, count>& names,
                    const std::string& name) {
  const auto* found = std::ranges::find(names, name);
  if (found != names.end()) return static_cast<Choice>(found - names.begin());
  throw UsageError(text(option, " is '", name, "', but must be one of ", joined(names)));
}

}  // namespace

Reduce reduce_named(const std::string& name) {
  constexpr std::array names{"none", "mean", "max", "chamfer", "hausdorff", "maxsim"};
  return choice_named<Reduce>("reduce", names, name);
}

Metric metric_named(const std::string& name) {
  return choice_named<Metric>("metric", std::array{"euclidean", "cosine", "hamming"}, name);
}

void DistanceOptions::validate() const {
  const auto refuse = [](bool wrong, const char* why) { require<UsageError>(!wrong, why); };
  refuse(top < 0 || top > std::numeric_limits<std::int32_t>::max(),
         "top must be from 1 to 2^31 - 1, or 0 for every set");
  refuse(top > 0 && reduce == Reduce::none, "top ranks sets, so it needs a reduce other than none");
  refuse(top > 0 && paired, "top and paired exclude each other");
  require<UsageError>(0 <= neighbors && neighbors <= max_neighbors, "neighbors is ", neighbors,
                      ", but must be from 1 to ", max_neighbors);
  refuse(neighbors > 0 && reduce != Reduce::none, "neighbors needs reduce none");
  refuse(squared && reduce == Reduce::maxsim, "squared is for distances, not for maxsim");
  refuse(quantize && reduce == Reduce::maxsim, "quantize is for distances, not for maxsim");
  refuse(squared && metric != Metric::euclidean, "squared is for the euclidean metric alone");
  refuse(quantize && metric != Metric::euclidean, "quantize is for the euclidean metric alone");
  refuse(metric == Metric::hamming && reduce == Reduce::maxsim,
         "maxsim needs the euclidean or the cosine metric; for hamming, use mean");
}

std::array<Index, 2> distances_shape(const FeatureSets& a, const FeatureSets& b,
                                     const DistanceOptions& options) {
  const Index rows = options.reduce == Reduce::none ? a.row_count() : a.size();
  if (options.top > 0) return {rows, options.top};
  return {rows, (options.paired ? 1 : b.size()) * std::max<Index>(options.neighbors, 1)};
}

std::array<Index, 2> indices_shape(const FeatureSets& a, const FeatureSets& b,
                                   const DistanceOptions& options) {
  const auto [rows, columns] = distances_shape(a, b, options);
  return {has_matches(options) ? a.row_count() : rows, columns};
}

}  // namespace relspace
