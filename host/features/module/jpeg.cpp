#include "host/features/module/jpeg.hpp"

#include <csetjmp>
#include <cstdio>
#include <fstream>
#include <span>
// It needs FILE.
#include <jpeglib.h>

namespace relspace {
namespace {

constexpr size_t most_bytes = 1 << 20;
constexpr size_t look_ahead = 4096;  // libjpeg-turbo takes a slower path near the end of its input.

class Decoder {
 public:
  Decoder() {
    state_.err = jpeg_std_error(&errors_);
    state_.client_data = &on_flaw_;
    errors_.error_exit = [](j_common_ptr state) {
      std::longjmp(*static_cast<std::jmp_buf*>(state->client_data), 1);
    };
    errors_.emit_message = [](j_common_ptr state, int level) {
      if (level < 0) state->err->error_exit(state);
    };
  }
  Decoder(const Decoder&) = delete;
  ~Decoder() { jpeg_destroy_decompress(&state_); }

  // libjpeg jumps back here, so this holds nothing that has a destructor.
  bool read(std::span<const uchar> file, const std::function<bool(cv::Size)>& wanted,
            cv::Mat3b& rgb) {
    if (setjmp(on_flaw_) != 0) return false;
    jpeg_create_decompress(&state_);
    jpeg_mem_src(&state_, file.data(), file.size());
    jpeg_save_markers(&state_, JPEG_APP0 + 1, 1);
    jpeg_read_header(&state_, TRUE);
    const cv::Size size(state_.image_width, state_.image_height);
    if (state_.marker_list != nullptr || jpeg_has_multiple_scans(&state_) || !wanted(size)) {
      return false;
    }
    state_.out_color_space = JCS_RGB;  // From CMYK, that is an error.
    jpeg_start_decompress(&state_);
    rgb.create(size);
    for (int y = 0; y < size.height; ++y) {
      JSAMPROW row = rgb.ptr(y);
      jpeg_read_scanlines(&state_, &row, 1);
    }
    // Zeros would pass for the rest of a truncated file, but not for its last marker.
    return jpeg_finish_decompress(&state_) != 0;
  }

 private:
  jpeg_decompress_struct state_{};
  jpeg_error_mgr errors_{};
  std::jmp_buf on_flaw_{};
};

}  // namespace

cv::Mat3b decode_plain_jpeg(const std::filesystem::path& file,
                            const std::function<bool(cv::Size)>& wanted) {
  std::error_code error;
  const auto size = std::filesystem::file_size(file, error);  // Only a regular file has one.
  if (error || size > most_bytes) return {};
  std::ifstream stream(file, std::ios::binary);
  if (stream.peek() != 0xFF) return {};
  std::vector<uchar> content(size + look_ahead);
  stream.read(reinterpret_cast<char*>(content.data()), size);
  cv::Mat3b rgb;
  return stream && Decoder().read(content, wanted, rgb) ? rgb : cv::Mat3b();
}

}  // namespace relspace
