#include "host/features/colours.hpp"

#include "kernels/operations/colours.hpp"

namespace relspace {
namespace {

constexpr int curve_steps = SumLabAcross::curve_steps;

struct Tables {
  std::vector<float> linear = std::vector<float>(256);
  std::vector<float> curve = std::vector<float>(curve_steps);

  // By the definitions of sRGB and CIELAB.
  Tables() {
    for (int i = 0; i < 256; ++i) {
      const double v = i / 255.0;
      linear[i] = curve_steps * (v <= 0.04045 ? v / 12.92 : std::pow((v + 0.055) / 1.055, 2.4));
    }
    for (int i = 0; i < curve_steps; ++i) {
      const double t = static_cast<double>(i) / curve_steps;
      curve[i] = t > 0.008856 ? std::cbrt(t) : 7.787 * t + 16.0 / 116;
    }
  }
};

}  // namespace

Colours::Colours(const Backend& backend) {
  static const Tables tables;
  linear_ = upload(backend, tables.linear);
  curve_ = upload(backend, tables.curve);
}

void Colours::around(const Canvases& images, std::span<const Index> offsets, const float* positions,
                     const std::int32_t* radii, std::uint8_t* colours) const {
  const Backend& backend = *linear_.backend;
  const DeviceMatrix<std::uint32_t> memory(backend, 3, images.size);
  const LabPlanes sums{memory.data, images.size};
  backend.run(SumLabAcross{images.table, linear_.data, curve_.data, sums});
  backend.run(SumLabDown{images.table, sums});
  Index most_points = 0;
  for (size_t i = 1; i < offsets.size(); ++i) {
    most_points = std::max(most_points, offsets[i] - offsets[i - 1]);
  }
  const auto starts = upload(backend, offsets);
  backend.run(
      QuarterMeans{images.table, sums, starts.data, most_points, positions, radii, colours});
}

}  // namespace relspace
