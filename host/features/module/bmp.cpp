#include "host/features/module/bmp.hpp"

#include <array>
#include <bit>

#include "base/text.hpp"
#include "host/features/decode.hpp"

namespace relspace {
namespace {

constexpr const char* damaged = "the BMP file is truncated or damaged";
constexpr Index info_at = 14;  // Where the second header starts.
using Masks = std::array<std::uint32_t, 4>;

std::uint32_t number(std::string_view file, Index at, int bytes = 4) {
  require<ImageError>(at + bytes <= std::ssize(file), damaged);
  std::uint32_t value = 0;
  for (int i = bytes - 1; i >= 0; --i) value = value << 8 | static_cast<uchar>(file[at + i]);
  return value;
}

// Which bits of a pixel hold red, green, blue and alpha.
Masks read_masks(std::string_view file, int depth) {
  const std::uint32_t compression = number(file, 30);
  require<ImageError>(compression == 0 || compression == 3,
                      "compressed BMP files are not supported; save it as PNG");
  if (compression == 0) {
    return depth == 16 ? Masks{0x7c00, 0x3e0, 0x1f, 0} : Masks{0xff0000, 0xff00, 0xff, 0};
  }
  const bool has_alpha = number(file, info_at) >= 56;
  return {number(file, 54), number(file, 58), number(file, 62), has_alpha ? number(file, 66) : 0};
}

uchar sample(std::uint32_t pixel, std::uint32_t mask) {
  if (mask == 0) return 255;
  const int shift = std::countr_zero(mask);
  return static_cast<uchar>(255.0 * ((pixel & mask) >> shift) / (mask >> shift));
}

}  // namespace

bool is_bmp(std::string_view start) {
  return start.size() >= info_at + 4 && start.starts_with("BM") && number(start, info_at) >= 40 &&
         number(start, info_at) <= 124;
}

cv::Mat4b decode_bmp(std::string_view file) {
  const Index pixels_at = number(file, 10);
  const Index palette_at = info_at + number(file, info_at);
  const Index width = static_cast<std::int32_t>(number(file, 18));
  const Index signed_height = static_cast<std::int32_t>(number(file, 22));  // Negative: top first.
  const Index height = std::abs(signed_height);
  const int depth = static_cast<int>(number(file, 28, 2));
  const bool known_depth = depth == 24 || (depth <= 32 && std::has_single_bit(unsigned(depth)));
  require<ImageError>(width > 0 && height > 0 && known_depth, damaged);
  check_pixel_count(width, height);
  const Masks masks = read_masks(file, depth);
  const Index row_bytes = (width * depth + 31) / 32 * 4;
  require<ImageError>(pixels_at + height * row_bytes <= std::ssize(file), damaged);

  cv::Mat4b rgba(static_cast<int>(height), static_cast<int>(width));
  for (int y = 0; y < rgba.rows; ++y) {
    const Index row_at = pixels_at + (signed_height < 0 ? y : height - 1 - y) * row_bytes;
    for (int x = 0; x < rgba.cols; ++x) {
      const Index bit = Index{x} * depth;
      std::uint32_t pixel = number(file, row_at + bit / 8, (depth + 7) / 8);
      if (depth <= 8) {
        const Index entry = pixel >> (8 - depth - bit % 8) & ((1U << depth) - 1);
        pixel = number(file, palette_at + 4 * entry, 3);
      }
      for (int c = 0; c < 4; ++c) rgba(y, x)[c] = sample(pixel, masks[c]);
    }
  }
  return rgba;
}

}  // namespace relspace
