#pragma once

#include <string>
#include <vector>

#include "schema/validate/coerce.h"

namespace crdsync::schema {

/// What the server makes of objects in one version.
class Admission {
 public:
  Admission(const Version& version, Patterns& patterns);

  struct Result {
    Json object;  ///< Pruned and defaulted.
    std::vector<Harm> losses;
    std::vector<Harm> failures;
  };
  [[nodiscard]] Result admit(Json object) const;
  /// Prunes and defaults it, and returns what was dropped.
  std::vector<Harm> coerce(Json& object) const { return schema::coerce(object, root_, unknown_); }
  /// The same without defaults, as after a conversion.
  void prune(Json& object) const { schema::prune(object, root_, unknown_); }

  [[nodiscard]] const Node& root() const { return root_; }

 private:
  Node root_;
  Unknown unknown_;
  std::vector<std::pair<FieldPath, bool>>
      scaled_;  ///< What the scale subresource reads, and whether it is a count.
};

/// Why the API server would refuse to apply `object` if `crd` were installed: unknown fields and failed
/// validation, as "path: cause", without the object's values. Empty if it would accept it, CEL rules aside.
std::vector<std::string> problemsUnder(const Crd& crd, const Json& object);

/// `object` as the API server would store it under `crd`: pruned, and with its defaults.
Json storedUnder(const Crd& crd, Json object);

}  // namespace crdsync::schema
