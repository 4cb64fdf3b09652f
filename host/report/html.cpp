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
.error { color: var(--red) }
.wide { overflow-x: auto }
.headline { display: flex; flex-wrap: wrap; gap: 8px 32px; margin-top: 16px }
.headline b { display: block; font-size: 28px; color: #1c2329 }
.warning { margin: 16px 0; padding: 8px 16px; border-left: 4px solid var(--red); background: #fdf3f0 }
.warning h2 { margin: 0 }
.figures th, .figures td { padding: 3px 12px; text-align: right; border-bottom: 1px solid var(--line) }
.views { display: flex; gap: 16px; align-items: start }
.view { flex: 0 1 max(200px, var(--tallest, 720px) * var(--aspect)); min-width: 0 }
.view > img, .map { width: min(100%, var(--tallest, 720px) * var(--aspect));
                    aspect-ratio: var(--aspect) }
.map { position: relative; background: #c4c4c4; border-radius: 4px }
.map img { position: absolute; inset: 0; width: 100%; height: 100% }
.map img:not(:last-child) { filter: grayscale(1) contrast(0.7) brightness(1.15) }
.scale { max-width: 420px; margin: 8px auto 0; padding: 0 16px; font-size: 12px; text-align: center }
.scale div { position: relative; height: 14px; margin-bottom: 22px }
.scale span { position: absolute; top: 100%; translate: -50%; padding-top: 4px; white-space: nowrap;
              background: linear-gradient(#1c2329 0 0) top/1px 4px no-repeat }
.charts { display: flex; flex-wrap: wrap; gap: 16px 32px; align-items: end }
.charts table { align-self: center }
.chart { max-width: 100%; font-size: 12px; fill: var(--soft) }
.chart rect { fill: #fafbfc; stroke: #b8c0c8 }
.chart path { stroke: var(--line) }
.chart polyline { fill: none; stroke-width: 2; stroke-linejoin: round;
                  vector-effect: non-scaling-stroke }
.chart circle, .chart .axis, .chart .mark { fill: #1c2329; font-size: 13px }
.chart .mark { stroke: #fafbfc; stroke-width: 3; paint-order: stroke }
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

std::string headline_figure(std::string_view value, std::string_view meaning) {
  return text("<div><b>", value, "</b>", meaning, "</div>");
}

std::string warnings(std::span<const std::string> messages) {
  if (messages.empty()) return "";
  std::string lines;
  for (const std::string& message : messages) lines += text("<p>", name(message), "</p>\n");
  return text("<div id=warnings class=warning><h2>Warnings</h2>\n", lines, "</div>\n");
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
