#pragma once

#include <re2/re2.h>

#include <algorithm>
#include <cstddef>
#include <string_view>

// Regular expressions of our own, each compiled on first use.
namespace crdsync::cel {

template <std::size_t Size>
struct PatternLiteral {
  consteval PatternLiteral(const char (&literal)[Size]) { std::copy_n(literal, Size, text); }
  char text[Size]{};
};

template <PatternLiteral Literal>
const RE2& pattern() {
  static const RE2 expression(Literal.text);
  return expression;
}

inline re2::StringPiece pieceOf(std::string_view text) { return {text.data(), text.size()}; }
inline std::string_view viewOf(re2::StringPiece piece) { return {piece.data(), piece.size()}; }

/// Whether all of `text` matches. The groups are stored through `groups`.
template <PatternLiteral Literal, class... Groups>
bool fits(std::string_view text, Groups*... groups) {
  return RE2::FullMatch(pieceOf(text), pattern<Literal>(), groups...);
}

}  // namespace crdsync::cel
