#include "kernels/reference/operations.hpp"

#include "kernels/reference/backend.hpp"

namespace relspace::reference {
namespace {

OperationTable<> all_naive_forms() {
  OperationTable<> table;
  table.merge(naive_arrays());
  table.merge(naive_rows());
  table.merge(naive_learning());
  table.merge(naive_points());
  table.merge(naive_mixtures());
  table.merge(naive_vectors());
  table.merge(naive_spaces());
  table.merge(naive_summaries());
  table.merge(naive_images());
  return table;
}

class Runner : public OperationRunner {
  void run(std::string_view type, const void* operation) const override {
    static const OperationTable<> table = all_naive_forms();
    table.at(type)(operation);
  }
};

}  // namespace

std::unique_ptr<OperationRunner> make_operations() { return std::make_unique<Runner>(); }

}  // namespace relspace::reference
