#include "host/features/module/source.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstring>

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
    size_ = encoded->bytes.size();
    start_ = {reinterpret_cast<const char*>(encoded->bytes.data()), static_cast<size_t>(size_)};
  } else {
    name_ = std::get<std::filesystem::path>(image);
    file_.number = open(name_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file_.number < 0 || fstat(file_.number, &opened_) != 0) fail(last_error());
    require<ImageError>(S_ISREG(opened_.st_mode), "not a regular file");
    size_ = opened_.st_size;
  }
  require<ImageError>(size_ > 0, "the file is empty");
}

std::string Source::extension() const {
  return lower_case(std::filesystem::path(name_).extension());
}

Index Source::read(Index offset, Index count, void* to) const {
  if (offset < 0 || offset >= size_) return 0;
  count = std::min(count, size_ - offset);
  if (offset + count <= std::ssize(start_)) {
    std::memcpy(to, &start_[offset], count);
    return count;
  }
  for (Index done = 0; done < count;) {
    const ssize_t got =
        pread(file_.number, static_cast<char*>(to) + done, count - done, offset + done);
    if (got < 0 && errno != EINTR) fail(last_error());
    require<ImageError>(got != 0, changed);
    done += std::max<ssize_t>(got, 0);
  }
  return count;
}

std::string Source::bytes(Index offset, Index count) const {
  std::string bytes(std::min(count, size_), '\0');
  bytes.resize(read(offset, std::ssize(bytes), bytes.data()));
  return bytes;
}

std::string_view Source::start(Index count) {
  const Index held = std::ssize(start_);
  if (held >= std::min(count, size_)) return start_;
  // Its pages take memory only once they are filled.
  if (!buffer_) buffer_ = std::make_unique_for_overwrite<char[]>(size_);
  return start_ = {buffer_.get(),
                   static_cast<size_t>(held + read(held, count - held, &buffer_[held]))};
}

Owned<VipsSource> Source::stream() const {
  if (std::ssize(start_) == size_) {
    return Owned<VipsSource>(vips_source_new_from_memory(start_.data(), start_.size()));
  }
  // libvips takes a duplicate of the descriptor, and does not say if it got none.
  Owned<VipsSource> source(vips_source_new_from_descriptor(file_.number));
  if (!source || VIPS_CONNECTION(source.get())->descriptor < 0) fail(last_error());
  lseek(file_.number, 0, SEEK_SET);
  return source;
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
