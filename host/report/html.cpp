#include "host/report/html.hpp"

#include <bit>

#include "base/printable.hpp"
#include "host/io/text_arrays.hpp"

namespace relspace::html {
namespace {

constexpr std::string_view head = R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
:root { --soft: #5c6670; --line: #dfe3e8; --blue: #2166ac; --red: #c8401e }
* { box-sizing: border-box; print-color-adjust: exact }
body { max-width: 1320px; margin: 0 auto; padding: 24px; color: #1c2329; background: #fff;
       font: 15px/1.45 system-ui, sans-serif; font-variant-numeric: tabular-nums }
h1 { font-size: 26px; margin: 0 }
h2 { font-size: 19px; margin: 36px 0 0 }
p { margin: 4px 0 12px; max-width: 90ch }
bdi { white-space: pre-wrap; overflow-wrap: anywhere }
figure { margin: 0; break-inside: avoid }
figcaption { font-size: 12px; margin-top: 4px }
img { display: block; border-radius: 4px }
table { border-collapse: collapse }
details { margin-top: 36px }
details td { padding-right: 24px }
.soft { color: var(--soft) }
.cards { display: grid; gap: 16px; grid-template-columns: repeat(auto-fill, minmax(160px, 1fr)) }
.cards img { width: 100%; aspect-ratio: 4/3; object-fit: contain; background: #f1f3f5 }
)";

bool is_control(unsigned char byte) { return byte < ' ' || byte == 0x7F; }

}  // namespace

std::string escaped(std::string_view words) {
  std::string safe;
  while (!words.empty()) {
    const auto lead = static_cast<unsigned char>(words[0]);
    std::string_view character = words.substr(0, std::max(1, std::countl_one(lead)));
    if (is_control(lead) || !is_utf8(character)) {
      safe += text("\\x", std::hex, lead / 16, lead % 16);
      character = character.substr(0, 1);
    } else if (character.find_first_of("<>&\"'") == 0) {
      safe += text("&#", int{lead}, ";");
    } else {
      safe += character;
    }
    words.remove_prefix(character.size());
  }
  return printable(safe);
}

std::string name(std::string_view words) {
  std::string markup = "<bdi>";
  for (const char c : escaped(words)) markup += c == '/' ? "/<wbr>" : std::string(1, c);
  return markup + "</bdi>";
}

std::string percent(double share) { return fixed(100 * share, 1) + "%"; }

std::string data_url(std::string_view media_type, std::string_view content) {
  constexpr std::string_view digits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string url = text("data:", media_type, ";base64,");
  for (size_t first = 0; first < content.size(); first += 3) {
    const std::string_view bytes = content.substr(first, 3);
    std::uint32_t bits = 0;
    for (size_t i = 0; i < bytes.size(); ++i) bits |= (bytes[i] & 0xFF) << (16 - 8 * i);
    for (size_t i = 0; i < 4; ++i)
      url += i <= bytes.size() ? digits[bits >> (18 - 6 * i) & 63] : '=';
  }
  return url;
}

std::string picture(const Thumbnail& thumbnail, std::string_view description) {
  if (thumbnail.jpeg.empty()) return "";
  return text("<img alt='", escaped(description), "' src='", data_url("image/jpeg", thumbnail.jpeg),
              "'>");
}

std::string page(std::string_view title, std::string_view style, std::string_view body,
                 const Settings& settings) {
  std::string rows;
  for (const auto& [key, value] : settings) {
    rows += text("<tr><td>", name(key), "<td>", name(value), "\n");
  }
  return text(head, style, "</style>\n<title>", title, "</title>\n<h1>", title, "</h1>\n", body,
              "<details class=soft><summary>Settings</summary><table>\n", rows,
              "</table></details>\n</html>\n");
}

}  // namespace relspace::html
