// Telling images from other files, without decoding them.
#pragma once

#include <filesystem>
#include <string>

namespace relspace {

inline constexpr int signature_bytes = 32;

// Whether a file that starts with these signature_bytes is an image, whatever its name.
bool has_image_signature(std::string_view start);

// Whether the name promises an image, so that a file that is none deserves a message.
bool has_image_extension(const std::filesystem::path& path);

}  // namespace relspace
