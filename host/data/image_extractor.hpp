// Describing images, with each one's features kept in the job's work folder if it has one.
#pragma once

#include "host/features/extract.hpp"
#include "host/runtime/work_dir.hpp"

namespace relspace {

class ImageExtractor {
 public:
  ImageExtractor(const Settings& extraction, const Job& job);

  const FeatureOptions& options() const { return options_; }
  // As extract_image. What is kept is found by content, so it serves a file that was renamed too.
  ExtractedImage describe(const std::filesystem::path& image) const;

 private:
  std::optional<Digest> key_of(const std::filesystem::path& image) const;

  FeatureOptions options_;
  Digest settings_;
  WorkDir kept_;
};

}  // namespace relspace
