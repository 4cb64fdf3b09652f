#include "kernels/cpu/backend.hpp"
#include "kernels/cpu/searches.hpp"

namespace relspace::cpu {
namespace {

NearestTask reversed(NearestTask task) {
  std::swap(task.a, task.b);
  std::swap(task.forward, task.backward);
  return task;
}

NearestTask forward_only(NearestTask task) {
  task.backward = {};
  return task;
}

class Nearest : public NearestKernels {
 public:
  explicit Nearest(Isa isa) : sweeper_(sweeper_for(isa)) {}

  bool mixes(Element a, Element b) const override {
    return a == b || (!is_integer(a) && !is_integer(b));
  }
  std::unique_ptr<PackedSets> pack(const FeatureSets& sets) const override {
    return std::make_unique<CpuSets>(sets, sweeper_, true);
  }
  std::unique_ptr<PackedSets> pack_once(const FeatureSets& sets) const override {
    return std::make_unique<CpuSets>(sets, sweeper_, false);
  }

  void nearest(const NearestTask& task) const override {
    if (task.a.count == 0 || task.b.count == 0) return;
    if (!task.forward.wanted()) {
      if (task.backward.wanted()) nearest(reversed(task));
      return;
    }
    const std::optional<Form> form = form_with_final_minima(task);
    if (!form) return search_by_tables(task, sweeper_);
    if (!task.backward.wanted() || sets_of(task.a).aligned()) {
      return search_by_minima(task, sweeper_, *form);
    }
    if (sets_of(task.b).aligned()) return search_by_minima(reversed(task), sweeper_, *form);
    search_by_minima(forward_only(task), sweeper_, *form);
    search_by_minima(forward_only(reversed(task)), sweeper_, *form);
  }

 private:
  std::optional<Form> form_with_final_minima(const NearestTask& task) const {
    if (task.neighbors > 1 || task.measure == Measure::hamming) return {};
    if (is_integer(task.a.packed->source.element)) return sweeper_.uint8_form;
    if (!among_points(task) || in_doubles(task)) return {};
    if (sets_of(task.a).may_underflow() || sets_of(task.b).may_underflow()) return {};
    return Form::differences;
  }

  Sweeper sweeper_;
};

}  // namespace

std::unique_ptr<NearestKernels> make_nearest(Isa isa) { return std::make_unique<Nearest>(isa); }

}  // namespace relspace::cpu
