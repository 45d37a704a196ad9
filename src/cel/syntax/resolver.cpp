#include "cel/syntax/resolver.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <optional>

#include "cel/library/functions.h"
#include "cel/library/regex.h"
#include "cel/runtime/collections.h"
#include "cel/runtime/evaluator.h"

namespace crdsync::cel {
namespace {

struct Macro {
  std::string_view name;
  std::size_t arguments;
  std::size_t variables;
  Operation operation;
};

constexpr auto kMacros = std::to_array<Macro>({
    {"all", 2, 1, Operation::All},
    {"all", 3, 2, Operation::All},
    {"exists", 2, 1, Operation::Exists},
    {"exists", 3, 2, Operation::Exists},
    {"exists_one", 2, 1, Operation::ExistsOne},
    {"exists_one", 3, 2, Operation::ExistsOne},
    {"existsOne", 2, 1, Operation::ExistsOne},
    {"existsOne", 3, 2, Operation::ExistsOne},
    {"filter", 2, 1, Operation::Filter},
    {"map", 2, 1, Operation::TransformList},
    {"map", 3, 1, Operation::TransformList},
    {"transformList", 3, 2, Operation::TransformList},
    {"transformList", 4, 2, Operation::TransformList},
    {"transformMap", 3, 2, Operation::TransformMap},
    {"transformMap", 4, 2, Operation::TransformMap},
    {"transformMapEntry", 3, 2, Operation::TransformMapEntry},
    {"transformMapEntry", 4, 2, Operation::TransformMapEntry},
    {"sortBy", 2, 1, Operation::SortBy},
    {"optMap", 2, 1, Operation::OptionalMap},
    {"optFlatMap", 2, 1, Operation::OptionalFlatMap},
    // These bind nothing, but run their argument only if they need it.
    {"or", 1, 0, Operation::OptionalOr},
    {"orValue", 1, 0, Operation::OptionalOrValue},
});

/// "a.b.c", if the expression is only names and dots.
std::optional<std::string> dottedName(const Expression& node) {
  if (node.operation == Operation::Name) return node.name;
  if (node.operation != Operation::Select || node.isOptional) return std::nullopt;
  const std::optional<std::string> prefix = dottedName(node.operands[0]);
  return prefix ? std::optional(*prefix + "." + node.name) : std::nullopt;
}

bool isConstant(const Expression& node) { return node.operation == Operation::Constant; }

void makeLeaf(Expression& node, Operation operation, const Value& constant = {}) {
  node.operation = operation;
  node.constant = constant;
  node.operands.clear();
}

class Resolver {
 public:
  Resolver(const std::vector<std::string>& variables, Context& constants)
      : variables_(variables), constants_(constants) {}

  void visit(Expression& node) {
    if (isConstant(node) || bindName(node)) return;
    if (node.operation == Operation::Name) refuseAt(node.position, "unknown name " + node.name);
    if (node.operation == Operation::Call) {
      if (expandHas(node) || expandMacro(node)) return;
      bindFunction(node);
    }
    for (Expression& operand : node.operands) visit(operand);
    if (node.operation == Operation::Select) prepareSelect(node);
    if (node.operation == Operation::Call) precompilePattern(node);
    fold(node);
  }

  std::vector<std::string> mentioned;

 private:
  bool bindName(Expression& node) {
    const std::optional<std::string> name = dottedName(node);
    if (!name) return false;
    const auto local = std::find(locals_.rbegin(), locals_.rend(), name->substr(0, name->find('.')));
    if (local != locals_.rend()) {
      if (node.operation != Operation::Name) return false;
      node.slot = static_cast<std::size_t>(local - locals_.rbegin());
      makeLeaf(node, Operation::Local);
    } else if (const auto input = std::ranges::find(variables_, *name); input != variables_.end()) {
      if (std::ranges::count(mentioned, *name) == 0) mentioned.push_back(*name);
      node.slot = static_cast<std::size_t>(input - variables_.begin());
      makeLeaf(node, Operation::Input);
    } else if (const std::optional<Kind> kind = kindNamed(*name)) {
      makeLeaf(node, Operation::Constant, Value::type(*kind));
    } else {
      return false;
    }
    return true;
  }

  void prepareSelect(Expression& node) {
    node.constant = constants_.string(node.name);
    node.failure = "no such key: " + node.name;
  }

  bool expandHas(Expression& call) {
    if (call.hasReceiver || call.name != "has" || call.operands.size() != 1) return false;
    Expression select = std::move(call.operands[0]);
    if (select.operation != Operation::Select || select.isOptional) {
      refuseAt(call.position, "has() needs a field");
    }
    call.operation = Operation::Has;
    call.constant = constants_.string(select.name);
    call.operands = std::move(select.operands);
    visit(call.operands[0]);
    return true;
  }

  bool expandMacro(Expression& call) {
    const auto macro = std::ranges::find_if(kMacros, [&](const Macro& one) {
      return call.hasReceiver && one.name == call.name && one.arguments + 1 == call.operands.size();
    });
    if (macro == kMacros.end()) return false;
    call.operation = macro->operation;
    call.hasTwoVariables = macro->variables == 2;
    visit(call.operands[0]);
    for (std::size_t count = 0; count < macro->variables; ++count) {
      const Expression& variable = call.operands[1];
      if (variable.operation != Operation::Name || (count == 1 && variable.name == locals_.back())) {
        refuseAt(variable.position, call.name + "() needs a new variable's name");
      }
      locals_.push_back(variable.name);
      call.operands.erase(call.operands.begin() + 1);
    }
    for (std::size_t index = 1; index < call.operands.size(); ++index) visit(call.operands[index]);
    locals_.resize(locals_.size() - macro->variables);
    return true;
  }

  static void bindFunction(Expression& call) {
    // `sets.contains(a, b)` is one function's name, not a call on something named `sets`.
    if (const auto prefix = call.hasReceiver ? dottedName(call.operands[0]) : std::nullopt) {
      const std::string qualified = *prefix + "." + call.name;
      if (!findOverloads(qualified, Style::Function, call.operands.size() - 1).empty()) {
        call.name = qualified;
        call.hasReceiver = false;
        call.operands.erase(call.operands.begin());
      }
    }
    const Style style = call.hasReceiver ? Style::Method : Style::Function;
    call.overloads = findOverloads(call.name, style, call.operands.size());
    if (call.overloads.empty()) {
      refuseAt(call.position, fmt::format("unknown function {}/{}", call.name,
                                          call.operands.size() - (call.hasReceiver ? 1 : 0)));
    }
    call.failure = "no such overload: " + call.name;
  }

  void precompilePattern(Expression& call) {
    const auto takesPattern = [](const Overload* overload) {
      return overload->parameters.size() > 1 && overload->parameters[1] == Kind::Pattern;
    };
    if (std::ranges::none_of(call.overloads, takesPattern)) return;
    Expression& argument = call.operands[1];
    if (!isConstant(argument) || !argument.constant.is(Kind::String)) return;
    argument.constant = compilePattern(argument.constant.text(), constants_);
    if (argument.constant.isError()) refuseAt(argument.position, argument.constant.text());
  }

  void fold(Expression& node) {
    // The server doesn't run the left side of `x in []` either, so an error there is lost.
    if (node.operation == Operation::In && isConstant(node.operands[1]) &&
        node.operands[1].constant.is(Kind::List) && sizeOf(node.operands[1].constant) == 0) {
      makeLeaf(node, Operation::Constant, Value::boolean(false));
    } else if (std::ranges::all_of(node.operands, isConstant)) {
      if (const Value value = tryToEvaluate(node); !value.isError())
        makeLeaf(node, Operation::Constant, value);
    }
  }

  /// What fails here is left to fail at run time, if it is reached at all.
  Value tryToEvaluate(const Expression& node) {
    try {
      return evaluate(node, {}, constants_);
    } catch (const Undecided&) {
      return Value::error("not constant");
    }
  }

  const std::vector<std::string>& variables_;
  Context& constants_;
  std::vector<std::string> locals_;
};

}  // namespace

std::vector<std::string> resolve(Expression& root, const std::vector<std::string>& variables,
                                 Context& constants) {
  Resolver resolver(variables, constants);
  resolver.visit(root);
  return std::move(resolver.mentioned);
}

}  // namespace crdsync::cel
