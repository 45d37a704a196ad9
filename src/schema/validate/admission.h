#pragma once

#include <string>
#include <vector>

#include "schema/validate/cel_validation.h"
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
  /// All but the CEL rules, which depend on what the object was before.
  [[nodiscard]] Result admit(Json object) const;
  /// The CEL rules that a coerced object fails when it is written over `old`, or created if that is null.
  [[nodiscard]] std::vector<Harm> checkCelRules(const Json& object, const Json* old) const {
    return validateCelRules(object, old, root_, server_);
  }
  /// Prunes and defaults it, and returns what was dropped.
  std::vector<Harm> coerce(Json& object) const { return schema::coerce(object, root_, unknown_); }
  /// Only fills in its defaults.
  void addDefaults(Json& object) const { schema::coerce(object, root_, Unknown::KeptEverywhere); }
  /// Only prunes it, as after a conversion.
  void prune(Json& object) const { schema::prune(object, root_, unknown_); }

  /// Whether ratcheting lets a coerced object, which has this failure of a keyword, be written over `old`.
  [[nodiscard]] bool forgives(const Harm& failure, const Json& object, const Json& old) const;
  /// How many keywords and CEL rules an object fails as it is, with no default filled in.
  [[nodiscard]] std::size_t countFailures(const Json& object) const;

  [[nodiscard]] const Node& root() const { return root_; }

 private:
  Node root_;
  Unknown unknown_;
  ServerVersion server_;
  std::vector<std::pair<FieldPath, bool>>
      scaled_;  ///< What the scale subresource reads, and whether it is a count.
};

/// Whether the server runs no CEL rule on an object that fails in this way.
bool stopsCelRules(const Harm& failure);

/// Each is "path: cause", without the object's values.
struct Objections {
  std::vector<std::string> problems;   ///< Unknown fields, failed validation and failed CEL rules.
  std::vector<std::string> undecided;  ///< The patterns and CEL rules that can't be evaluated.
};

/// Why the API server would refuse to apply `object` over `live`, which may be null, if `crd` were installed.
Objections objectionsUnder(const Crd& crd, const Json& object, const Json& live, Patterns& patterns);
/// The problems alone.
std::vector<std::string> problemsUnder(const Crd& crd, const Json& object, const Json& live = nullptr);

/// `object` as the API server would store it under `crd`: pruned, and with its defaults.
Json storedUnder(const Crd& crd, Json object);

}  // namespace crdsync::schema
