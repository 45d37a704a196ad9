#pragma once

#include <vector>

#include "schema/diff/crd_diff.h"
#include "schema/validate/admission.h"

namespace crdsync::safety {

/// Finds what one passage does to objects.
class Judge {
 public:
  Judge(const schema::Passage& passage, schema::Patterns& patterns);

  struct Harms {
    std::vector<schema::Harm> losses;
    std::vector<schema::Harm> failures;
  };
  /// What `object` would lose, and how it would fail where it does not fail today.
  [[nodiscard]] Harms harmsTo(const Json& object) const;
  /// The same for an object that is about to be replaced by `rewritten`.
  [[nodiscard]] Harms harmsTo(const Json& object, const Json& rewritten) const;

  [[nodiscard]] FieldPath path(const schema::Harm& harm) const {
    return pathOf(harm, from_.root(), to_.root());
  }

 private:
  [[nodiscard]] bool isMereDefault(const Json& object, const FieldPath& location) const;

  schema::Admission from_;
  schema::Admission to_;
  bool crossesVersions_;
};

}  // namespace crdsync::safety
