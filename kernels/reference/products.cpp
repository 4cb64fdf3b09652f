#include "kernels/reference/backend.hpp"

namespace relspace::reference {
namespace {

template <class T>
void compute(const Product<T>& batch) {
  for (Index n = 0; n < batch.count; ++n) {
    const Product<T> one = batch[n];
    for (Index i = 0; i < one.c.rows; ++i) {
      for (Index j = 0; j < one.c.columns; ++j) {
        double sum = 0;
        for (Index k = 0; k < one.a.columns; ++k) sum += double{one.a(i, k)} * one.b(k, j);
        const double kept = one.keep == 0 ? 0 : double{one.keep} * one.c(i, j);
        one.c(i, j) = static_cast<T>(one.scale * sum + kept);
      }
    }
  }
}

class Products : public ProductKernels {
  void run(const Product<float>& product) const override { compute(product); }
  void run(const Product<double>& product) const override { compute(product); }
};

}  // namespace

std::unique_ptr<ProductKernels> make_products() { return std::make_unique<Products>(); }

}  // namespace relspace::reference
