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
/// The cause of failing the checks of the scale subresource.
constexpr std::string_view kScale = "scale";
constexpr std::string_view kListType = "x-kubernetes-list-type";
constexpr std::string_view kMapType = "x-kubernetes-map-type";

/// A value that the server drops or refuses.
struct Harm {
  FieldPath location;
  std::string_view cause;
  std::string message;  ///< Drawn from the schema alone.
};

/// The harm's place as findings write it. Keys that neither schema names become `*`: they are user data.
FieldPath pathOf(const Harm& harm, const Node& schema, const Node& otherSchema);

}  // namespace crdsync::schema
