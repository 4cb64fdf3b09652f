#include "host/io/selection.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <clocale>

#include "host/io/unicode.hpp"

namespace relspace {
namespace {

// ? and [...] stand for a character and not a byte, whatever the program's locale.
bool glob_matches(const std::string& pattern, const std::string& name) {
  static auto* const utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  auto* const before = uselocale(utf8);
  const bool matches = fnmatch(pattern.c_str(), name.c_str(), FNM_LEADING_DIR) == 0;
  uselocale(before);
  return matches;
}

bool matches(std::string pattern, const std::string& name) {
  if (pattern.ends_with('/')) pattern.pop_back();
  const bool at_any_depth = pattern.starts_with("**/") || pattern.find('/') == std::string::npos;
  if (pattern.starts_with("**/")) pattern.erase(0, 3);
  if (pattern.starts_with("./")) pattern.erase(0, 2);
  if (glob_matches(pattern, name) || (at_any_depth && glob_matches("*/" + pattern, name))) {
    return true;
  }
  // In "a/**/b", the stars may also stand for no folder at all.
  const size_t stars = pattern.find("/**/");
  return stars != std::string::npos && matches("./" + pattern.erase(stars, 3), name);
}

}  // namespace

bool matches_any(std::span<const std::string> patterns, const std::string& name) {
  return std::ranges::any_of(patterns, [&](const std::string& pattern) {
    return matches(composed(pattern), composed(name.starts_with("./") ? name.substr(2) : name));
  });
}

}  // namespace relspace
