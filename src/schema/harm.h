#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "schema/node.h"

namespace crdsync::schema {

/// The keys and list indexes that lead to a value in an object.
using Location = std::vector<std::variant<std::string, std::size_t>>;

/// A Location kept on the call stack, so that visiting a sound value allocates nothing.
struct Trail {
  const Trail* parent = nullptr;
  std::variant<std::string_view, std::size_t> step;

  [[nodiscard]] Location location() const;
};

/// The cause of losing a value that the schema has no place for. Every other cause is a schema keyword.
constexpr std::string_view kPruned = "pruned";

/// A value that the server drops or refuses.
struct Harm {
  Location location;
  std::string_view cause;
  std::string message;  ///< Drawn from the schema alone.
};

/// The harm's place as findings write it. Keys that neither schema names become `*`: they are user data.
std::string pathOf(const Harm& harm, const Node& schema, const Node& otherSchema);

std::string childPath(const std::string& path, std::string_view key);
std::string itemsPath(const std::string& path);
/// Whether `path` is `ancestor` or lies below it.
bool isWithin(std::string_view path, std::string_view ancestor);

}  // namespace crdsync::schema
