#include "host/features/module/formats.hpp"

namespace relspace {
namespace {

using namespace std::string_view_literals;
using Choices = std::initializer_list<std::string_view>;

constexpr const char* formats_read = "JPEG, PNG, TIFF, WebP, GIF, BMP, PNM, HEIF";

bool has_at(std::string_view start, size_t offset, Choices choices) {
  return offset <= start.size() && std::ranges::any_of(choices, [&](std::string_view choice) {
           return start.substr(offset).starts_with(choice);
         });
}

bool is_among(std::string_view extension, std::string_view list) {
  return !extension.empty() && text(list, " ").find(text(extension, " ")) != std::string::npos;
}

// Most are TIFF files in which a preview comes first. read_tiff() knows others by their tags.
bool is_raw(std::string_view start, std::string_view extension) {
  return has_at(start, 0,
                {"IIRO", "IIRS", "MMOR", "IIU\0"sv, "FUJIFILMCCD-RAW", "FOVb", "\0MRM"sv}) ||
         has_at(start, 4, {"ftypcrx "}) || has_at(start, 6, {"HEAPCCDR"}) ||
         (has_at(start, 0, {"II*\0"sv, "MM\0*"sv}) &&
          (has_at(start, 8, {"CR\2"}) ||
           is_among(extension,
                    ".3fr .arw .dcr .erf .iiq .kdc .mos .nef .nrw .pef .sr2 .srf .srw")));
}

struct UnreadFormat {
  std::string_view name;
  std::string_view extensions;
  std::string_view signature;
  size_t offset = 0;
};

constexpr UnreadFormat unread_formats[] = {{"JPEG 2000", ".jp2", "\0\0\0\fjP  "sv},
                                           {"JPEG 2000", ".j2k", "\xFF\x4F\xFF\x51"},
                                           {"JPEG XL", ".jxl", "\0\0\0\fJXL "sv},
                                           {"JPEG XL", "", "\xFF\x0A"},
                                           {"JPEG XR", ".jxr .wdp", "II\xBC"},
                                           {"DICOM", ".dcm .dicom .ima", "DICM", 128},
                                           {"FITS", ".fits", "SIMPLE  ="},
                                           {"NIfTI", ".nii", "n+1\0"sv, 344},
                                           {"NRRD", ".nrrd", "NRRD0"},
                                           {"MRC", ".mrc", "MAP ", 208},
                                           {"MetaImage", ".mha"},
                                           {"Zeiss CZI", ".czi", "ZISRAWFILE"},
                                           {"Nikon ND2", ".nd2", "\xDA\xCE\xBE\x0A"},
                                           {"Leica LIF", ".lif"},
                                           {"Olympus OIB", ".oib"},
                                           {"DigitalMicrograph", ".dm3 .dm4"},
                                           {"OpenEXR", ".exr", "\x76\x2F\x31\x01"},
                                           {"Radiance HDR", "", "#?RADIANCE"},
                                           {"Radiance HDR", "", "#?RGBE"},
                                           {"Photoshop", ".psd .psb", "8BPS"},
                                           {"GIMP XCF", ".xcf", "gimp xcf"},
                                           {"PAM", ".pam", "P7\n"},
                                           {"QOI", ".qoi", "qoif"},
                                           {"DDS", ".dds", "DDS "},
                                           {"SGI", ".sgi", "\x01\xDA"},
                                           {"Sun raster", ".ras", "\x59\xA6\x6A\x95"},
                                           {"XPM", ".xpm", "/* XPM */"},
                                           {"TGA", ".tga"},
                                           {"PCX", ".pcx"},
                                           {"Icon", ".ico .cur .icns"},
                                           {"Raw", ".raw"},
                                           {"PDF", ".pdf", "%PDF"},
                                           {"PostScript", ".eps", "%!PS"},
                                           {"SVG", ".svg"},
                                           {"Windows metafile", ".emf .wmf"}};

[[noreturn]] void refuse(std::string_view start, std::string_view extension) {
  const auto* format = std::ranges::find_if(unread_formats, [&](const UnreadFormat& one) {
    return !one.signature.empty() && has_at(start, one.offset, {one.signature});
  });
  if (format == std::end(unread_formats)) {
    format = std::ranges::find_if(unread_formats, [&](const UnreadFormat& one) {
      return is_among(extension, one.extensions);
    });
  }
  require<ImageError>(format != std::end(unread_formats), "not an image in a known format (",
                      formats_read, ")");
  throw ImageError(text(format->name, " files are not read; convert this one to PNG or TIFF"));
}

}  // namespace

StoredImage read_image(Decoding& decoding) {
  constexpr Index signature_bytes = 512;
  const std::string start = decoding.file.bytes(0, signature_bytes);
  const std::string extension = decoding.file.extension();
  const auto at = [&](size_t offset, Choices choices) { return has_at(start, offset, choices); };
  if (at(0, {"\xFF\xD8"})) return read_jpeg(decoding);
  if (at(0, {"\x89PNG"})) return read_png(decoding);
  require<ImageError>(!is_raw(start, extension), raw_camera_file);
  if (at(0, {"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv})) return read_tiff(decoding);
  if (at(0, {"RIFF"}) && at(8, {"WEBP"})) return read_webp(decoding);
  if (at(0, {"GIF8"})) return read_gif(decoding);
  if (at(0, {"BM"}) && at(15, {"\0\0\0"sv})) return read_bmp(decoding);
  if (at(0, {"P1", "P2", "P3", "P4", "P5", "P6", "Pf", "PF"}) &&
      at(2, {"\n", "\r", " ", "\t", "#"})) {
    return read_pnm(decoding);
  }
  if (at(4, {"ftyp"}) && at(8, {"hei", "hev", "mif1", "msf1", "avi"})) return read_heif(decoding);
  refuse(start, extension);
}

}  // namespace relspace
