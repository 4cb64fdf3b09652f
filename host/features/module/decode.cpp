// libvips is asked for strips of rows, which it computes on the calling thread. vips_thumbnail
// would hand each image to a pool of threads, and cut deep samples to their top 8 bits.
#include "host/features/module/decode.hpp"

#include <tiffio.h>

#include <bit>
#include <cstring>
#include <opencv2/core.hpp>

#include "base/text.hpp"
#include "host/features/module/bmp.hpp"
#include "host/features/module/jpeg.hpp"
#include "host/features/module/source.hpp"
#include "host/features/module/webp.hpp"

namespace relspace {
namespace {

// Only these loaders ever see a file. libvips has others, for PDF, SVG, MATLAB and more.
struct Format {
  std::string_view name;
  const char* loader;
  bool streamed = false;  // Any other is read into memory first, or libvips might map it.
};
constexpr Format formats[] = {{"JPEG", "jpegload_source"},       {"PNG", "pngload_source", true},
                              {"TIFF", "tiffload_source", true}, {"WebP", "webpload_source"},
                              {"GIF", "gifload_source"},         {"PNM", "ppmload_source"},
                              {"HEIF", "heifload_source", true}};

// Of a PNM file in text form, which libvips fills up with black if it ends early. The numbers of
// the header are counted too. In P1, each digit is a sample.
Index count_text_samples(std::string_view file) {
  const auto is_digit = [&](size_t i) { return '0' <= file[i] && file[i] <= '9'; };
  Index count = 0;
  for (size_t i = 2; i < file.size(); ++i) {
    if (is_digit(i) && (file[1] == '1' || !is_digit(i - 1))) ++count;
  }
  return count;
}

// libvips does not tell alpha from a band of other data, such as infrared.
bool tiff_declares_alpha(const Owned<VipsSource>& source) {
  const auto read = [](thandle_t from, void* to, tmsize_t bytes) -> tmsize_t {
    return vips_source_read(static_cast<VipsSource*>(from), to, bytes);
  };
  const auto seek = [](thandle_t in, toff_t offset, int whence) -> toff_t {
    return vips_source_seek(static_cast<VipsSource*>(in), static_cast<gint64>(offset), whence);
  };
  const auto size = [](thandle_t of) -> toff_t {
    return vips_source_length(static_cast<VipsSource*>(of));
  };
  const std::unique_ptr<TIFF, decltype(&TIFFClose)> tiff(
      TIFFClientOpen(
          "image", "rm", source.get(), read,
          [](thandle_t, void*, tmsize_t) { return tmsize_t{-1}; }, seek,
          [](thandle_t) { return 0; }, size, nullptr, nullptr),
      TIFFClose);
  std::uint16_t count = 0;
  std::uint16_t* kinds = nullptr;
  return tiff && TIFFGetField(tiff.get(), TIFFTAG_EXTRASAMPLES, &count, &kinds) != 0 && count > 0 &&
         kinds[count - 1] != EXTRASAMPLE_UNSPECIFIED;
}

// Lays bytes over a backdrop. vips_flatten would start threads, for which a process that is forked
// afterwards waits for ever.
template <int bands>
int flatten_region(VipsRegion* out, void* input, void* /*image*/, void* level, gboolean* /*stop*/) {
  auto* in = static_cast<VipsRegion*>(input);
  const int backdrop = GPOINTER_TO_INT(level);
  const VipsRect area = out->valid;
  if (vips_region_prepare(in, &area) != 0) return -1;
  for (int y = area.top; y < area.top + area.height; ++y) {
    const uchar* from = VIPS_REGION_ADDR(in, area.left, y);
    uchar* to = VIPS_REGION_ADDR(out, area.left, y);
    for (int x = 0; x < area.width; ++x, from += bands + 1) {
      for (int c = 0; c < bands; ++c) *to++ = blended(from[c], from[bands], backdrop);
    }
  }
  return 0;
}

int flatten(VipsImage* in, VipsImage** out, int backdrop, std::nullptr_t /*options*/) {
  *out = vips_image_new();
  g_object_ref(in);
  vips_object_local(*out, in);
  if (vips_image_pipelinev(*out, VIPS_DEMAND_STYLE_THINSTRIP, in, nullptr) != 0) return -1;
  const VipsGenerateFn generate = --(*out)->Bands == 1 ? flatten_region<1> : flatten_region<3>;
  return vips_image_generate(*out, vips_start_one, generate, vips_stop_one, in,
                             GINT_TO_POINTER(backdrop));  // NOLINT(performance-no-int-to-ptr)
}

// An image that is not computed yet, and the steps that lead to it.
class Pipeline {
 public:
  explicit Pipeline(const Image& file) : file_(file), source_(file_.stream()) {
    uchar* bytes = nullptr;
    const auto length = vips_source_sniff_at_most(source_.get(), &bytes, 32);
    const std::string start(bytes, bytes + std::max<Index>(length, 0));
    if (is_bmp(start)) {
      take_pixels(decode_bmp(file_.content()));
      return;
    }
    const auto* found = std::ranges::find_if(formats, [&](const Format& format) {
      return vips_foreign_is_a_source(format.loader, source_.get()) != 0;
    });
    vips_error_clear();
    if (found == std::end(formats)) {
      file_.fail("not an image in a known format (JPEG, PNG, TIFF, WebP, GIF, BMP, PNM, HEIF)");
    }
    format_ = *found;
    if (!format_.streamed) {
      file_.content();
      source_ = file_.stream();
    }
    const bool is_text = format_.name == "PNM" && '1' <= start[1] && start[1] <= '3';
    const Index samples = is_text ? count_text_samples(file_.content()) : 0;
    if (format_.name == "TIFF") {
      may_have_alpha_ = tiff_declares_alpha(file_.stream());
      source_ = file_.stream();
    }
    load();
    check_pixel_count(image_->Xsize, image_->Ysize);
    if (is_text) check(samples < Index{image_->Xsize} * image_->Ysize * image_->Bands ? -1 : 0);
    bottom_up_ = format_.name == "PNM" && image_->BandFmt == VIPS_FORMAT_FLOAT;
    if (format_.name == "PNM" && start[1] != '1' && start[1] != '4') scale_by_maxval();
  }

  VipsImage* image() const { return image_.get(); }
  bool may_have_alpha() const { return may_have_alpha_; }
  int orientation() const { return bottom_up_ ? 4 : vips_image_get_orientation(image()); }

  // Of JPEG and WebP files, libvips reads the header alone. A JPEG decoder can skip most of its
  // work for a half, a quarter or an eighth of the size.
  void start_decoding(double most_shrinking) {
    if (format_.name == "WebP") take_pixels(decode_webp(file_.content(), image_->Bands == 4));
    if (format_.name != "JPEG") return;
    const unsigned shrink =
        std::bit_floor(static_cast<unsigned>(std::clamp(most_shrinking, 1.0, 8.0)));
    take_pixels(decode_jpeg(file_.content(), static_cast<int>(shrink)));
  }

  template <class Operation, class... Arguments>
  void apply(Operation operation, Arguments... arguments) {
    VipsImage* result = nullptr;
    check(operation(image(), &result, arguments..., nullptr));
    image_.reset(result);
  }

  cv::Mat compute(int depth) const {
    cv::Mat pixels(image_->Ysize, image_->Xsize, CV_MAKETYPE(depth, image_->Bands));
    const Owned<VipsRegion> region(vips_region_new(image()));
    constexpr int strip_rows = 16;
    for (int top = 0; top < pixels.rows; top += strip_rows) {
      const VipsRect strip{0, top, pixels.cols, std::min(strip_rows, pixels.rows - top)};
      check(vips_region_prepare(region.get(), &strip));
      for (int y = top; y < top + strip.height; ++y) {
        std::memcpy(pixels.ptr(y), VIPS_REGION_ADDR(region.get(), 0, y), pixels.step);
      }
    }
    file_.check_unchanged();
    return pixels;
  }

 private:
  // libvips keeps one message for all threads, so its text may be about another file.
  void check(int status) const {
    if (status == 0) return;
    vips_error_clear();
    file_.fail(text("the ", format_.name, " file is truncated, damaged or of an unsupported kind"));
  }

  void load() {
    VipsImage* result = nullptr;
    check(vips_call(format_.loader, source_.get(), &result, "access", VIPS_ACCESS_SEQUENTIAL,
                    "fail_on", VIPS_FAIL_ON_ERROR, nullptr));
    image_.reset(result);
  }

  // A PNM file names its level of white, which libvips only passes on.
  void scale_by_maxval() {
    if (image_->BandFmt != VIPS_FORMAT_UCHAR) return;
    double white = 0;
    check(vips_image_get_double(image(), "ppm-max-value", &white));
    if (0 < white && white < 255) apply(vips_linear1, 255 / white, 0.5, "uchar", TRUE);
  }

  // Goes on from bytes that were decoded here, with the colour space of the header if there is one.
  void take_pixels(const cv::Mat& pixels) {
    check(pixels.empty() ? -1 : 0);
    bitmap_ = pixels.isContinuous() ? pixels : pixels.clone();
    const Owned<VipsImage> header = std::move(image_);
    image_.reset(vips_image_new_from_memory(bitmap_.data, bitmap_.total() * bitmap_.elemSize(),
                                            bitmap_.cols, bitmap_.rows, bitmap_.channels(),
                                            VIPS_FORMAT_UCHAR));
    check(image_ ? 0 : -1);
    if (!header) return;
    image_->Type = header->Type;
    const void* profile = nullptr;
    size_t length = 0;
    if (vips_image_get_typeof(header.get(), VIPS_META_ICC_NAME) == 0) return;
    check(vips_image_get_blob(header.get(), VIPS_META_ICC_NAME, &profile, &length));
    vips_image_set_blob_copy(image(), VIPS_META_ICC_NAME, profile, length);
  }

  Source file_;
  Owned<VipsSource> source_;
  Format format_{"BMP", nullptr};
  bool bottom_up_ = false;  // As PFM is, whose rows libvips leaves in the file's order.
  bool may_have_alpha_ = true;
  cv::Mat bitmap_;
  Owned<VipsImage> image_;
};

// Leaves one band of grey, or three of RGB. Deep samples keep their alpha until they are stretched.
// Returns whether there was alpha.
bool choose_bands(Pipeline& pipeline, std::uint8_t backdrop) {
  const VipsInterpretation space = pipeline.image()->Type;
  if (space == VIPS_INTERPRETATION_CMYK || space == VIPS_INTERPRETATION_LAB ||
      space == VIPS_INTERPRETATION_LABS || space == VIPS_INTERPRETATION_LABQ) {
    pipeline.apply(vips_colourspace, VIPS_INTERPRETATION_sRGB);
  }
  const int bands = pipeline.image()->Bands;
  if (bands == 1 || bands == 3) return false;
  if (bands > 4 || !pipeline.may_have_alpha()) {
    pipeline.apply(vips_extract_band, 0, "n", bands == 2 ? 1 : 3);
    return false;
  }
  if (pipeline.image()->BandFmt == VIPS_FORMAT_UCHAR) pipeline.apply(flatten, backdrop);
  return true;
}

// Orientations 1 to 8, as Exif numbers them.
cv::Mat upright(cv::Mat pixels, int orientation) {
  if (orientation >= 5) pixels = cv::Mat(pixels.t());
  constexpr int flip_codes[] = {1, -1, 0};  // Left and right, both, up and down.
  if (const int flip = (orientation - 1) % 4; flip > 0) {
    cv::flip(pixels, pixels, flip_codes[flip - 1]);
  }
  return pixels;
}

}  // namespace

FileSamples decode_file(const Image& file, const Scaling& scale, std::uint8_t backdrop) {
  Pipeline pipeline(file);
  Index width = pipeline.image()->Xsize;
  Index height = pipeline.image()->Ysize;
  const int orientation = pipeline.orientation();
  const auto spare = [&, kept = side_to_keep(width, height, scale)] {
    return std::min(pipeline.image()->Xsize, pipeline.image()->Ysize) / kept;
  };
  pipeline.start_decoding(spare());
  const bool had_alpha = choose_bands(pipeline, backdrop);
  const bool deep = pipeline.image()->BandFmt != VIPS_FORMAT_UCHAR;
  const bool integers = vips_band_format_isint(pipeline.image()->BandFmt) != 0;
  if (deep) pipeline.apply(vips_cast, VIPS_FORMAT_FLOAT);
  if (const double block = std::floor(spare()); block >= 2) {
    pipeline.apply(vips_shrink, block, block);
  }

  const auto samples = std::make_shared<const cv::Mat>(
      upright(pipeline.compute(deep ? CV_32F : CV_8U), orientation));
  if (orientation >= 5) std::swap(width, height);
  const PixelArray pixels{.data = samples->data,
                          .height = samples->rows,
                          .width = samples->cols,
                          .channels = samples->channels(),
                          .sample = deep ? Sample::float32 : Sample::uint8,
                          .owner = samples};
  return {{.pixels = pixels, .width = width, .height = height, .had_alpha = had_alpha}, integers};
}

}  // namespace relspace
