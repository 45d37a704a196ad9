#include "core/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

namespace crdsync {
namespace {

struct Unprintable {
  unsigned codePoint = 0;
  std::size_t bytes = 0;  ///< Zero if the character is printable.
};

Unprintable unprintableAt(std::string_view text, std::size_t offset) {
  const auto byte = [&](std::size_t index) -> unsigned {
    return offset + index < text.size() ? static_cast<unsigned char>(text[offset + index]) : 0U;
  };
  const unsigned first = byte(0);
  if (first < 0x20 || first == 0x7F) return {first, 1};
  if (first == 0xC2 && byte(1) >= 0x80 && byte(1) <= 0x9F) return {byte(1), 2};
  if ((first == 0xE2 || first == 0xEF) && (byte(1) & 0xC0U) == 0x80 && (byte(2) & 0xC0U) == 0x80) {
    const unsigned code = (first & 0x0FU) << 12U | (byte(1) & 0x3FU) << 6U | (byte(2) & 0x3FU);
    const bool steersText = (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
    if (steersText || code == 0xFEFF || code >= 0xFFFE) return {code, 3};
  }
  return {};
}

}  // namespace

std::string escapeUnprintable(std::string text, std::string_view keep) {
  std::string escaped;
  std::size_t copied = 0;
  for (std::size_t offset = 0; offset < text.size(); ++offset) {
    if (text[offset] >= ' ' && text[offset] <= '~') continue;
    const auto [codePoint, bytes] = unprintableAt(text, offset);
    if (bytes == 0 || keep.find(text[offset]) != std::string_view::npos) continue;
    escaped.append(text, copied, offset - copied).append(fmt::format("\\u{:04x}", codePoint));
    copied = offset + bytes;
    offset = copied - 1;
  }
  if (copied == 0) return text;
  return escaped.append(text, copied);
}

std::string abbreviate(std::string_view text, std::size_t maxBytes) {
  if (text.size() <= maxBytes) return std::string(text);
  std::size_t end = maxBytes - std::min<std::size_t>(maxBytes, 3);
  while (end > 0 && (static_cast<unsigned char>(text[end]) & 0xC0U) == 0x80) --end;
  return std::string(text.substr(0, end)) + "...";
}

std::string abridge(std::string_view text, std::size_t maxBytes) {
  if (text.size() <= maxBytes || maxBytes < 2 * kGap.size()) return abbreviate(text, maxBytes);
  const std::size_t room = maxBytes - kGap.size();
  const auto isInside = [&](std::size_t offset) {
    return offset < text.size() && (static_cast<unsigned char>(text[offset]) & 0xC0U) == 0x80;
  };
  std::size_t headEnd = room / 2;
  std::size_t tailStart = text.size() - (room - headEnd);
  while (headEnd > 0 && isInside(headEnd)) --headEnd;
  while (isInside(tailStart)) ++tailStart;
  return fmt::format("{}{}{}", text.substr(0, headEnd), kGap, text.substr(tailStart));
}

std::string countOf(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string joined;
  for (const std::string& part : parts) joined.append(&part == parts.data() ? "" : separator).append(part);
  return joined;
}

std::string listSome(const std::vector<std::string>& items, std::size_t shown, std::size_t total) {
  shown = std::min(shown, items.size());
  const std::size_t more = std::max(total, items.size()) - shown;
  const std::string first = join({items.begin(), items.begin() + static_cast<std::ptrdiff_t>(shown)}, ", ");
  return more == 0 ? first : fmt::format("{} and {} more", first, more);
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  for (std::size_t start = 0; !text.empty() && start <= text.size();) {
    const std::size_t end = std::min(text.find(separator, start), text.size());
    parts.emplace_back(text.substr(start, end - start));
    start = end + 1;
  }
  return parts;
}

std::string trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const std::size_t first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  return std::string(text.substr(first, text.find_last_not_of(kSpace) - first + 1));
}

std::string lowercase(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return lower;
}

std::string replaceAll(std::string text, std::string_view from, std::string_view to) {
  if (from.empty()) return text;
  for (std::size_t found = text.find(from); found != std::string::npos;
       found = text.find(from, found + to.size())) {
    text.replace(found, from.size(), to);
  }
  return text;
}

std::string shellQuote(std::string_view word) {
  const bool plain = !word.empty() && std::all_of(word.begin(), word.end(), [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
           std::string_view("._-:/=@,").find(c) != std::string_view::npos;
  });
  return plain ? std::string(word) : "'" + replaceAll(std::string(word), "'", R"('\'')") + "'";
}

std::string withoutCredentials(std::string_view url) {
  const std::size_t scheme = url.find("://");
  if (scheme == std::string_view::npos) return std::string(url);
  // The last "@" of all, since people paste passwords that hold "/" or "@" unescaped.
  std::string_view rest = url.substr(scheme + 3);
  if (const std::size_t user = rest.rfind('@'); user != std::string_view::npos && !rest.starts_with('/')) {
    rest.remove_prefix(user + 1);
  }
  return std::string(url.substr(0, scheme + 3)).append(rest.substr(0, rest.find('?')));
}

std::string withoutLogins(std::string text) {
  for (std::size_t scheme = text.find("://"); scheme != std::string::npos;
       scheme = text.find("://", scheme + 3)) {
    const std::size_t start = scheme + 3;
    const std::string_view authority =
        std::string_view(text).substr(start, text.find_first_of(" \n/", start) - start);
    if (const std::size_t end = authority.rfind('@'); end != std::string_view::npos)
      text.erase(start, end + 1);
  }
  return text;
}

}  // namespace crdsync
