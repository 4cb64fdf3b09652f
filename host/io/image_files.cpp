#include "host/io/image_files.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace relspace {

using namespace std::string_view_literals;

bool has_image_signature(std::string_view start) {
  const auto at = [&](size_t offset, std::initializer_list<std::string_view> choices) {
    return offset <= start.size() && std::ranges::any_of(choices, [&](std::string_view choice) {
             return start.substr(offset).starts_with(choice);
           });
  };
  const bool plain = at(0, {"\xFF\xD8\xFF", "\x89PNG\r\n", "GIF87a", "GIF89a",  //
                            "II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv,         // TIFF, BigTIFF
                            "\0\0\0\fjP  "sv, "\xFF\x4F\xFF\x51",               // JPEG 2000
                            "\0\0\0\fJXL "sv, "\xFF\x0A"});                     // JPEG XL
  const bool webp = at(0, {"RIFF"}) && at(8, {"WEBP"});
  const bool heif = at(4, {"ftyp"}) && at(8, {"heic", "heix", "heim", "heis", "mif1", "avif"});
  const bool bmp = at(0, {"BM"}) && at(15, {"\0\0\0"sv});
  const bool netpbm = at(0, {"P1", "P2", "P3", "P4", "P5", "P6", "Pf", "PF"}) &&
                      at(2, {"\n", "\r", " "}) &&
                      start.find_first_of("#123456789", 2) == start.find_first_not_of("\n\r ", 2);
  return plain || webp || heif || bmp || netpbm || has_unread_signature(start);
}

bool has_unread_signature(std::string_view start) {
  return start.size() >= signature_bytes && start.substr(128).starts_with("DICM");
}

bool has_image_extension(const std::filesystem::path& path) {
  constexpr std::string_view extensions[] = {
      ".avif", ".bmp", ".gif", ".heic", ".heif", ".jfif", ".jp2", ".jpe", ".jpeg", ".jpg",
      ".jxl",  ".pbm", ".pfm", ".pgm",  ".png",  ".pnm",  ".ppm", ".tif", ".tiff", ".webp"};
  return std::ranges::count(extensions, lower_case(path.extension())) > 0 ||
         has_unread_extension(path);
}

bool has_unread_extension(const std::filesystem::path& path) {
  constexpr std::string_view extensions[] = {
      // Cameras' raw files
      ".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dcr", ".dng", ".erf", ".iiq", ".kdc", ".mrw",
      ".nef", ".nrw", ".orf", ".pef", ".raf", ".raw", ".rw2", ".rwl", ".sr2", ".srw", ".x3f",
      // Medicine and science
      ".czi", ".dcm", ".dicom", ".dm3", ".dm4", ".fits", ".ima", ".lif", ".mha", ".mrc", ".nd2",
      ".nii", ".nrrd", ".oib",
      // Graphics
      ".dds", ".emf", ".eps", ".exr", ".hdr", ".j2k", ".jxr", ".pcx", ".psb", ".psd", ".qoi",
      ".ras", ".sgi", ".svg", ".tga", ".wdp", ".wmf", ".xcf", ".xpm"};
  const std::filesystem::path name = lower_case(path.filename());
  return std::ranges::count(extensions, name.extension().native()) > 0 ||
         name.native().ends_with(".nii.gz");
}

std::filesystem::path without_extension(std::filesystem::path path) {
  if (lower_case(path.extension()) == ".gz") path.replace_extension();
  return path.replace_extension();
}

}  // namespace relspace
