#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/field_path.h"
#include "crdsync/finding.h"
#include "crdsync/options.h"

namespace crdsync::safety {

/// A value that an object would not keep. Where the object has no value, it is a default that would harm it.
struct Loss {
  FieldPath location;
  std::optional<Json> remnant;  ///< What stands in its place then, if anything.
};

/// What a change puts at risk in one object.
struct Stakes {
  std::vector<Loss> losses;
  std::vector<FieldPath>
      refused;         ///< These values stay, but must be replaced before the object can be edited.
  bool whole = false;  ///< Any value may be harmed.

  [[nodiscard]] bool empty() const { return losses.empty() && refused.empty() && !whole; }
};

/// One live object under examination, as one version shows it.
struct Subject {
  const Json& object;
  /// The object as the commit itself leaves it, null if the commit deletes it, or nothing if it does neither.
  /// Finding that out takes dry runs, so a check asks only about an object that would be harmed.
  std::function<std::optional<Json>()> afterCommit = [] { return std::nullopt; };

  /// Set by afterCommit: the manifest is in another version, behind a webhook. The result then only shows
  /// which values go, and whether the object is valid shows once it has been rewritten.
  bool isRewrittenElsewhere = false;

  // What the checks have found.
  Stakes stakes;
  bool excused = false;  ///< Some harm is averted only by the commit.

  /// What the commit means to write over the object, in the manifest's version, whether or not it can.
  std::function<std::optional<Json>()> plannedRewrite = [] { return std::nullopt; };

  std::size_t namesKept = Options().affected;  ///< By a finding that it is counted in.
};

/// The objects that one finding concerns.
class AffectedObjects {
 public:
  /// `location` is that of the value concerned. An object that comes again, as from the list of another
  /// version, counts once.
  void add(const Subject& subject, const FieldPath& location = {}) {
    add(subject, managersConcerned(subject.object, location));
  }
  void add(const Subject& subject, const std::set<std::string>& managers);
  [[nodiscard]] bool empty() const { return seen_.empty(); }
  [[nodiscard]] Affected summary() const {
    return {seen_.size(), {firstNames_.begin(), firstNames_.end()}, managers_};
  }

 private:
  static std::set<std::string> managersConcerned(const Json& object, const FieldPath& location);

  std::map<std::string, std::size_t> managers_;
  std::set<std::string> firstNames_;
  std::set<std::size_t> seen_;  ///< Hashes of names.
};

}  // namespace crdsync::safety
