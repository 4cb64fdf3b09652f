// How feature sets were made, and whether two collections of them go together.
#pragma once

#include <relspace/options.hpp>

#include "host/runtime/fields.hpp"

namespace relspace {

inline constexpr Index max_pixels = 16'000'000;

// "features", "pixels" and so on; of a kind's own settings, only if it is in use.
void declare(Fields& fields, FeatureOptions& options);

// The setting "range" among any others; the automatic one if it is not there.
SampleRange range_in(const Settings& settings);

// Each kind has its channels after those of the kinds before it.
std::int32_t first_channel(const FeatureOptions& options, std::string_view kind);

// Sets may come from the built-in features, from a network, or from nobody knows where.
class Extraction {
 public:
  explicit Extraction(FeatureOptions options);
  // As a model or a feature file has it.
  static Extraction recorded(const Settings& settings);

  // What is recorded with the sets. Empty for descriptors of unknown origin.
  const Settings& settings() const { return settings_; }
  // The setting "features", or "external".
  std::string kind() const;
  bool built_in() const { return options_.has_value(); }
  // To make more sets of the kind from images. If relspace cannot, the Error says what to do.
  const FeatureOptions& options() const;
  Extraction without_augmentation() const;

 private:
  Extraction() = default;

  Settings settings_;
  std::optional<FeatureOptions> options_;
  std::string why_no_options_;
};

// Whether sets with these recorded settings are built-in ones that lack the levels of deep images.
bool forgets_levels(const Settings& extraction);

// What is known of some feature sets.
struct FeatureSpace {
  std::string source;   // For messages.
  Settings extraction;  // Empty if unknown.
  Index dimension = 0;  // 0 if unknown.
};

// Refuses sets that cannot be compared or joined: those that are known to differ in dimension, or
// in any setting but "augment" and "keep_blank", which add sets and change none. The ranges "auto"
// and "image" give the same descriptors, and so agree.
void check_compatible(const FeatureSpace& a, const FeatureSpace& b);

}  // namespace relspace
