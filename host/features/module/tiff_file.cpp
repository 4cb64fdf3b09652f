#include "host/features/module/tiff_file.hpp"

#include <cstring>

#include "host/features/decode.hpp"

namespace relspace {
namespace {

TiffFile& file_of(void* handle) { return *static_cast<TiffFile*>(handle); }

}  // namespace

TiffFile::TiffFile(const Source& source, std::uint64_t offset) : source_(source) {
  const std::unique_ptr<TIFFOpenOptions, decltype(&TIFFOpenOptionsFree)> options(
      TIFFOpenOptionsAlloc(), TIFFOpenOptionsFree);
  const auto on_error = [](TIFF*, void* file, const char*, const char* format, va_list arguments) {
    file_of(file).note(format, arguments);
    return 1;
  };
  // libjpeg fills in what it has lost, and only warns.
  const auto on_warning = [](TIFF*, void* file, const char* module, const char* format,
                             va_list arguments) {
    if (module == nullptr || std::strcmp(module, "JPEGLib") != 0) return 1;
    TiffFile& self = file_of(file);
    const bool is_first = self.error_.empty();
    self.note(format, arguments);
    if (is_first && self.error_.find("remature end") == std::string::npos) self.error_.clear();
    return 1;
  };
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), on_error, this);
  TIFFOpenOptionsSetWarningHandlerExtR(options.get(), on_warning, this);
  tiff_.reset(TIFFClientOpenExt(
      "TIFF", "rm", this,
      [](thandle_t file, void* to, tmsize_t count) { return file_of(file).read(to, count); },
      [](thandle_t, void*, tmsize_t) { return tmsize_t{-1}; },
      [](thandle_t file, toff_t to, int whence) { return file_of(file).seek(to, whence); },
      [](thandle_t) { return 0; },
      [](thandle_t file) -> toff_t { return file_of(file).source_.size(); }, nullptr, nullptr,
      options.get()));
  // An error in a tag that libtiff can do without is no reason to refuse the file.
  if (!tiff_ || failure_) refuse();
  if (offset != 0 && offset != TIFFCurrentDirOffset(get()) &&
      TIFFSetSubDirectory(get(), offset) == 0)
    refuse();
}

bool TiffFile::go_to_next_page() {
  error_.clear();
  const bool is_read = TIFFReadDirectory(get()) != 0;
  if (failure_) refuse();
  return is_read;
}

std::pair<const void*, size_t> TiffFile::array(ttag_t tag) const {
  const TIFFField* field = TIFFFindField(get(), tag, TIFF_ANY);
  if (field == nullptr) return {};
  void* data = nullptr;
  if (TIFFFieldPassCount(field) == 0) {
    if (TIFFGetField(get(), tag, &data) == 0 || data == nullptr) return {};
    const bool is_text = TIFFFieldDataType(field) == TIFF_ASCII;
    return {data, is_text ? std::strlen(static_cast<char*>(data)) : TIFFFieldReadCount(field)};
  }
  std::uint32_t count = 0;
  std::uint16_t short_count = 0;
  if (TIFFFieldReadCount(field) == TIFF_VARIABLE2) {
    TIFFGetField(get(), tag, &count, &data);
  } else {
    TIFFGetField(get(), tag, &short_count, &data);
  }
  return {data, data == nullptr ? 0 : count + short_count};
}

std::string TiffFile::text(ttag_t tag) const {
  const std::span<const char> characters = values<char>(tag);
  return {characters.begin(), std::ranges::find(characters, '\0')};
}

int TiffFile::photometric() const {
  const int scheme = compression();
  const bool is_fax = scheme == COMPRESSION_CCITTRLE || scheme == COMPRESSION_CCITTFAX3 ||
                      scheme == COMPRESSION_CCITTFAX4;
  return number<std::uint16_t>(TIFFTAG_PHOTOMETRIC,
                               is_fax ? PHOTOMETRIC_MINISWHITE : PHOTOMETRIC_MINISBLACK);
}

tmsize_t TiffFile::read(void* to, tmsize_t count) noexcept {
  try {
    const Index got = source_.read(static_cast<Index>(position_), count, to);
    position_ += got;
    cut_short_ = cut_short_ || got < count;
    return got;
  } catch (...) {
    failure_ = std::current_exception();
    return -1;
  }
}

toff_t TiffFile::seek(toff_t offset, int whence) {
  return position_ = offset + (whence == SEEK_CUR   ? position_
                               : whence == SEEK_END ? source_.size()
                                                    : 0);
}

void TiffFile::note(const char* format, va_list arguments) {
  if (!error_.empty()) return;
  char message[256];
  std::vsnprintf(message, sizeof message, format, arguments);
  error_ = message;
  std::ranges::replace(error_, '\n', ' ');
}

void TiffFile::refuse() const {
  if (failure_) std::rethrow_exception(failure_);
  source_.fail(cut_short_       ? "the TIFF file is truncated"
               : error_.empty() ? "the TIFF file is damaged"
                                : "libtiff cannot read the TIFF file: " + error_);
}

}  // namespace relspace
