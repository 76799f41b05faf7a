#include "base/text.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>
#include <random>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <fnmatch.h>

namespace lowtide {
namespace {

template <typename T, typename... Base>
std::optional<T> ParseWhole(std::string_view text, Base... base) {
  T value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base...);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

// The length of the printable UTF-8 character that starts `text`, or 0.
size_t PrintableLength(std::string_view text) {
  const auto byte = [&](size_t i) { return static_cast<unsigned char>(text[i]); };
  if (byte(0) < 0x80) return byte(0) >= 0x20 && byte(0) != 0x7f ? 1 : 0;
  if (byte(0) < 0xc2 || byte(0) > 0xf4) return 0;
  const size_t length = byte(0) < 0xe0 ? 2 : byte(0) < 0xf0 ? 3 : 4;
  if (text.size() < length) return 0;
  char32_t code = byte(0) & (0x7fU >> length);
  for (size_t i = 1; i < length; ++i) {
    if ((byte(i) & 0xc0) != 0x80) return 0;
    code = code << 6 | (byte(i) & 0x3f);
  }
  const bool reorders = (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  return code < 0xa0 || reorders ? 0 : length;
}

std::string Escape(std::string_view text, std::string_view also) {
  std::string out;
  while (!text.empty()) {
    const size_t length = also.contains(text.front()) ? 0 : PrintableLength(text);
    if (length == 0) out += fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
    out += text.substr(0, length);
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return out;
}

std::string ShiftCase(std::string_view text, char from, char to) {
  std::string out(text);
  for (char& c : out) {
    if (c >= from && c < from + 26) c = static_cast<char>(c - from + to);
  }
  return out;
}

}  // namespace

std::string_view Trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n\f\v";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

std::string Lower(std::string_view text) { return ShiftCase(text, 'A', 'a'); }

std::string Upper(std::string_view text) { return ShiftCase(text, 'a', 'A'); }

std::vector<std::string_view> Split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (size_t end = 0; end != std::string_view::npos; text.remove_prefix(end + 1)) {
    end = text.find(separator);
    pieces.push_back(text.substr(0, end));
  }
  return pieces;
}

std::vector<std::string> SplitList(std::string_view text) {
  std::vector<std::string> items;
  for (const std::string_view piece : Split(text, ',')) {
    if (!Trim(piece).empty()) items.emplace_back(Trim(piece));
  }
  return items;
}

std::vector<std::string> Distinct(std::vector<std::string> texts) {
  std::set<std::string> seen;
  std::vector<std::string> distinct;
  for (std::string& text : texts) {
    if (seen.insert(text).second) distinct.push_back(std::move(text));
  }
  return distinct;
}

std::optional<int64_t> ParseInteger(std::string_view text) { return ParseWhole<int64_t>(text); }

std::optional<double> ParseNumber(std::string_view text) {
  const std::optional<double> number = ParseWhole<double>(text);
  return number && std::isfinite(*number) ? number : std::nullopt;
}

std::string JoinPath(std::string_view folder, std::string_view name) {
  std::string path(folder);
  if (!path.empty() && !name.empty() && !path.ends_with('/')) path += '/';
  path += name;
  return path;
}

std::string_view ParentPath(std::string_view path) {
  const size_t name = path.size() - BaseName(path).size();
  return path.substr(0, name == 0 ? 0 : name - 1);
}

std::string_view BaseName(std::string_view path) {
  // It sees every key of a bucket, and rfind looks at one byte at a time.
  const void* slash = path.empty() ? nullptr : memrchr(path.data(), '/', path.size());
  return slash == nullptr ? path : path.substr(static_cast<const char*>(slash) - path.data() + 1);
}

bool MatchesGlob(std::string_view glob, std::string_view text) {
  return fnmatch(std::string(glob).c_str(), std::string(text).c_str(), 0) == 0;
}

std::string WithS3Scheme(std::string_view uri) {
  const bool hadoops = uri.starts_with("s3a://") || uri.starts_with("s3n://");
  return hadoops ? "s3" + std::string(uri.substr(3)) : std::string(uri);
}

std::string EscapeGlob(std::string_view text) {
  std::string glob;
  for (const char c : text) {
    if (std::string_view("*?[\\").contains(c)) glob += '\\';
    glob += c;
  }
  return glob;
}

bool IsWithin(std::string_view path, std::string_view folder) {
  return path.starts_with(folder) &&
         (path.size() == folder.size() || folder.ends_with('/') || path[folder.size()] == '/');
}

bool MatchesPath(std::string_view glob, std::string_view uri) {
  const auto bare = [](std::string_view path) {
    return WithS3Scheme(path.substr(0, path.find_last_not_of('/') + 1));
  };
  return MatchesGlob(bare(glob), bare(uri)) || MatchesGlob("*/" + bare(glob), bare(uri));
}

std::string UrlDecode(std::string_view text, bool plus_is_space) {
  std::string out;
  out.reserve(text.size());
  while (!text.empty()) {
    const std::string_view plain = text.substr(0, text.find('%'));
    out += plain;
    if (plus_is_space && plain.contains('+'))
      std::replace(out.end() - std::ssize(plain), out.end(), '+', ' ');
    text.remove_prefix(plain.size());
    if (text.empty()) break;
    const auto byte = text.size() > 2 ? ParseWhole<uint8_t>(text.substr(1, 2), 16) : std::nullopt;
    out += byte ? static_cast<char>(*byte) : '%';
    text.remove_prefix(byte ? 3 : 1);
  }
  return out;
}

std::string Printable(std::string_view text) { return Escape(text, ""); }

std::string ShellQuote(std::string_view text) {
  constexpr std::string_view kPlain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=./:,@%";
  if (!text.empty() && text.find_first_not_of(kPlain) == std::string_view::npos) {
    return std::string(text);
  }
  if (Printable(text) != text) return "$'" + Escape(text, "'\\") + "'";
  return fmt::format("'{}'", fmt::join(Split(text, '\''), "'\\''"));
}

std::string RandomUuid() {
  std::random_device random;
  const uint32_t middle = random();
  const uint32_t late = random();
  return fmt::format("{:08x}-{:04x}-4{:03x}-{:04x}-{:04x}{:08x}", random(), middle >> 16,
                     middle & 0xfff, 0x8000 | (late >> 18), late & 0xffff, random());
}

}  // namespace lowtide
