#pragma once

#include <map>
#include <vector>

#include "safety/subject.h"
#include "schema/validate/node.h"

namespace crdsync::safety {

/// The scalar values of an object outside its metadata, for comparing objects whose lists have been edited or
/// reordered.
class Leaves {
 public:
  struct Leaf {
    FieldPath location;
    FieldPath place;  ///< The location, with an item's keys for its index. Items without keys share a place.
    Json value;
  };

  /// `object` must outlive it.
  Leaves(const Json& object, const schema::Node& root);

  /// Those that `other` does not have in the same place.
  [[nodiscard]] Leaves without(const Leaves& other) const;
  /// Those of them whose place has fewer values in `other`, so that they have not merely changed.
  [[nodiscard]] Leaves droppedIn(const Leaves& other) const;
  [[nodiscard]] bool has(const Leaf& leaf) const;
  [[nodiscard]] bool hasAnywhere(const Json& value) const;
  /// The loss of another object's leaf, widened to all that is gone from this object along with it.
  [[nodiscard]] Loss lossOf(const Leaf& leaf) const;

  [[nodiscard]] std::vector<Leaf> all() const;

 private:
  /// Null if no leaf is within that place.
  [[nodiscard]] const Json* valueIn(const FieldPath& place) const;
  void add(const Json& value, const schema::Node* node, const FieldPath& location, const FieldPath& place);

  const Json* object_;
  std::multimap<FieldPath, Leaf> byPlace_;
};

}  // namespace crdsync::safety
