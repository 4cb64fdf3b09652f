#pragma once

#include <relspace/arrays.hpp>

#include <filesystem>

namespace relspace {

// Bytes that this process can still use: the least that the machine and its cgroups have free.
// `root` holds the folders proc and sys.
Index free_memory(const std::filesystem::path& root = "/");

}  // namespace relspace
