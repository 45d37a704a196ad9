#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/json.h"
#include "core/object.h"
#include "crdsync/report.h"
#include "set/policy.h"

namespace crdsync {

/// The state with this name. Anything unknown is Pending.
State stateNamed(std::string_view name);

/// What the ConfigMap crdsync-SET holds. docs/reference.md describes the format.
struct Record {
  struct Entry {
    std::string version;
    std::string file;
    bool listed = true;  ///< False once it has left the source, until it is pruned.
    bool neverPrune = false;

    bool operator==(const Entry&) const = default;
  };

  /// Why an object is not Ready, since it may not exist or not be ours to annotate.
  struct Problem {
    std::string version;
    std::string file;
    State state = State::Failed;
    std::string message;

    bool operator==(const Problem&) const = default;
  };

  /// A source whose CRDs were all served, with the versions that each served then.
  struct Served {
    std::string source;
    std::map<std::string, std::vector<std::string>> crds;

    bool operator==(const Served&) const = default;
  };

  std::string source;
  std::string attemptedRevision;
  std::string enforcedRevision;  ///< The last that could be read.
  std::string appliedRevision;
  std::string error;
  std::map<ObjectId, Problem> problems;
  std::vector<Served> served;  ///< The latest last.
  std::map<ObjectId, Entry> objects;
  /// The set's size before objects began to leave it. New objects must not raise the limit on pruning.
  std::size_t settledSize = 0;
  std::string settledSource;  ///< Likewise.

  void markServed(Served latest);
  /// These cut long texts, and keep the first 50 problems, so that the record always fits a ConfigMap.
  void setError(std::string_view text);
  void addProblem(const ObjectId& id, Problem problem);

  [[nodiscard]] Json toConfigMap(const SetId& set) const;
  /// Throws Error if it is no record, is damaged, or is in a later format.
  static Record fromConfigMap(const Json& configMap);

  bool operator==(const Record&) const = default;
};

}  // namespace crdsync
