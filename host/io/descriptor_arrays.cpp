#include "host/io/descriptor_arrays.hpp"

#include "base/finite.hpp"
#include "base/half.hpp"
#include "host/io/feature_file.hpp"

namespace relspace {

long double number_at(const StoredArray& array, Index i) {
  const auto as = [&]<class T>(T) { return reinterpret_cast<const T*>(array.bytes.data())[i]; };
  const auto whole = [&]<class T>(T) -> long double {
    if (array.kind == 'i') return as(T{});
    return as(std::make_unsigned_t<T>{});
  };
  const bool is_float = array.kind == 'f';
  switch (array.item_size) {
    case 1:
      return whole(std::int8_t{});
    case 2:
      return is_float ? from_float16(as(std::uint16_t{})) : whole(std::int16_t{});
    case 4:
      return is_float ? as(float{}) : whole(std::int32_t{});
    default:
      return is_float ? as(double{}) : whole(std::int64_t{});
  }
}

void set_descriptors(FeatureSets& sets, const StoredArray& array, const std::string& what,
                     const MemoryBudget& budget) {
  require(array.kind != 'S' && array.kind != 'U', what, " must be numbers, but are text");
  const Index size = array.item_size;
  sets.descriptors = array.bytes;
  if (array.kind == 'f') {
    sets.element = size == 2 ? Element::float16 : size == 4 ? Element::float32 : Element::float64;
    return;
  }
  sets.element = array.kind == 'i' ? Element::int8 : Element::uint8;
  if (size == 1) return;

  long double low = 0;
  long double high = 0;
  for (Index i = 0; i < array.bytes.size() / size; ++i) {
    const long double value = number_at(array, i);
    low = std::min(low, value);
    high = std::max(high, value);
  }
  const auto convert = [&]<class T>(T) {
    sets.element = element_of<T>;
    sets.descriptors = numbers_as<T>(array, what, budget).template as<std::byte>();
  };
  if (low >= 0 && high <= 255) return convert(std::uint8_t{});
  if (low >= -128 && high <= 127) return convert(std::int8_t{});
  if (std::max(-low, high) <= 0x1p24) return convert(float{});
  convert(double{});  // It holds every integer up to the limit on values.
}

char kind_of(Element element) {
  return element == Element::uint8 ? 'u' : element == Element::int8 ? 'i' : 'f';
}

Dataset read_array_of_sets(const std::filesystem::path& path, const MemoryBudget& budget) {
  const StoredArray array = read_npy(path, budget);
  const std::vector<Index>& shape = array.shape;
  Dataset data{.source = path};
  require(shape.size() == 2 || shape.size() == 3, data.source, ": has the shape ",
          shape_text(shape), ", not (sets, rows, dimension) or (rows, dimension)");
  const Index sets = shape.size() == 3 ? shape[0] : 1;
  check_set_count(sets, data.source);
  std::vector<Index> offsets{0};
  for (Index set = 0; set < sets; ++set) {
    offsets.push_back(offsets.back() + shape[shape.size() - 2]);
    data.names.push_back(std::to_string(set));
  }
  data.features = {.dimension = shape.back(), .offsets = std::move(offsets)};
  set_descriptors(data.features, array, data.source + ": its values", budget);
  data.features.check_shapes(data.source);
  check_finite(data.features, data.source, hand_back);
  return data;
}

}  // namespace relspace
