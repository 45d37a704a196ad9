#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace crdsync::cel {

struct Token {
  enum class Type { Word, QuotedName, Int, Uint, Double, String, Bytes, Symbol, End };

  Type type = Type::End;
  std::string text;  ///< Without quotes, escapes or the `u` of an unsigned number.
  std::size_t position = 0;
};

/// The last token is End. Throws CompileError.
std::vector<Token> tokenize(std::string_view source);

/// Whether the word can't name a variable or a function.
bool isReservedWord(std::string_view word);

}  // namespace crdsync::cel
