// What a job would take on the CPU and on a GPU, from which "auto" chooses. It is an estimate from
// the job's size alone, and leaves out what both would spend alike, such as decoding images.
#pragma once

#include <relspace/sets.hpp>

#include <algorithm>
#include <optional>

namespace relspace {

struct Cost {
  double core_seconds = 0;      // On one core.
  double gpu_seconds = 0;       // On a GPU that is already open.
  bool fits = false;            // Whether a model is fitted, which needs the back end's solvers.
  std::optional<int> input_on;  // The GPU that pixels lie on already, which settles the choice.
  double held_bytes = 0;  // What cannot be streamed, and must be in the back end's memory at once.
  double held_on_host = 0;  // The same in the host's, whatever the back end.

  // Of so many multiply-adds.
  static Cost products(double count, Element element = Element::float32);
  // Of float operations that were timed on one core.
  static Cost timed(double core_seconds);
  // Of copying so many bytes to or from the GPU.
  static Cost transfer(double bytes);
  // Of the many small steps of fitting a model, which a GPU takes one after another.
  static Cost fit_latency();

  Cost operator+(const Cost& other) const {
    return {core_seconds + other.core_seconds,
            gpu_seconds + other.gpu_seconds,
            fits || other.fits,
            input_on ? input_on : other.input_on,
            std::max(held_bytes, other.held_bytes),
            std::max(held_on_host, other.held_on_host)};
  }
  Cost operator*(double times) const {
    return {core_seconds * times, gpu_seconds * times, fits, input_on, held_bytes, held_on_host};
  }
};

// Feature sets, by their counts.
struct SetCounts {
  double sets = 0;
  double rows = 0;
  double dimension = 0;
  Element element = Element::uint8;
  double channels = 1;
  double classes = 1;
  double largest_class_share = 1;

  static SetCounts of(const FeatureSets& sets);
  double rows_a_set() const { return sets > 0 ? rows / sets : 0; }
  double bytes() const { return rows * dimension * static_cast<double>(size_of(element)); }
  // So many sets like these.
  SetCounts resized(double count) const {
    SetCounts other = *this;
    other.sets = count;
    other.rows = count * rows_a_set();
    return other;
  }
};

struct NearestSearch {
  bool paired = false;     // Set i meets set i alone.
  bool both_ways = false;  // Each row of `b` looks for its nearest too.
  bool same = false;       // `a` is `b`, which halves the products.
  bool dot = false;        // For the largest dot product, where no box helps.
};

// Of finding each row's nearest in each set of `b`, without any transfer. `a` has the wider type.
Cost nearest_cost(const SetCounts& a, const SetCounts& b, const NearestSearch& search = {});

// Whether a GPU that has yet to be opened would be done before so many cores.
bool gpu_pays(const Cost& cost, int cores);

}  // namespace relspace
