#include "host/io/feature_file.hpp"

#include "base/finite.hpp"
#include "base/half.hpp"
#include "host/io/manifest.hpp"
#include "host/io/text_arrays.hpp"
#include "host/io/zip.hpp"
#include "host/runtime/free_memory.hpp"
#include "host/runtime/sets_builder.hpp"

namespace relspace {
namespace {

constexpr const char* format = "relspace features";
constexpr Index format_version = 2;

// The kinds of values that an array may have.
struct Kinds {
  std::string_view letters;
  const char* words;
};
constexpr Kinds integers{"iu", "integers"};
constexpr Kinds numbers{"iuf", "numbers"};
constexpr Kinds words{"SUiub", "text or integers"};

// Exact for every type that is read.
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

class Reader {
 public:
  Reader(const std::filesystem::path& path, MemoryBudget budget)
      : zip_(path), budget_(std::move(budget)) {}

  Dataset read() const {
    require_arrays();
    const std::optional<Manifest> manifest = own_manifest();
    const Index sets = set_count();
    const NpyHeader rows = zip_.header("descriptors");
    require(rows.shape.size() == 2, what("descriptors"), " has the shape ", shape_text(rows.shape),
            ", not (rows, dimension)");
    const Index row_count = rows.shape[0];

    Dataset data{.source = zip_.name()};
    FeatureSets& features = data.features;
    features.element = element_of_header(rows);
    features.dimension = rows.shape[1];
    require(features.dimension <= max_dimension, what("descriptors"), " have dimension ",
            features.dimension, ", but the limit is ", max_dimension);
    features.offsets = values<Index>("offsets", integers, {sets + 1});
    features.descriptors = zip_.array("descriptors", budget_).bytes;
    features.check_shapes(data.source);
    features.positions = values<float>("positions", numbers, {row_count, 2});
    features.sizes = values<float>("sizes", numbers, {sets, 2});
    features.channels = values<std::int32_t>("channels", integers, {row_count});
    if (manifest) {
      features.levels = values<float>("levels", numbers, {sets, 3}).as<ImageLevels>();
      features.swatches =
          values<std::uint8_t>("swatches", integers, {sets, Swatch::side, Swatch::side, 4})
              .as<Swatch>();
    }
    check_finite(features, data.source, hand_back);

    data.labels = strings("labels", sets);
    data.integer_labels =
        !data.labels.empty() &&
        (std::string_view("iub").find(zip_.header("labels").kind) != std::string_view::npos ||
         (manifest && manifest->settings.contains("labels")));
    data.groups = strings("groups", sets);
    data.names = strings("names", sets);
    for (Index set = data.size(); set < sets; ++set) data.names.push_back(std::to_string(set));
    if (manifest) {
      require(manifest->settings.contains("extraction"), what("settings"), " is damaged");
      data.extraction = manifest->settings.at("extraction");
      features.colours =
          values<std::uint8_t>("colours", integers, {row_count, FeatureSets::colour_dimension});
      const Array<std::uint8_t> copies = values<std::uint8_t>("copies", integers, {sets});
      data.copies.assign(copies.begin(), copies.end());
    }
    return data;
  }

 private:
  std::string what(const std::string& array) const { return zip_.name() + ": " + array; }

  void require_arrays() const {
    require(zip_.has_array("descriptors") || !zip_.has("manifest.json"), zip_.name(),
            ": is a model, not a feature file");
    require(!zip_.has("xl/workbook.xml"), zip_.name(), ": is a workbook; save it as CSV");
    for (const char* array : {"descriptors", "offsets"}) {
      require(zip_.has_array(array), zip_.name(), ": has no ", array,
              " array; a feature file needs descriptors (N, D) and offsets (S + 1,)");
    }
  }

  // An array called "settings" may be someone else's; then so are the others that extract adds.
  std::optional<Manifest> own_manifest() const {
    if (!zip_.has_array("settings") || zip_.size("settings.npy") > 1 << 20) return std::nullopt;
    zip_.read("settings.npy");  // Damage must not pass for a foreign array.
    std::string json;
    try {
      const StoredArray array = zip_.array("settings");
      if (array.kind == 'U' && array.shape.empty()) json = strings_of(array, "")[0];
    } catch (const Error&) {
      return std::nullopt;
    }
    return Manifest::parse(json, format, format_version, zip_.name());
  }

  Index set_count() const {
    const std::vector<Index> shape = zip_.header("offsets").shape;
    require(shape.size() == 1 && shape[0] > 0, what("offsets"), " has the shape ",
            shape_text(shape), ", not (sets + 1,)");
    const Index sets = shape[0] - 1;
    require(sets <= max_sets, zip_.name(), ": has ", sets, " sets, but the limit is ", max_sets);
    constexpr Index bytes_a_set = 128;  // Its offset, name, label and group.
    require(sets < 100'000 || sets * bytes_a_set <= free_memory(), zip_.name(),
            ": the names of its ", sets, " sets alone need more memory than is free");
    return sets;
  }

  Element element_of_header(const NpyHeader& header) const {
    const Index size = header.item_size;
    require(header.kind == 'f' || (header.kind == 'u' && size == 1), what("descriptors"),
            " must be uint8, float16, float32 or float64, but has NumPy's type ", header.kind,
            size);
    return size == 1   ? Element::uint8
           : size == 2 ? Element::float16
           : size == 4 ? Element::float32
                       : Element::float64;
  }

  StoredArray checked(const std::string& name, Kinds kinds, const std::vector<Index>& shape) const {
    const NpyHeader header = zip_.header(name);
    require(kinds.letters.find(header.kind) != std::string_view::npos, what(name), " must hold ",
            kinds.words);
    require(header.shape == shape, what(name), " has the shape ", shape_text(header.shape),
            ", not ", shape_text(shape));
    return zip_.array(name, budget_);
  }

  // Empty if the array is absent.
  template <class T>
  Array<T> values(const std::string& name, Kinds kinds, const std::vector<Index>& shape) const {
    if (!zip_.has_array(name)) return {};
    const StoredArray array = checked(name, kinds, shape);
    if (array.kind == StoredArray::kind_of<T> && array.item_size == sizeof(T)) {
      return array.bytes.as<T>();
    }
    const Index count = array.bytes.size() / array.item_size;
    SpillBuffer converted(budget_, count * sizeof(T));
    std::vector<T> block;
    for (Index i = 0; i < count; ++i) {
      const long double value = number_at(array, i);
      if (value < std::numeric_limits<T>::lowest() || value > std::numeric_limits<T>::max()) {
        throw Error(text(what(name), " holds ", value, ", which is out of range"));
      }
      block.push_back(static_cast<T>(value));
      if (block.size() == 1 << 16 || i == count - 1) {
        converted.append(std::as_bytes(std::span(block)));
        block.clear();
      }
    }
    return std::move(converted).finish().as<T>();
  }

  std::vector<std::string> strings(const std::string& name, Index sets) const {
    if (!zip_.has_array(name)) return {};
    const StoredArray array = checked(name, words, {sets});
    if (array.kind == 'S' || array.kind == 'U') return strings_of(array, what(name));
    std::vector<std::string> strings(sets);
    for (Index set = 0; set < sets; ++set) {
      const long double value = number_at(array, set);
      strings[set] = value < 0 ? std::to_string(static_cast<std::int64_t>(value))
                               : std::to_string(static_cast<std::uint64_t>(value));
    }
    return strings;
  }

  ZipReader zip_;
  MemoryBudget budget_;
};

StoredArray label_array(const Dataset& data) {
  std::vector<Index> values;
  for (const std::string& label : data.labels) {
    values.push_back(std::strtoll(label.c_str(), nullptr, 10));
    if (!data.integer_labels || std::to_string(values.back()) != label)
      return text_array(data.labels);
  }
  return StoredArray::of<Index>(values, {std::ssize(values)});
}

}  // namespace

Dataset read_feature_file(const std::filesystem::path& path, const MemoryBudget& budget) {
  return Reader(path, budget).read();
}

void write_feature_file(const Dataset& data, const std::filesystem::path& path,
                        const std::string& comment) {
  const MemoryBudget budget = MemoryBudget::inherited(data.features);
  // NumPy has no bfloat16.
  const FeatureSets sets = data.features.element == Element::bfloat16
                               ? converted(data.features, Element::float32, budget)
                               : data.features;
  const Index rows = sets.row_count();
  std::vector<ZipEntry> entries{
      ZipEntry::of("descriptors", {sets.element == Element::uint8 ? 'u' : 'f',
                                   size_of(sets.element),
                                   {rows, sets.dimension},
                                   sets.descriptors})};
  const auto add = [&](const char* name, const StoredArray& array) {
    if (!array.bytes.empty()) entries.push_back(ZipEntry::of(name, array));
  };
  add("offsets", StoredArray::of(sets.offsets, {sets.size() + 1}));
  add("positions", StoredArray::of(sets.positions, {rows, 2}));
  add("sizes", StoredArray::of(sets.sizes, {sets.size(), 2}));
  add("channels", StoredArray::of(sets.channels, {rows}));
  add("colours", StoredArray::of(sets.colours, {rows, FeatureSets::colour_dimension}));
  add("levels", StoredArray::of(sets.levels.as<float>(), {sets.size(), 3}));
  add("swatches", StoredArray::of(sets.swatches.as<std::uint8_t>(),
                                  {sets.size(), Swatch::side, Swatch::side, 4}));
  const StoredArray labels = label_array(data);
  add("labels", labels);
  add("groups", text_array(data.groups));
  add("names", text_array(data.names));
  add("copies", StoredArray::of<std::uint8_t>(data.copies, {sets.size()}));
  Manifest manifest{format, format_version, {{"extraction", data.extraction}}};
  // Such as True and 1.0, which keep their text.
  if (data.integer_labels && labels.kind != 'i') manifest.settings["labels"] = {{"type", "whole"}};
  StoredArray settings = text_array({manifest.json()});
  settings.shape.clear();
  add("settings", settings);
  write_zip(entries, path, comment);
}

}  // namespace relspace
