#include "cel/syntax/lexer.h"

#include <array>

#include "cel/syntax/expression.h"
#include "cel/text/numbers.h"
#include "cel/text/patterns.h"
#include "cel/text/utf8.h"

namespace crdsync::cel {
namespace {

class Lexer {
 public:
  explicit Lexer(std::string_view source) : source_(source), rest_(pieceOf(source)) {}

  Token next() {
    using enum Token::Type;
    take<R"((?:[ \t\r\n\f]|//[^\n]*)*)">();
    Token token{.position = position()};
    const auto as = [&](Token::Type type) {
      token.type = type;
      return token;
    };
    if (rest_.empty()) return as(End);
    std::string bytesMark;
    std::string rawMark;
    std::string quote;
    if (take<R"(([bB]?)([rR]?)("""|'''|"|'))">(&bytesMark, &rawMark, &quote)) {
      token.text = quotedText(quote, !rawMark.empty(), !bytesMark.empty());
      return as(bytesMark.empty() ? String : Bytes);
    }
    if (take<R"(([A-Za-z_]\w*))">(&token.text)) return as(Word);
    if (take<R"((\d*\.\d+(?:[eE][+-]?\d+)?|\d+[eE][+-]?\d+))">(&token.text)) return as(Double);
    if (take<R"((0x[[:xdigit:]]+|\d+))">(&token.text)) return as(take<"[uU]">() ? Uint : Int);
    if (take<R"(`([\w./ -]+)`)">(&token.text)) return as(QuotedName);
    if (take<R"((&&|\|\||[=!<>]=|[-+*/%!<>?:.,()\[\]{}]))">(&token.text)) return as(Symbol);
    refuseAt(position(), "unexpected character");
  }

 private:
  template <PatternLiteral Literal, class... Groups>
  bool take(Groups*... groups) {
    return RE2::Consume(&rest_, pattern<Literal>(), groups...);
  }

  [[nodiscard]] std::size_t position() const { return source_.size() - rest_.size(); }

  std::string quotedText(std::string_view quote, bool isRaw, bool isBytes) {
    std::string text;
    while (!viewOf(rest_).starts_with(quote)) {
      if (rest_.empty() || (quote.size() == 1 && (rest_[0] == '\n' || rest_[0] == '\r'))) {
        refuseAt(position(), "unclosed string");
      }
      if (rest_[0] == '\\' && !isRaw) {
        appendEscape(text, isBytes);
      } else if (rest_[0] == '\r') {
        take<R"(\r\n?)">();
        text += '\n';
      } else {
        text += rest_[0];
        rest_.remove_prefix(1);
      }
    }
    rest_.remove_prefix(quote.size());
    return text;
  }

  void appendEscape(std::string& text, bool isBytes) {
    constexpr std::string_view kWritten = R"(abfnrtv\?"'`)";
    constexpr std::string_view kMeant = "\a\b\f\n\r\t\v\\?\"'`";
    if (rest_.size() > 1 && kWritten.find(rest_[1]) != std::string_view::npos) {
      text += kMeant[kWritten.find(rest_[1])];
      rest_.remove_prefix(2);
      return;
    }
    const std::size_t start = position();
    std::string digits;
    const bool isOctal = take<R"(\\([0-3][0-7]{2}))">(&digits);
    const bool isByte = isOctal || take<R"(\\[xX]([[:xdigit:]]{2}))">(&digits);
    if (!isByte && (isBytes || !(take<R"(\\u([[:xdigit:]]{4}))">(&digits) ||
                                 take<R"(\\U([[:xdigit:]]{8}))">(&digits)))) {
      refuseAt(start, "invalid escape");
    }
    const std::uint32_t code = *parseInteger<std::uint32_t>(digits, isOctal ? 8 : 16);
    if (code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF)) refuseAt(start, "invalid code point");
    if (isBytes) {
      text += static_cast<char>(code);
    } else {
      appendCharacter(text, code);
    }
  }

  std::string_view source_;
  re2::StringPiece rest_;
};

}  // namespace

std::vector<Token> tokenize(std::string_view source) {
  Lexer lexer(source);
  std::vector<Token> tokens{lexer.next()};
  while (tokens.back().type != Token::Type::End) tokens.push_back(lexer.next());
  return tokens;
}

bool isReservedWord(std::string_view word) {
  constexpr auto kWords = std::to_array<std::string_view>(
      {"as",       "break",   "const",  "continue", "else", "false", "for",
       "function", "if",      "import", "in",       "let",  "loop",  "namespace",
       "null",     "package", "return", "true",     "var",  "void",  "while"});
  return std::ranges::binary_search(kWords, word);
}

}  // namespace crdsync::cel
