// WebP files, straight from libwebp: libvips would hand them to its pool of threads.
#include <webp/demux.h>

#include "host/features/module/formats.hpp"

namespace relspace {
namespace {

WebPData data_of(std::string_view bytes) {
  return {reinterpret_cast<const uchar*>(bytes.data()), bytes.size()};
}

// A still image is an animation of one frame. A frame may cover a part of the canvas.
bool draw_first_frame(std::string_view file, cv::Mat& canvas) {
  const WebPData data = data_of(file);
  const std::unique_ptr<WebPDemuxer, decltype(&WebPDemuxDelete)> frames(WebPDemux(&data),
                                                                        WebPDemuxDelete);
  WebPIterator frame{};
  if (!frames || WebPDemuxGetFrame(frames.get(), 1, &frame) == 0) return false;
  cv::Mat area = canvas(cv::Rect(frame.x_offset, frame.y_offset, frame.width, frame.height));
  const auto decode = canvas.channels() == 4 ? WebPDecodeRGBAInto : WebPDecodeRGBInto;
  return decode(frame.fragment.bytes, frame.fragment.size, area.data, canvas.dataend - area.data,
                static_cast<int>(canvas.step)) != nullptr;
}

}  // namespace

StoredImage read_webp(Decoding& decoding) {
  constexpr Index header_bytes = 64;
  constexpr int lossy = 1;
  constexpr Index lossless_bytes_a_pixel = 5;  // The decoder's own copy, or that of alpha.
  Source& file = decoding.file;
  const std::string header = file.bytes(0, header_bytes);
  const bool is_whole = 8 + number_at(header, 4, 4, std::endian::little) <= file.size();
  const std::string cause = text("the WebP file is ", is_whole ? "damaged" : "truncated");
  WebPBitstreamFeatures features{};
  require<ImageError>(
      WebPGetFeatures(data_of(header).bytes, header.size(), &features) == VP8_STATUS_OK, cause);
  const Shape shape{features.width, features.height, features.has_alpha != 0 ? 4 : 3};
  const bool streams = features.format == lossy && features.has_alpha == 0;
  decoding.admit(shape, file.content_bytes() + shape.bytes() +
                            (streams ? 0 : lossless_bytes_a_pixel * shape.width * shape.height));

  cv::Mat canvas = cv::Mat::zeros(features.height, features.width, CV_8UC(shape.bands));
  if (!draw_first_frame(file.content(), canvas)) file.fail(cause);
  StoredImage stored{decoding.image_of(canvas)};
  add_metadata(stored, "webpload_source", file);
  return stored;
}

}  // namespace relspace
