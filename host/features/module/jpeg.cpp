#include "host/features/module/jpeg.hpp"

// jpeglib.h needs FILE, and jerror.h needs jpeglib.h.
// clang-format off
#include <cstdio>
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include "host/features/decode.hpp"

namespace relspace {
namespace {

constexpr const char* damaged = "the JPEG file is truncated, damaged or of an unsupported kind";

// Some cameras leave a few stray bytes after a scan.
constexpr size_t most_stray_bytes = 32;

// Damage tends to zero whole sectors. Only a flat picture's own data has such a run.
bool has_zeroed_bytes(std::string_view data) {
  constexpr size_t run = 256;
  return data.find(std::string(run, '\0')) != std::string_view::npos;
}

class Decoder {
 public:
  explicit Decoder(std::string_view file) : file_(file) {
    jpeg_.err = jpeg_std_error(&errors_);
    jpeg_.client_data = this;
    errors_.error_exit = [](j_common_ptr jpeg) {
      if (jpeg->err->msg_code == JERR_OUT_OF_MEMORY) throw std::bad_alloc();
      throw ImageError(damaged);
    };
    errors_.emit_message = [](j_common_ptr jpeg, int level) {
      const bool is_warning = level < 0;
      require<ImageError>(!is_warning || static_cast<Decoder*>(jpeg->client_data)->is_harmless(),
                          damaged);
    };
    jpeg_create_decompress(&jpeg_);
  }
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  ~Decoder() { jpeg_destroy_decompress(&jpeg_); }

  cv::Mat decode(int shrink) {
    jpeg_mem_src(&jpeg_, reinterpret_cast<const uchar*>(file_.data()), file_.size());
    jpeg_read_header(&jpeg_, TRUE);
    first_scan_ = position();
    jpeg_.scale_num = 1;
    jpeg_.scale_denom = shrink;
    jpeg_start_decompress(&jpeg_);
    cv::Mat pixels(static_cast<int>(jpeg_.output_height), static_cast<int>(jpeg_.output_width),
                   CV_8UC(jpeg_.output_components));
    for (int y = 0; y < pixels.rows; ++y) {
      JSAMPROW row = pixels.ptr(y);
      jpeg_read_scanlines(&jpeg_, &row, 1);
    }
    require<ImageError>(!has_hole(), damaged);
    // Adobe's programs, and so all others, store the inks inverted.
    if (jpeg_.out_color_space == JCS_CMYK) cv::bitwise_not(pixels, pixels);
    const cv::Rect whole_blocks(0, 0, static_cast<int>(jpeg_.image_width) / shrink,
                                static_cast<int>(jpeg_.image_height) / shrink);
    jpeg_finish_decompress(&jpeg_);  // Only this shows data that the scan has left over.
    return pixels(whole_blocks);
  }

 private:
  size_t position() const { return file_.size() - jpeg_.src->bytes_in_buffer; }

  std::string_view scans_so_far() const {
    return file_.substr(first_scan_, position() - first_scan_);
  }

  // Zeros are valid codes, and now and then they stand for just as many blocks as they replaced.
  // But unless they mean the end of a block, they give blocks whose coefficients are all alike.
  bool has_hole() {
    if (jpeg_.arith_code != 0 || jpeg_has_multiple_scans(&jpeg_) != 0) return false;
    constexpr int end_of_block = 0;
    const JHUFF_TBL& codes = *jpeg_.ac_huff_tbl_ptrs[jpeg_.comp_info[0].ac_tbl_no];
    return codes.huffval[0] != end_of_block && has_zeroed_bytes(scans_so_far());
  }

  // Of the warning that has just been given.
  bool is_harmless() const {
    switch (errors_.msg_code) {
      case JWRN_ADOBE_XFORM:
      case JWRN_JFIF_MAJOR:
      case JWRN_NOT_SEQUENTIAL:
        return true;
      case JWRN_EXTRANEOUS_DATA:
        return first_scan_ == 0 || is_padding(errors_.msg_parm.i[0]);
      default:
        return false;
    }
  }

  // Of the last `count` bytes, which came before a marker and were not needed. Damage can make a
  // scan fill the picture too early, and what is left over is then the rest of its data.
  bool is_padding(size_t count) const {
    const std::string_view scans = scans_so_far();
    const std::string_view used = scans.substr(0, scans.size() - std::min(count, scans.size()));
    const std::string_view left = scans.substr(used.size());
    if (left.empty() || left.find_first_not_of(left[0]) == std::string_view::npos) return true;
    return count <= most_stray_bytes && !has_zeroed_bytes(used);
  }

  std::string_view file_;
  size_t first_scan_ = 0;  // Where its data starts; 0 until the header has been read.
  jpeg_error_mgr errors_{};
  jpeg_decompress_struct jpeg_{};
};

}  // namespace

cv::Mat decode_jpeg(std::string_view file, int shrink) { return Decoder(file).decode(shrink); }

}  // namespace relspace
