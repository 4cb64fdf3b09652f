// libvips is asked for strips of rows, which it computes on the calling thread. vips_thumbnail
// would hand each image to a pool of threads, and cut deep samples to their top 8 bits.
#include "host/features/module/decode.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <tiffio.h>
#include <unistd.h>

#include <cstring>
#include <opencv2/core.hpp>

#include "base/text.hpp"
#include "host/features/module/bmp.hpp"
#include "host/features/module/vips.hpp"

namespace relspace {
namespace {

// Only these loaders ever see a file. libvips has others, for PDF, SVG, MATLAB and more.
struct Format {
  std::string_view name;
  const char* loader;
};
constexpr Format formats[] = {{"JPEG", "jpegload_source"}, {"PNG", "pngload_source"},
                              {"TIFF", "tiffload_source"}, {"WebP", "webpload_source"},
                              {"GIF", "gifload_source"},   {"PNM", "ppmload_source"},
                              {"HEIF", "heifload_source"}};

// By descriptor, since libvips reads [brackets] in a name as options.
Owned<VipsSource> open_file(const std::filesystem::path& file) {
  const int descriptor = open(file.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) throw ImageError(std::generic_category().message(errno));
  struct stat status{};
  fstat(descriptor, &status);
  Owned<VipsSource> source(vips_source_new_from_descriptor(descriptor));  // Takes a duplicate.
  close(descriptor);
  require<ImageError>(S_ISREG(status.st_mode) && source, "not a regular file");
  require<ImageError>(status.st_size > 0, "the file is empty");
  return source;
}

Owned<VipsSource> open_source(const Image& image) {
  const auto* encoded = std::get_if<EncodedImage>(&image);
  if (encoded == nullptr) return open_file(std::get<std::filesystem::path>(image));
  require<ImageError>(!encoded->bytes.empty(), "the file is empty");
  return Owned<VipsSource>(
      vips_source_new_from_memory(encoded->bytes.data(), encoded->bytes.size()));
}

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
bool tiff_declares_alpha(const Image& image) {
  const Owned<VipsSource> source = open_source(image);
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

// An image that is not computed yet, and the steps that lead to it.
class Pipeline {
 public:
  explicit Pipeline(const Image& file) : source_(open_source(file)) {
    uchar* bytes = nullptr;
    const auto length = vips_source_sniff_at_most(source_.get(), &bytes, 32);
    const std::string start(bytes, bytes + std::max<Index>(length, 0));
    if (is_bmp(start)) {
      load_bmp();
      return;
    }
    const auto* found = std::ranges::find_if(formats, [&](const Format& format) {
      return vips_foreign_is_a_source(format.loader, source_.get()) != 0;
    });
    vips_error_clear();
    require<ImageError>(found != std::end(formats),
                        "not an image in a known format (JPEG, PNG, TIFF, WebP, GIF, BMP, PNM, "
                        "HEIF)");
    format_ = *found;
    const bool is_text = format_.name == "PNM" && '1' <= start[1] && start[1] <= '3';
    const Index samples = is_text ? count_text_samples(content()) : 0;
    load(nullptr);
    check_pixel_count(image_->Xsize, image_->Ysize);
    if (is_text) check(samples < Index{image_->Xsize} * image_->Ysize * image_->Bands ? -1 : 0);
    bottom_up_ = format_.name == "PNM" && image_->BandFmt == VIPS_FORMAT_FLOAT;
    if (format_.name == "PNM" && start[1] != '1' && start[1] != '4') scale_by_maxval();
  }

  VipsImage* image() const { return image_.get(); }
  bool is_tiff() const { return format_.name == "TIFF"; }
  int orientation() const { return bottom_up_ ? 4 : vips_image_get_orientation(image()); }

  // A JPEG decoder can skip most of its work for a half, a quarter or an eighth of the size.
  void shrink_on_load(double most) {
    if (format_.name != "JPEG" || most < 2) return;
    load("shrink", most >= 8 ? 8 : most >= 4 ? 4 : 2, nullptr);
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
    return pixels;
  }

 private:
  // libvips keeps one message for all threads, so its text may be about another file.
  void check(int status) const {
    if (status == 0) return;
    vips_error_clear();
    throw ImageError(
        text("the ", format_.name, " file is truncated, damaged or of an unsupported kind"));
  }

  template <class... Options>
  void load(Options... options) {
    image_.reset();
    VipsImage* result = nullptr;
    check(vips_call(format_.loader, source_.get(), &result, "access", VIPS_ACCESS_SEQUENTIAL,
                    "fail_on", VIPS_FAIL_ON_ERROR, options...));
    image_.reset(result);
  }

  std::string_view content() const {
    size_t length = 0;
    const void* bytes = vips_source_map(source_.get(), &length);
    check(bytes == nullptr ? -1 : 0);
    return {static_cast<const char*>(bytes), length};
  }

  // A PNM file names its level of white, which libvips only passes on.
  void scale_by_maxval() {
    if (image_->BandFmt != VIPS_FORMAT_UCHAR) return;
    double white = 0;
    check(vips_image_get_double(image(), "ppm-max-value", &white));
    if (0 < white && white < 255) apply(vips_linear1, 255 / white, 0.5, "uchar", TRUE);
  }

  void load_bmp() {
    bitmap_ = decode_bmp(content());
    image_.reset(vips_image_new_from_memory(bitmap_.data, bitmap_.total() * 4, bitmap_.cols,
                                            bitmap_.rows, 4, VIPS_FORMAT_UCHAR));
    check(image_ ? 0 : -1);
  }

  Owned<VipsSource> source_;
  Format format_{"BMP", nullptr};
  bool bottom_up_ = false;  // As PFM is, whose rows libvips leaves in the file's order.
  cv::Mat4b bitmap_;
  Owned<VipsImage> image_;
};

// Leaves one band of grey, or three of RGB. Deep samples keep their alpha until they are stretched.
void choose_bands(Pipeline& pipeline, const Image& file) {
  const VipsInterpretation space = pipeline.image()->Type;
  if (space == VIPS_INTERPRETATION_CMYK || space == VIPS_INTERPRETATION_LAB ||
      space == VIPS_INTERPRETATION_LABS || space == VIPS_INTERPRETATION_LABQ) {
    pipeline.apply(vips_colourspace, VIPS_INTERPRETATION_sRGB);
  }
  const int bands = pipeline.image()->Bands;
  if (bands == 1 || bands == 3) return;
  if (bands > 4 || (pipeline.is_tiff() && !tiff_declares_alpha(file))) {
    pipeline.apply(vips_extract_band, 0, "n", bands == 2 ? 1 : 3);
  } else if (pipeline.image()->BandFmt == VIPS_FORMAT_UCHAR) {
    const double white = 255;
    const std::unique_ptr<VipsArea, decltype(&vips_area_unref)> background(
        VIPS_AREA(vips_array_double_new(&white, 1)), vips_area_unref);
    pipeline.apply(vips_flatten, "background", background.get(), "max_alpha", white);
  }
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

FileSamples decode_file(const Image& file, const Scaling& scale) {
  Pipeline pipeline(file);
  Index width = pipeline.image()->Xsize;
  Index height = pipeline.image()->Ysize;
  const int orientation = pipeline.orientation();
  const auto spare = [&, kept = side_to_keep(width, height, scale)] {
    return std::min(pipeline.image()->Xsize, pipeline.image()->Ysize) / kept;
  };
  pipeline.shrink_on_load(spare());
  choose_bands(pipeline, file);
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
  return {{pixels, width, height}, integers};
}

}  // namespace relspace
