#include "cel/syntax/parser.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "cel/syntax/lexer.h"
#include "cel/text/numbers.h"
#include "cel/text/utf8.h"

namespace crdsync::cel {
namespace {

struct Infix {
  std::string_view symbol;
  Operation operation;
  int precedence;
};

constexpr auto kInfixes = std::to_array<Infix>({
    {"||", Operation::Or, 1},
    {"&&", Operation::And, 2},
    {"==", Operation::Equal, 3},
    {"!=", Operation::NotEqual, 3},
    {"<", Operation::Less, 3},
    {"<=", Operation::LessOrEqual, 3},
    {">", Operation::Greater, 3},
    {">=", Operation::GreaterOrEqual, 3},
    {"in", Operation::In, 3},
    {"+", Operation::Add, 4},
    {"-", Operation::Subtract, 4},
    {"*", Operation::Multiply, 5},
    {"/", Operation::Divide, 5},
    {"%", Operation::Modulo, 5},
});

[[noreturn]] void refuseNesting(std::size_t position) {
  refuseAt(position, fmt::format("more than {} levels of nesting", kMaxRuleNesting));
}

void adopt(Expression& parent, Expression operand) {
  parent.height = std::max(parent.height, operand.height + 1);
  if (parent.height > kMaxRuleNesting) refuseNesting(operand.position);
  parent.operands.push_back(std::move(operand));
}

/// Puts a new node in the place of `node`, which becomes its first operand.
void wrap(Expression& node, Operation operation, std::size_t position) {
  Expression parent{.operation = operation, .position = position};
  adopt(parent, std::move(node));
  node = std::move(parent);
}

Value numberIn(const Token& token, bool isNegative) {
  const bool isHex = token.text.starts_with("0x");
  const std::string digits = (isNegative ? "-" : "") + token.text.substr(isHex ? 2 : 0);
  const int base = isHex ? 16 : 10;
  if (token.type == Token::Type::Double) {
    if (const auto number = parseDouble(digits)) return Value::real(*number);
  } else if (token.type == Token::Type::Uint) {
    if (const auto number = parseInteger<std::uint64_t>(digits, base)) return Value::natural(*number);
  } else if (const auto number = parseInteger<std::int64_t>(digits, base)) {
    return Value::integer(*number);
  }
  refuseAt(token.position, "number out of range");
}

class Parser {
 public:
  Parser(std::string_view source, Context& constants) : tokens_(tokenize(source)), constants_(constants) {}

  Expression whole() {
    Expression result = expression();
    if (peek().type != Token::Type::End) refuseAt(peek().position, "expected an operator");
    return result;
  }

 private:
  [[nodiscard]] const Token& peek() const { return tokens_[next_]; }

  [[nodiscard]] bool sees(std::string_view text) const {
    return (peek().type == Token::Type::Symbol || peek().type == Token::Type::Word) && peek().text == text;
  }

  bool accept(std::string_view text) {
    const bool found = sees(text);
    if (found) ++next_;
    return found;
  }

  void expect(std::string_view symbol) {
    if (!accept(symbol)) refuseAt(peek().position, fmt::format("expected '{}'", symbol));
  }

  Expression expression() {
    if (++depth_ > kMaxRuleNesting) refuseNesting(peek().position);
    Expression result = infix(1);
    if (accept("?")) {
      wrap(result, Operation::Conditional, peek().position);
      adopt(result, infix(1));
      expect(":");
      adopt(result, expression());
    }
    --depth_;
    return result;
  }

  Expression infix(int leastPrecedence) {
    Expression left = prefixed();
    while (true) {
      const auto found = std::ranges::find_if(kInfixes, [&](const Infix& one) { return sees(one.symbol); });
      if (found == kInfixes.end() || found->precedence < leastPrecedence) return left;
      const std::size_t position = tokens_[next_++].position;
      // A chain of && or || is one node, so that its length doesn't count as nesting.
      const bool isLogical = found->operation == Operation::And || found->operation == Operation::Or;
      if (!isLogical || left.operation != found->operation) wrap(left, found->operation, position);
      adopt(left, infix(found->precedence + 1));
    }
  }

  Expression prefixed() {
    const std::size_t position = peek().position;
    const bool isMinus = sees("-");
    bool applies = false;
    while (accept(isMinus ? "-" : "!")) applies = !applies;
    // The sign belongs to the literal, or the least int could not be written.
    const bool isSign = applies && isMinus && peek().type == Token::Type::Int;
    Expression result = isSign ? literal(numberIn(peek(), true)) : primary();
    addSuffixes(result);
    if (applies && !isSign) wrap(result, isMinus ? Operation::Negate : Operation::Not, position);
    return result;
  }

  void addSuffixes(Expression& result) {
    while (true) {
      const std::size_t position = peek().position;
      if (accept("[")) {
        wrap(result, Operation::Index, position);
        result.isOptional = accept("?");
        adopt(result, expression());
        expect("]");
      } else if (accept(".")) {
        wrap(result, Operation::Select, position);
        result.isOptional = accept("?");
        result.name = fieldName();
        if (!result.isOptional && accept("(")) {
          result.hasReceiver = true;
          addArguments(result);
        }
      } else {
        if (sees("{")) refuseAt(position, "rules can't construct messages");
        return;
      }
    }
  }

  std::string fieldName() {
    const bool isName = peek().type == Token::Type::Word || peek().type == Token::Type::QuotedName;
    if (!isName || sees("true") || sees("false") || sees("null") || sees("in")) {
      refuseAt(peek().position, "expected a name");
    }
    return tokens_[next_++].text;
  }

  void addArguments(Expression& call) {
    call.operation = Operation::Call;
    if (accept(")")) return;
    do {
      adopt(call, expression());
    } while (accept(","));
    expect(")");
  }

  Expression literal(const Value& value) {
    return {.constant = value, .position = tokens_[next_++].position};
  }

  Expression primary() {
    switch (peek().type) {
      case Token::Type::Int:
      case Token::Type::Uint:
      case Token::Type::Double:
        return literal(numberIn(peek(), false));
      case Token::Type::String:
        return literal(constants_.string(peek().text));
      case Token::Type::Bytes:
        return literal(constants_.bytes(peek().text));
      default:
        break;
    }
    if (sees("true") || sees("false")) return literal(Value::boolean(sees("true")));
    if (sees("null")) return literal({});
    if (accept("[")) return collection(Operation::List, "]");
    if (accept("{")) return collection(Operation::Map, "}");
    if (!accept("(")) return nameOrCall();
    Expression inner = expression();
    expect(")");
    return inner;
  }

  Expression nameOrCall() {
    accept(".");  // Names the root scope, and rules have no other.
    if (peek().type != Token::Type::Word || isReservedWord(peek().text)) {
      refuseAt(peek().position, "expected a value");
    }
    Expression result{.operation = Operation::Name, .name = peek().text, .position = peek().position};
    ++next_;
    if (accept("(")) addArguments(result);
    return result;
  }

  Expression collection(Operation operation, std::string_view closer) {
    Expression result{.operation = operation, .position = peek().position};
    while (!sees(closer)) {
      const bool isOmittedIfNone = accept("?");
      adopt(result, expression());
      result.operands.back().isOmittedIfNone = isOmittedIfNone;
      if (operation == Operation::Map) {
        expect(":");
        adopt(result, expression());
      }
      if (!accept(",")) break;
    }
    expect(closer);
    return result;
  }

  std::vector<Token> tokens_;
  Context& constants_;
  std::size_t next_ = 0;
  std::size_t depth_ = 0;
};

}  // namespace

Expression parse(std::string_view source, Context& constants) {
  if (countCharacters(source) > kMaxRuleCharacters) {
    throw CompileError(fmt::format("the rule is longer than {} characters", kMaxRuleCharacters));
  }
  if (!isUtf8(source)) throw CompileError("the rule is not UTF-8");
  return Parser(source, constants).whole();
}

}  // namespace crdsync::cel
