#include "host/features/module/webp.hpp"

#include <webp/demux.h>

#include <memory>
#include <opencv2/imgproc.hpp>

namespace relspace {

// A still image is an animation of one frame.
cv::Mat decode_webp(std::string_view file, bool with_alpha) {
  const WebPData data{reinterpret_cast<const uchar*>(file.data()), file.size()};
  const std::unique_ptr<WebPAnimDecoder, decltype(&WebPAnimDecoderDelete)> decoder(
      WebPAnimDecoderNew(&data, nullptr), WebPAnimDecoderDelete);
  WebPAnimInfo canvas{};
  uchar* rgba = nullptr;
  int time = 0;
  if (!decoder || WebPAnimDecoderGetInfo(decoder.get(), &canvas) == 0 ||
      WebPAnimDecoderGetNext(decoder.get(), &rgba, &time) == 0) {
    return {};
  }
  const cv::Mat frame(static_cast<int>(canvas.canvas_height), static_cast<int>(canvas.canvas_width),
                      CV_8UC4, rgba);
  if (with_alpha) return frame.clone();
  cv::Mat rgb;
  cv::cvtColor(frame, rgb, cv::COLOR_RGBA2RGB);
  return rgb;
}

}  // namespace relspace
