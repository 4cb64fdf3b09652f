#include "host/learn/svm.hpp"

#include <libsvm/svm.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/random.hpp"
#include "host/learn/size_offsets.hpp"
#include "kernels/operations/arrays.hpp"

namespace relspace {
namespace {

// The kernel as LIBSVM reads it: a row starts with its own number, counted from 1, and is then
// indexed by the numbers of the others. So any subset of the rows is a problem too.
class Solver {
 public:
  Solver(MatrixView<const float> kernel, std::span<const int> labels, const SvmOptions& options)
      : labels_(labels), options_(options), nodes_(kernel.rows, kernel.rows + 2, {-1, 0}) {
    static std::once_flag silenced;
    std::call_once(silenced, svm_set_print_string_function, [](const char*) {});
    parallel_for(kernel.rows, [&](Index i) {
      nodes_(i, 0) = {0, static_cast<double>(i + 1)};
      for (int j = 0; j < kernel.rows; ++j) nodes_(i, j + 1) = {j + 1, kernel(i, j)};
    });
  }

  // Fits the machine of class `label` to these examples, and stores it in `svms`.
  void solve(int label, std::span<const Index> examples, Svms& svms) {
    std::vector<double> signs;
    std::vector<svm_node*> rows;
    for (const Index example : examples) {
      signs.push_back(labels_[example] == label ? 1 : -1);
      rows.push_back(nodes_.row(example).data());
    }
    const int count = static_cast<int>(examples.size());
    const Index positives = std::ranges::count(signs, 1);
    std::array sides{1, -1};
    std::array side_weights{0.5 * count / positives, 0.5 * count / (count - positives)};
    const svm_parameter parameter{
        .svm_type = C_SVC,
        .kernel_type = PRECOMPUTED,
        .cache_size = 32,  // MB. The kernel is at hand, so more gains little.
        .eps = 1e-3,       // LIBSVM's default.
        .C = options_.cost,
        .nr_weight = options_.balanced ? 2 : 0,
        .weight_label = sides.data(),
        .weight = side_weights.data()};
    const svm_problem problem{count, signs.data(), rows.data()};
    // With the labels 1 and -1, LIBSVM takes 1 as the positive side whichever comes first.
    svm_model* model = svm_train(&problem, &parameter);
    for (int i = 0; i < model->l; ++i) {
      svms.weights(label, examples[model->sv_indices[i] - 1]) = model->sv_coef[0][i];
    }
    svms.biases[label] = -model->rho[0];
    svm_free_and_destroy_model(&model);
  }

 private:
  std::span<const int> labels_;
  SvmOptions options_;
  Matrix<svm_node> nodes_;
};

}  // namespace

Matrix<float> Svms::scores(const DeviceMatrix<const float>& kernel) const {
  const Backend& backend = *kernel.backend;
  const DeviceMatrix<float> sums(backend, kernel.rows, weights.rows);
  backend.products->transform_rows(kernel, upload(backend, weights).transposed(), sums);
  backend.run(Add<float>{{upload(backend, biases).data, sums.rows, sums.columns, 0}, sums});
  return sums.download();
}

Index svm_bytes(Index examples) {
  return examples * examples * Index{sizeof(float) + sizeof(svm_node)};
}

SvmFit fit_svms(MatrixView<const float> kernel, std::span<const int> labels,
                std::span<const Split> folds, const SvmOptions& options, const Job& job) {
  const Index count = kernel.rows;
  const int classes = std::ranges::max(labels) + 1;
  const Timed timed(job, "svm", On::host);
  Solver solver(kernel, labels, options);
  Stage stage(job, "Fitting SVMs", (std::ssize(folds) + 1) * classes);
  const auto fit_on = [&](std::span<const Index> examples) {
    Svms svms{Matrix<float>(classes, count), std::vector<float>(classes)};
    parallel_for(classes, [&](Index label) {
      solver.solve(static_cast<int>(label), examples, svms);
      stage.advance();
    });
    return svms;
  };

  SvmFit fit{fit_on(first_indices(count)), Matrix<float>(count, classes, NAN)};
  for (const Split& fold : folds) {
    const Svms svms = fit_on(fold.training);
    Matrix<float> rows(std::ssize(fold.test), count);
    for (Index i = 0; i < rows.rows; ++i) std::ranges::copy(kernel.row(fold.test[i]), &rows(i, 0));
    const Matrix<float> scores = svms.scores(upload(job.backend(), rows));
    for (Index i = 0; i < rows.rows; ++i)
      std::ranges::copy(scores.row(i), &fit.held_out(fold.test[i], 0));
  }
  if (options.balanced) offset_class_sizes(labels, 1, fit.held_out, fit.svms.biases);
  return fit;
}

}  // namespace relspace
