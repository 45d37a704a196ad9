#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

// CEL counts strings in characters, and they are stored as UTF-8.
namespace crdsync::cel {

bool isUtf8(std::string_view bytes);
std::size_t countCharacters(std::string_view text);
/// Where the character after the one at `offset` starts.
std::size_t nextCharacter(std::string_view text, std::size_t offset);
/// Where character number `index` starts. The end counts; nothing beyond it.
std::optional<std::size_t> offsetOfCharacter(std::string_view text, std::size_t index);
void appendCharacter(std::string& text, char32_t character);
/// `character` is the bytes of exactly one.
char32_t decodeCharacter(std::string_view character);

}  // namespace crdsync::cel
