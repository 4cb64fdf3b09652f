// From settings as typed to a method and its features, with every default filled in.
#pragma once

#include "host/methods/method.hpp"

namespace relspace {

struct Recipe {
  Settings settings;    // Every setting of the method.
  Settings extraction;  // Every setting of the features; empty for descriptors of unknown origin.
  std::shared_ptr<const Method> method;
  std::uint64_t seed = 0;

  Settings all_settings() const {
    Settings all = settings;
    all.insert(extraction.begin(), extraction.end());
    return all;
  }
};

// For work on `data`. Images get the method's default features; feature sets keep their own.
// A setting that is unknown, or that contradicts how the sets were made, is a UsageError.
Recipe recipe_for(const Dataset& data, const Settings& asked);

// As a model recorded it.
Recipe recorded_recipe(const Settings& settings, const Settings& extraction);

// Refuses feature sets that were made otherwise than `extraction` says; `other` names its owner.
void check_same_extraction(const Dataset& data, const Settings& extraction,
                           const std::string& other);

Settings without_augmentation(Settings extraction);

}  // namespace relspace
