#pragma once

#include <vector>

#include "schema/crd_diff.h"

namespace crdsync::schema {

/// Finds what one passage does to objects.
class Judge {
 public:
  Judge(const Passage& passage, Patterns& patterns);

  struct Harms {
    std::vector<Harm> losses;
    std::vector<Harm> failures;
  };
  /// What `object` would lose, and how it would fail where it does not fail today.
  [[nodiscard]] Harms harmsTo(const Json& object) const;
  /// The same for an object that is about to be replaced by `rewritten`.
  [[nodiscard]] Harms harmsTo(const Json& object, const Json& rewritten) const;

  [[nodiscard]] std::string path(const Harm& harm) const { return pathOf(harm, from_.root(), to_.root()); }

 private:
  [[nodiscard]] bool isMereDefault(const Json& object, const Location& location) const;

  Admission from_;
  Admission to_;
  bool crossesVersions_;
};

}  // namespace crdsync::schema
