#include <relspace/distances.hpp>

#include "host/distances/comparison.hpp"

namespace relspace {
namespace {

void fill(const DistanceTable& table, const DistanceViews& out, const Job& job) {
  Stage stage(job, distances_stage, table.rows());
  table.fill({0, table.rows()}, checked_views(out, table), stage);
}

}  // namespace

Distances distances(const NamedSets& a, const NamedSets& b, const DistanceOptions& options,
                    const Execution& execution) {
  return run_job(execution, [&](const Job& job) {
    const auto [table, error_bound] = compare(a, b, options, job);
    check_fits(table, table.rows(), job);
    Distances result = empty_results(table, {0, table.rows()});
    fill(table, {result.values, result.indices, result.reverse_indices}, job);
    result.error_bound = error_bound;
    return result;
  });
}

double distances_into(const DistanceViews& out, const NamedSets& a, const NamedSets& b,
                      const DistanceOptions& options, const Execution& execution) {
  return run_job(execution, [&](const Job& job) {
    const auto [table, error_bound] = compare(a, b, options, job, out);
    fill(table, out, job);
    return error_bound;
  });
}

}  // namespace relspace
