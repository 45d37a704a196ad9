#pragma once

#include <optional>
#include <vector>

#include "safety/subject.h"
#include "schema/diff/crd_diff.h"
#include "schema/validate/admission.h"

namespace crdsync::safety {

/// Runs objects through the server's steps under both versions of one passage, and compares.
class PassageJudge {
 public:
  /// `live` is the CRD of the passage's `from`.
  PassageJudge(const schema::Passage& passage, const schema::Crd& live, schema::Patterns& patterns);

  struct Harms {
    std::vector<schema::Harm> losses;
    std::vector<schema::Harm> failures;

    [[nodiscard]] std::size_t size() const { return losses.size() + failures.size(); }
  };

  /// What `object` would lose, and how it would fail where it does not fail today.
  [[nodiscard]] Harms harmsTo(const Json& object) const;
  /// The new defaults that would make `object` fail.
  [[nodiscard]] std::vector<Loss> harmfulDefaultsOf(const Json& object) const;
  /// The values that would read otherwise if they are only defaults, and are not stored first.
  [[nodiscard]] std::vector<schema::Harm> changingDefaultsOf(const Json& object) const;
  /// Takes from `harms` those that the object no longer meets once it is `rewritten`.
  void dropCured(Harms& harms, const Json& rewritten) const;

  /// Whether a transition rule is at risk, so that it matters how the commit rewrites an object.
  [[nodiscard]] bool judgesRewrites() const { return judgesRewrites_; }
  /// What `rewritten` would add to today, but replaces once it is atomic.
  [[nodiscard]] std::vector<schema::Harm> overwritesOf(const Json& rewritten, const Json& object) const;
  /// The transition rules that newly refuse `rewritten` in the place of `object`.
  [[nodiscard]] std::vector<schema::Harm> refusalsOf(Json rewritten, const Json& object) const;

  /// Whether an object that is unharmed by `other` is unharmed by this one too. Versions often have one
  /// schema.
  [[nodiscard]] bool agreesWith(const PassageJudge& other) const;

  [[nodiscard]] FieldPath path(const schema::Harm& harm) const {
    return pathOf(harm, from_.root(), to_.root());
  }

 private:
  [[nodiscard]] bool nobodyChose(const Json& object, const FieldPath& location) const;
  [[nodiscard]] std::vector<schema::Harm> sharingHarms(const Json& object) const;
  [[nodiscard]] std::vector<schema::Harm> celFailures(Json& admitted, const Json& object) const;
  [[nodiscard]] Json asReadThroughTarget(Json object) const;
  /// Takes from `failures` those that the object has today too, unless ratcheting stops forgiving them.
  void dropKnownFailures(std::vector<schema::Harm>& failures, const std::vector<schema::Harm>& known,
                         const Json& object, const Json& admitted) const;
  void dropKnownCelFailures(std::vector<schema::Harm>& failures, const Json& object,
                            const Json* rewritten) const;

  const schema::Passage& passage_;
  schema::Admission from_;
  schema::Admission to_;
  std::optional<schema::Admission> today_;
  /// The other versions whose defaults may show in an object, since it may be stored in them.
  std::vector<schema::Admission> otherStores_;
  std::optional<schema::Admission> storedAs_;  ///< Only if its defaults may differ from those of `to_`.
  const schema::Crd& live_;
  bool judgesRewrites_;
};

}  // namespace crdsync::safety
