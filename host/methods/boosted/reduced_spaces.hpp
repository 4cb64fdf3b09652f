// Relative spaces brought down to a few dimensions by PCA of the training examples.
//
// A target's coordinates are measured from the examples' mean. Where it lacks a channel, it lies as
// far as the farthest example that has it. Before the PCA, each channel is scaled to a total
// variance of 1; without `balance`, all of them together are.
#pragma once

#include <relspace/options.hpp>

#include "host/methods/boosted/space_table.hpp"

namespace relspace {

// What scoring needs of one space, on the host. Each row has a value for each anchor.
struct SpaceFigures {
  enum Row : Index {
    mean,
    absent,
    // The direction that gives the mean distance from the anchors as a multiple of its mean over
    // the examples, less 1, and averaged over the channels.
    remoteness,
    factor,  // From a coordinate less the mean to what the axes take.
    first_axis,
  };

  Matrix<float> rows;

  // The same direction, for coordinates less the mean in place of reduced points.
  std::vector<float> expand(std::span<const float> reduced) const;
};

// The shape in which spaces are reduced. A product's bits may depend on its shape, so this depends
// on the fit and the device alone, and not on how many spaces the job's memory holds at a time.
struct Panel {
  Index examples = 0;
  Index widest = 0;  // The most anchors of any space.
  Index spaces = 1;  // How many are reduced together. If several, each is padded to the widest.

  Panel(Index example_count, std::span<const Index> anchor_counts, const ReductionOptions& options,
        const Backend& backend);
};

// They stay in the back end's memory.
class ReducedSpaces {
 public:
  // Makes room for a space with each of these numbers of anchors.
  ReducedSpaces(std::span<const Index> anchor_counts, const Panel& panel,
                const ReductionOptions& options, const Backend& backend);
  static Index bytes_each(Index examples, Index anchors, const ReductionOptions& options);

  // Fills the spaces from `first` on. The targets are the examples. Advances `stage` for each.
  void reduce(const DeviceCoordinates& coordinates, Index first, Stage& stage);

  // (spaces * examples, dimensions)
  const DeviceMatrix<float>& points() const { return points_; }
  // The same, for SumVotes.
  DeviceCoordinates select(std::span<const Index> examples) const;
  // Each of these waits. The first is (spaces, examples).
  Matrix<float> remoteness_of_examples() const { return remoteness_.download(); }
  std::vector<SpaceFigures> figures(std::span<const Index> spaces) const;

 private:
  Index width_of(Index space) const { return panel_.spaces > 1 ? panel_.widest : anchors_[space]; }
  void reduce_panel(const Coordinates& coordinates, Index first) const;

  const Backend& backend_;
  std::vector<Index> anchors_;
  Panel panel_;
  ReductionOptions options_;
  DeviceMatrix<float> points_;
  DeviceMatrix<float> remoteness_;
  DeviceMatrix<float>
      figures_;  // A row for each space: those of SpaceFigures, each width_of() long.
};

}  // namespace relspace
