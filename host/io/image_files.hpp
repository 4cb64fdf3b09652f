// Telling images from other files, without decoding them.
#pragma once

#include <filesystem>
#include <string>

namespace relspace {

inline constexpr int signature_bytes = 132;  // DICOM has its signature at the end of these.

// Whether a file that starts with these signature_bytes is an image, whatever its name.
bool has_image_signature(std::string_view start);

// Whether the name promises an image, so that a file that is none deserves a message.
bool has_image_extension(const std::filesystem::path& path);

// The same two for the formats that are not read, such as DICOM or a camera's raw file.
bool has_unread_signature(std::string_view start);
bool has_unread_extension(const std::filesystem::path& path);

// An extension of two parts, as in "scan.nii.gz", goes as a whole.
std::filesystem::path without_extension(std::filesystem::path path);

}  // namespace relspace
