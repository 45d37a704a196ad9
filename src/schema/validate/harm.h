#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/field_path.h"
#include "schema/validate/node.h"

namespace crdsync::schema {

/// A FieldPath kept on the call stack, so that visiting a sound value allocates nothing.
struct Trail {
  const Trail* parent = nullptr;
  std::variant<std::string_view, std::size_t> step;

  [[nodiscard]] FieldPath location() const;
};

/// The cause of losing a value that the schema has no place for. Every other cause is a schema keyword.
constexpr std::string_view kPruned = "pruned";

/// The cause of a failure that is only assumed, because a keyword can't be evaluated.
constexpr std::string_view kUndecided = "undecided";
/// The cause of a failure that the object has today, but that ratcheting no longer forgives.
constexpr std::string_view kUnforgiven = "unforgiven";
/// The cause of failing the checks of the scale subresource.
constexpr std::string_view kScale = "scale";
constexpr std::string_view kListType = "x-kubernetes-list-type";
constexpr std::string_view kMapType = "x-kubernetes-map-type";

// The causes of failing a CEL rule.
/// The server forgives it while the value stays as it is.
constexpr std::string_view kCelForgiven = "cel-forgiven";
constexpr std::string_view kCelRefused = "cel-refused";
constexpr std::string_view kCelUndecided = "cel-undecided";
/// The object passes as it is, but may not be changed in the way that the commit changes it.
constexpr std::string_view kCelRewrite = "cel-rewrite";

/// A value that the server drops or refuses.
struct Harm {
  FieldPath location;
  std::string_view cause;
  std::string message;                           ///< Drawn from the schema alone.
  std::shared_ptr<const CelExpression> celRule;  ///< Null unless a CEL rule is the cause.

  [[nodiscard]] std::string_view celText() const { return celRule ? celRule->text() : std::string_view(); }
};

/// The harm's place as findings write it. Keys that neither schema names become `*`: they are user data.
FieldPath pathOf(const Harm& harm, const Node& schema, const Node& otherSchema);

}  // namespace crdsync::schema
