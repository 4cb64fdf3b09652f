// The bytes of an image file, or of a file's content in memory.
#pragma once

#include <relspace/image.hpp>

#include <sys/stat.h>

#include <string>

#include "host/features/module/vips.hpp"

namespace relspace {

// A file is never mapped: if it were then cut short, reading it would kill the process.
class Source {
 public:
  explicit Source(const Image& image);
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;

  // From the first byte. It reads from memory once content() has been called. The streams of a
  // file share one position.
  Owned<VipsSource> stream() const;
  // All of it, in memory.
  std::string_view content();

  // Throws an ImageError with this cause, or a MachineError if errno blames the machine.
  [[noreturn]] void fail(const std::string& cause) const;
  // What was read from a file that changed meanwhile may be a mixture of two images.
  void check_unchanged() const;

 private:
  struct Descriptor {
    int number = -1;
    ~Descriptor();
  };

  std::string name_ = "an image in memory";
  Descriptor file_;
  struct stat opened_{};
  std::unique_ptr<char[]> read_;
  std::string_view content_;
};

}  // namespace relspace
