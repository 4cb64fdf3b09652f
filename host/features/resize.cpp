#include "host/features/resize.hpp"

#include "kernels/for_each_batch.hpp"
#include "kernels/operations/pixels.hpp"

namespace relspace {
namespace {

// One side of one image: `from` pixels become `to`.
struct Side {
  int from = 0;
  int to = 0;
  bool enlarges = false;

  int taps() const {
    return enlarges ? 2 : std::min(from % to == 0 ? from / to : from / to + 2, from);
  }
  Index floats() const { return Index{to} * (1 + taps()); }
  double ratio() const { return 1 / (static_cast<double>(to) / from); }
};

// Each source pixel counts by how much of it lies under the new one.
void write_area_taps(const Side& side, int place, float* taps) {
  constexpr double sliver = 1e-3;  // Less of a pixel than this does not count.
  const double start = place * side.ratio();
  const double end = start + side.ratio();
  const double width = std::min(side.ratio(), side.from - start);
  const int first = std::min(static_cast<int>(start), side.from - side.taps());
  taps[0] = static_cast<float>(first);
  for (int k = 0; k < side.taps(); ++k) {
    const double covered = std::min(end, first + k + 1.0) - std::max<double>(start, first + k);
    taps[1 + k] = covered > sliver ? static_cast<float>(covered / width) : 0;
  }
}

// A place beyond the outer columns takes them as they are. ResizeDown deals with the outer rows.
void write_linear_taps(const Side& side, bool across, int place, float* taps) {
  constexpr float unit = 2048;
  auto centre = static_cast<float>((place + 0.5) * side.ratio() - 0.5);
  if (across) centre = std::clamp(centre, 0.0F, static_cast<float>(side.from - 1));
  taps[0] = std::floor(centre);
  if (across) taps[0] = std::min(taps[0], static_cast<float>(side.from - 2));
  taps[1] = std::rint((1 - (centre - taps[0])) * unit);
  taps[2] = std::rint((centre - taps[0]) * unit);
}

void write_taps(const Side& side, bool across, float* taps) {
  for (int place = 0; place < side.to; ++place, taps += 1 + side.taps()) {
    side.enlarges ? write_linear_taps(side, across, place, taps)
                  : write_area_taps(side, place, taps);
  }
}

Raster raster_of(const PixelArray& pixels) {
  return {static_cast<const std::uint8_t*>(pixels.data),
          static_cast<int>(pixels.width),
          static_cast<int>(pixels.height),
          pixels.row_stride,
          pixels.column_stride,
          channels_of(pixels) == 1 ? 0 : pixels.channel_stride};
}

// A layout without gaps whose rows can be copied whole, if any can.
template <class Byte>
RasterOf<Byte> packed_like(const Raster& from, Byte* data) {
  if (from.channel_stride != 1) {
    return RasterOf<Byte>::planar(data, from.width, from.height, from.channels());
  }
  return {data, from.width, from.height, Index{3} * from.width, 3, 1};
}

void pack(const Raster& from, std::uint8_t* data) {
  const WritableRaster to = packed_like(from, data);
  const int planes = to.column_stride == 1 ? to.channels() : 1;
  for (int y = 0; y < to.height; ++y) {
    if (from.column_stride == to.column_stride) {
      for (int c = 0; c < planes; ++c) std::copy_n(&from(0, y, c), to.row_stride, &to(0, y, c));
      continue;
    }
    for (int c = 0; c < to.channels(); ++c) {
      for (int x = 0; x < to.width; ++x) to(x, y, c) = from(x, y, c);
    }
  }
}

// An image's share of the upload: its taps across, its taps down, and perhaps its pixels.
struct Parcel {
  Raster pixels;
  bool travels = false;
  Side across;
  Side down;
  Index start = 0;  // In floats.

  Parcel(const Resizing& image, const Backend& backend)
      : pixels(raster_of(image.from->pixels)),
        travels(!backend.memory->is_host() && !image.from->pixels.gpu),
        across{shrunk_side(pixels.width, image.from->block), image.to.width},
        down{shrunk_side(pixels.height, image.from->block), image.to.height} {
    across.enlarges = (across.to > across.from || down.to > down.from) && across.from > 1;
    down.enlarges = across.enlarges;
  }

  Index half_done_floats() const { return Index{pixels.channels()} * down.from * across.to; }
  Index down_start() const { return start + across.floats(); }
  Index pixels_start() const { return down_start() + down.floats(); }
  Index end() const {
    return pixels_start() + (travels ? pixels.size() / Index{sizeof(float)} + 1 : 0);
  }

  ResizeDown::Rounding rounding() const {
    if (across.enlarges) return ResizeDown::Rounding::fixed_point;
    const bool halves = across.from == 2 * across.to && down.from == 2 * down.to;
    return halves ? ResizeDown::Rounding::half_up : ResizeDown::Rounding::to_even;
  }
};

// Afterwards the parcels' pixels lie in the back end's memory.
DeviceMatrix<float> send(const Backend& backend, std::vector<Parcel>& parcels) {
  for (size_t i = 1; i < parcels.size(); ++i) parcels[i].start = parcels[i - 1].end();
  const DeviceMatrix<float> sent(backend, 1, parcels.back().end());
  const auto bytes_at = [](float* floats) { return reinterpret_cast<std::uint8_t*>(floats); };
  upload_with(backend, sent.data, sent.size() * Index{sizeof(float)}, [&](std::byte* bytes) {
    auto* floats = reinterpret_cast<float*>(bytes);
    parallel_for(std::ssize(parcels), [&](Index i) {
      const Parcel& parcel = parcels[i];
      write_taps(parcel.across, true, floats + parcel.start);
      write_taps(parcel.down, false, floats + parcel.down_start());
      if (parcel.travels) pack(parcel.pixels, bytes_at(floats + parcel.pixels_start()));
    });
  });
  for (Parcel& parcel : parcels) {
    if (!parcel.travels) continue;
    parcel.pixels =
        readable(packed_like(parcel.pixels, bytes_at(sent.data + parcel.pixels_start())));
  }
  return sent;
}

// Afterwards the parcels' pixels are the means of their blocks, which lie in the result.
Rasters shrink(const Backend& backend, std::span<const Resizing> images,
               std::vector<Parcel>& parcels) {
  std::vector<Rasters::Shape> shapes;
  for (size_t i = 0; i < images.size(); ++i) {
    if (images[i].from->block == 1) continue;
    shapes.push_back({parcels[i].across.from, parcels[i].down.from, parcels[i].pixels.channels()});
  }
  if (shapes.empty()) return {};
  Rasters shrunk(backend, shapes);
  std::vector<ShrinkBlocks::Entry> entries;
  for (size_t i = 0; i < images.size(); ++i) {
    if (images[i].from->block == 1) continue;
    entries.push_back({parcels[i].pixels, shrunk[std::ssize(entries)], images[i].from->block});
    parcels[i].pixels = readable(entries.back().to);
  }
  backend.run(ShrinkBlocks{DeviceTable(backend, std::move(entries), &ShrinkBlocks::Entry::to)});
  return shrunk;
}

void find_blank(const Backend& backend, std::vector<FindBlank::Entry> entries) {
  constexpr double blur = 1.5;  // In pixels.
  static_assert(FindBlank::reach - 1 < 3 * blur && 3 * blur <= FindBlank::reach);
  const DeviceTable table(backend, std::move(entries), &FindBlank::Entry::pixels);
  const auto weights = upload(backend, gaussian_weights(blur));
  const DeviceMatrix<float> scratch(backend, table.count, table.columns + 2 * FindBlank::reach);
  backend.run(FindBlank{table, weights.data, scratch.data});
}

void resize_parcels(const Backend& backend, std::span<const Resizing> images,
                    std::span<const Parcel> parcels, const float* sent) {
  Index floats = 0;
  for (const Parcel& parcel : parcels) floats += parcel.half_done_floats();
  const DeviceMatrix<float> half_done(backend, 1, floats);
  std::vector<ResizeAcross::Entry> across;
  std::vector<ResizeDown::Entry> down;
  std::vector<FindBlank::Entry> tested;
  float* rows = half_done.data;
  for (size_t i = 0; i < images.size(); ++i) {
    const Parcel& parcel = parcels[i];
    const WritableRaster& to = images[i].to;
    across.push_back({parcel.pixels, rows, to.width, {sent + parcel.start, parcel.across.taps()}});
    down.push_back({rows,
                    parcel.down.from,
                    to,
                    {sent + parcel.down_start(), parcel.down.taps()},
                    parcel.rounding()});
    rows += parcel.half_done_floats();
    if (images[i].blank == nullptr) continue;
    // Enlarging smears noise into what looks like texture.
    tested.push_back({parcel.across.enlarges ? parcel.pixels : readable(to), images[i].blank});
  }
  backend.run(ResizeAcross{DeviceTable(backend, std::move(across), &ResizeAcross::Entry::from)});
  backend.run(ResizeDown{DeviceTable(backend, std::move(down), &ResizeDown::Entry::to)});
  if (!tested.empty()) find_blank(backend, std::move(tested));
}

}  // namespace

void resize(const Backend& backend, std::span<const Resizing> images) {
  if (images.empty()) return;
  std::vector<Parcel> parcels;
  for (const Resizing& image : images) parcels.emplace_back(image, backend);
  const DeviceMatrix<float> sent = send(backend, parcels);
  const Rasters shrunk = shrink(backend, images, parcels);
  for_each_batch(
      backend, std::ssize(images),
      [&](Index i) { return parcels[i].half_done_floats() * Index{sizeof(float)}; },
      [&](Index first, Index count) {
        resize_parcels(backend, images.subspan(first, count),
                       std::span(parcels).subspan(first, count), sent.data);
      });
}

}  // namespace relspace
