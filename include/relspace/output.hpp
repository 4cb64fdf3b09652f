// For programs that write files of their own beside the library's.
#pragma once

#include <relspace/error.hpp>

#include <filesystem>
#include <string_view>

namespace relspace {

// Throws now the Error that writing to `path` would throw after the work. Changes nothing.
RELSPACE_API void check_writable(const std::filesystem::path& path);

// Whether an image is there, going by the file's first bytes or its extension.
RELSPACE_API bool is_image_file(const std::filesystem::path& path);

// The file appears whole or not at all.
RELSPACE_API void write_text(const std::filesystem::path& path, std::string_view content);

}  // namespace relspace
