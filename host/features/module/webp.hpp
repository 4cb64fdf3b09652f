// WebP files, straight from libwebp. libvips would hand them to its pool of threads, and a process
// that is forked afterwards would wait for those threads for ever.
#pragma once

#include <opencv2/core.hpp>
#include <string_view>

namespace relspace {

// The first frame, as RGB or RGBA. Empty if it cannot be decoded.
cv::Mat decode_webp(std::string_view file, bool with_alpha);

}  // namespace relspace
