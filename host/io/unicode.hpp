// Names that look the same to a person but differ in bytes. macOS stores "é" as a letter and an
// accent, and most other systems as one character. Text that is not UTF-8 stays as it is.
#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

namespace relspace {

// In the normal form NFC.
std::string composed(const std::string& words);

// The same for two texts that differ only in Unicode form or letter case.
std::string case_folded(const std::string& words);

// Without spaces at either end, also of the kinds that pasted text and fixed-width exports bring.
std::string trimmed(std::string_view words);

// How a class is stored: trimmed, composed, and with plain spaces for those that do not break.
std::string class_name(const std::string& words);

// The same for two labels that are likely meant as one: they differ only in letter case, the width
// of letters, what parts their words, or a final full stop.
std::string likeness(const std::string& label);

// Each label as `classes` has it, if one of those has the same class_name. Models and feature files
// may hold names in any form.
std::vector<std::string> spelled_as_in(const std::set<std::string>& classes,
                                       std::vector<std::string> labels);

// `path` with each part in the Unicode form that it has on disk. As it is, if it does not exist.
std::filesystem::path spelled_as_on_disk(const std::filesystem::path& path);

}  // namespace relspace
