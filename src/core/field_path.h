#pragma once

#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/json.h"

namespace crdsync {

/// The way from the root of an object to a value in it, or to every value that one part of a schema governs.
class FieldPath {
 public:
  enum class Any { Key, Item };
  /// A key, the index of a list item, or all of either.
  using Step = std::variant<std::string, std::size_t, Any>;

  FieldPath() = default;
  FieldPath(std::initializer_list<Step> steps) : steps_(steps) {}

  /// From keys joined by dots, as a CRD writes its simple paths.
  static FieldPath ofKeys(std::string_view dotted);

  [[nodiscard]] const std::vector<Step>& steps() const { return steps_; }
  [[nodiscard]] bool isRoot() const { return steps_.empty(); }
  /// The last step if that is a key, else "".
  [[nodiscard]] std::string_view lastKey() const;
  /// The root is its own parent.
  [[nodiscard]] FieldPath parent() const;
  /// Whether this is `ancestor` or lies below it.
  [[nodiscard]] bool isWithin(const FieldPath& ancestor) const;
  /// The way from `ancestor`, which this is within, to here.
  [[nodiscard]] FieldPath below(const FieldPath& ancestor) const;
  /// Such as ".spec.ports[0].name" or ".spec.ports[*].labels.*". The root is ".".
  [[nodiscard]] std::string text() const;

  friend FieldPath operator/(FieldPath path, Step step) {
    path.steps_.push_back(std::move(step));
    return path;
  }
  bool operator==(const FieldPath&) const = default;
  bool operator<(const FieldPath& other) const { return steps_ < other.steps_; }

 private:
  std::vector<Step> steps_;
};

/// The value at a path of keys and indexes, or nullptr.
const Json* valueAt(const Json& object, const FieldPath& location);
Json* valueAt(Json& object, const FieldPath& location);
/// There must be one.
void eraseValueAt(Json& object, const FieldPath& location);
/// The places in `object` that have a value and that `pattern` stands for.
std::vector<FieldPath> locationsIn(const Json& object, const FieldPath& pattern);

std::vector<std::string> textsOf(const std::vector<FieldPath>& paths);

}  // namespace crdsync
