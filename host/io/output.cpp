#include <relspace/output.hpp>

#include <fstream>

#include "base/printable.hpp"
#include "host/io/image_files.hpp"
#include "host/runtime/output_file.hpp"

namespace relspace {

void check_writable(const std::filesystem::path& path) { const OutputFile never_committed(path); }

bool is_image_file(const std::filesystem::path& path) {
  std::error_code absent;
  if (!std::filesystem::is_regular_file(path, absent)) return false;
  std::string start(signature_bytes, '\0');
  start.resize(std::ifstream(path, std::ios::binary).read(start.data(), signature_bytes).gcount());
  return has_image_signature(start) || (has_image_extension(path) && !start.empty());
}

void write_text(const std::filesystem::path& path, std::string_view content) {
  OutputFile file(path);
  file.write(file.is_terminal() ? printable_lines(content) : content);
  file.commit();
}

}  // namespace relspace
