#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "cel/runtime/value.h"

namespace crdsync::cel {

struct Overload;

enum class Operation {
  Constant,
  Name,
  Select,  ///< `operands[0].name`
  Index,
  Call,
  List,
  Map,  ///< Keys and values alternate.
  Conditional,
  And,
  Or,
  Not,
  Negate,
  Equal,
  NotEqual,
  Less,
  LessOrEqual,
  Greater,
  GreaterOrEqual,
  In,
  Add,
  Subtract,
  Multiply,
  Divide,
  Modulo,

  // The resolver makes these from names and calls.
  Input,  ///< The program's variable number `slot`.
  Local,  ///< The variable of a macro, `slot` bindings further out.
  Has,
  OptionalOr,
  OptionalOrValue,

  // Macros with variables. The operands are the target, a filter if there is one, and the body.
  OptionalMap,
  OptionalFlatMap,
  All,
  Exists,
  ExistsOne,
  Filter,
  TransformList,
  TransformMap,
  TransformMapEntry,
  SortBy,
};

struct Expression {
  Operation operation = Operation::Constant;
  std::vector<Expression> operands;
  Value constant;
  std::string name;
  std::size_t position = 0;  ///< In bytes from the start of the rule.
  std::size_t height = 1;
  bool hasReceiver = false;      ///< A call written `operands[0].name(...)`.
  bool isOptional = false;       ///< Written `.?name` or `[?key]`.
  bool isOmittedIfNone = false;  ///< An element or key of a literal, written `?value`.

  // Set by the resolver.
  std::size_t slot = 0;
  bool hasTwoVariables = false;
  std::vector<const Overload*> overloads;
  std::string failure;  ///< The error to give for a missing field or for wrong arguments.
};

/// Throws CompileError.
[[noreturn]] void refuseAt(std::size_t position, std::string_view problem);

}  // namespace crdsync::cel
