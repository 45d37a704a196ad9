#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "safety/subject.h"
#include "schema/validate/node.h"

namespace crdsync::safety {

/// The scalar values of an object outside its metadata, for comparing objects whose lists have been edited or
/// reordered. Two leaves are the same if they have one place and one value.
class Leaves {
 public:
  struct Leaf {
    FieldPath location;
    FieldPath place;  ///< The location, with an item's keys for its index. Items without keys share a place.
    Json value;

    /// The location of the outermost item of a list without keys that holds it, if there is one.
    [[nodiscard]] std::optional<FieldPath> unkeyedItem() const;
  };

  /// `object` must outlive it.
  Leaves(const Json& object, const schema::Node& root);

  /// Instead of scalars, it has the maps that are items of lists without keys, each as one value.
  static Leaves ofUnkeyedItems(const Json& object, const schema::Node& root);

  /// Those that `other` does not have, or has less often.
  [[nodiscard]] Leaves without(const Leaves& other) const;
  [[nodiscard]] Leaves where(const std::function<bool(const Leaf&)>& wanted) const;
  [[nodiscard]] bool includes(const Leaves& other) const;
  [[nodiscard]] bool has(const Leaf& leaf) const;
  [[nodiscard]] bool hasAnywhere(const Json& value) const;
  /// Null if no leaf is within that place.
  [[nodiscard]] const Json* valueIn(const FieldPath& place) const;
  /// The loss of another object's leaf, widened to all that is gone from this object along with it.
  [[nodiscard]] Loss lossOf(const Leaf& leaf) const;

  [[nodiscard]] bool empty() const { return leaves_.empty(); }
  [[nodiscard]] const std::vector<Leaf>& all() const& { return leaves_; }
  void all() && = delete;

 private:
  explicit Leaves(const Json* object) : object_(object) {}
  void add(const Json& value, const schema::Node* node, const FieldPath& location, const FieldPath& place);

  const Json* object_;
  std::vector<Leaf> leaves_;  ///< By place, and then by value.
};

}  // namespace crdsync::safety
