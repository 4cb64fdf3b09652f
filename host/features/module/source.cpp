#include "host/features/module/source.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "host/features/decode.hpp"
#include "host/runtime/machine_error.hpp"

namespace relspace {
namespace {

constexpr const char* changed = "the file changed while it was read";

std::string last_error() { return std::generic_category().message(errno); }

}  // namespace

Source::Descriptor::~Descriptor() {
  if (number >= 0) close(number);
}

// By descriptor, since libvips reads [brackets] in a name as options.
Source::Source(const Image& image) {
  errno = 0;
  if (const auto* encoded = std::get_if<EncodedImage>(&image)) {
    content_ = {reinterpret_cast<const char*>(encoded->bytes.data()),
                static_cast<size_t>(encoded->bytes.size())};
  } else {
    name_ = std::get<std::filesystem::path>(image);
    file_.number = open(name_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file_.number < 0 || fstat(file_.number, &opened_) != 0) fail(last_error());
    require<ImageError>(S_ISREG(opened_.st_mode), "not a regular file");
  }
  require<ImageError>(opened_.st_size > 0 || !content_.empty(), "the file is empty");
}

Owned<VipsSource> Source::stream() const {
  if (!content_.empty()) {
    return Owned<VipsSource>(vips_source_new_from_memory(content_.data(), content_.size()));
  }
  // libvips takes a duplicate of the descriptor, and does not say if it got none.
  Owned<VipsSource> source(vips_source_new_from_descriptor(file_.number));
  if (!source || VIPS_CONNECTION(source.get())->descriptor < 0) fail(last_error());
  lseek(file_.number, 0, SEEK_SET);
  return source;
}

std::string_view Source::content() {
  if (!content_.empty()) return content_;
  const off_t size = opened_.st_size;
  read_ = std::make_unique_for_overwrite<char[]>(size);
  for (off_t done = 0; done < size;) {
    const ssize_t got = pread(file_.number, &read_[done], size - done, done);
    if (got < 0 && errno != EINTR) fail(last_error());
    require<ImageError>(got != 0, changed);
    done += std::max<ssize_t>(got, 0);
  }
  return content_ = {read_.get(), static_cast<size_t>(size)};
}

void Source::fail(const std::string& cause) const {
  if (is_machine_failure(errno)) throw MachineError(name_ + ": " + last_error());
  throw ImageError(cause);
}

void Source::check_unchanged() const {
  if (file_.number < 0) return;
  struct stat now{};
  if (fstat(file_.number, &now) != 0) fail(last_error());
  require<ImageError>(now.st_size == opened_.st_size &&
                          now.st_mtim.tv_sec == opened_.st_mtim.tv_sec &&
                          now.st_mtim.tv_nsec == opened_.st_mtim.tv_nsec,
                      changed);
}

}  // namespace relspace
