#include "cel/text/utf8.h"

#include <algorithm>

#include "core/json.h"

namespace crdsync::cel {
namespace {

bool startsCharacter(char byte) { return (byte & 0xC0) != 0x80; }

}  // namespace

bool isUtf8(std::string_view bytes) { return asValidUtf8(bytes) == bytes; }

std::size_t countCharacters(std::string_view text) {
  return static_cast<std::size_t>(std::ranges::count_if(text, startsCharacter));
}

std::size_t nextCharacter(std::string_view text, std::size_t offset) {
  ++offset;
  while (offset < text.size() && !startsCharacter(text[offset])) ++offset;
  return offset;
}

std::optional<std::size_t> offsetOfCharacter(std::string_view text, std::size_t index) {
  std::size_t offset = 0;
  for (; index > 0; --index) {
    if (offset == text.size()) return std::nullopt;
    offset = nextCharacter(text, offset);
  }
  return offset;
}

void appendCharacter(std::string& text, char32_t character) {
  if (character < 0x80) {
    text += static_cast<char>(character);
    return;
  }
  int following = 1 + (character >= 0x800 ? 1 : 0) + (character >= 0x10000 ? 1 : 0);
  text += static_cast<char>((0xFF80U >> following) | (character >> (6 * following)));
  while (following-- > 0) text += static_cast<char>(0x80 | ((character >> (6 * following)) & 0x3F));
}

char32_t decodeCharacter(std::string_view character) {
  const auto lead = static_cast<unsigned char>(character.front());
  if (character.size() == 1 || character.size() > 4) return lead;
  char32_t result = lead & (0x7FU >> character.size());
  for (const char byte : character.substr(1)) result = (result << 6) | (static_cast<char32_t>(byte) & 0x3F);
  return result;
}

}  // namespace crdsync::cel
