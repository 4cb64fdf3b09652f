#include "host/methods/even_sample.hpp"

namespace relspace {

std::vector<Index> even_sample(const Examples& examples, Index count, Index class_limit,
                               Random random) {
  std::vector<Index> class_places = first_indices(examples.class_count);
  random.shuffle(class_places);
  std::vector<Index> order = first_indices(examples.size());
  std::erase_if(order, [&](Index i) { return class_places[examples.labels[i]] >= class_limit; });
  random.shuffle(order);
  for (const std::vector<int>* kinds : {&examples.groups, &examples.labels}) {
    std::vector<Index> seen(examples.size());
    std::vector<Index> turns(examples.size());
    for (const Index i : order) turns[i] = seen[(*kinds)[i]]++;
    std::ranges::stable_sort(order, {}, [&](Index i) { return turns[i]; });
  }
  order.resize(std::min(count, std::ssize(order)));
  std::ranges::sort(order);
  return order;
}

}  // namespace relspace
