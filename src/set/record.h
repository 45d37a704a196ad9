#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/errors.h"
#include "core/json.h"
#include "core/object.h"
#include "crdsync/report.h"
#include "manifest/manifest.h"
#include "set/policy.h"

namespace crdsync {

/// The state with this name. Anything unknown is Pending.
State stateNamed(std::string_view name);

/// The set's record, but unreadable.
class DamagedRecord : public Error {
 public:
  using Error::Error;
};

/// What the ConfigMap crdsync-SET holds. docs/reference.md describes the format.
struct Record {
  struct Entry {
    std::string version;
    std::string file;
    bool listed = true;  ///< False once it has left the source, until it is pruned.
    bool neverPrune = false;
    std::string ranAs;        ///< Of a Job that its TTL removes, as runOf gives it.
    std::string otherSource;  ///< Of a CRD that an earlier source listed last: a hash of that source.

    bool operator==(const Entry&) const = default;
  };

  /// Why an object is not Ready, since it may not exist or not be ours to annotate.
  struct Problem {
    std::string version;
    std::string file;
    State state = State::Failed;
    std::string message;
    std::string since;  ///< The first commit at which it was not Ready.
    bool awaitsWebhook = false;
    Json findings;  ///< Those that hold it, as findingAsJson gives them.

    bool operator==(const Problem&) const = default;
  };

  /// A source whose CRDs were all served, with the versions that each served then.
  struct Served {
    std::string source;
    std::map<std::string, std::vector<std::string>> crds;

    bool operator==(const Served&) const = default;
  };

  /// The bytes of the list of objects, in pieces, if it is too large for the record's own ConfigMap.
  using Parts = std::vector<std::string>;

  /// Where a record's parts are. A new list goes into the other slot, so that a kill leaves the old one
  /// whole.
  struct PartsIndex {
    std::string slot;
    std::size_t count = 0;
    std::string digest;

    bool operator==(const PartsIndex&) const = default;
  };

  struct Stored {
    Json configMap;
    Parts parts;  ///< Those to write first. None if the cluster has them already.
  };

  std::string source;
  std::string attemptedRevision;
  std::string enforcedRevision;  ///< The last that could be read.
  std::string appliedRevision;
  /// The commits that a whole pass has been through, the latest last. After a commit come the CRDs that it
  /// has not reached, each as ":" and a hash of its name; or ":*" if they are many. If it may still reach the
  /// CRD, "~" and a hash of the change follow.
  std::vector<std::string> recentRevisions;
  std::string error;
  std::map<ObjectId, Problem> problems;
  std::vector<Served> served;  ///< The latest last.
  std::map<ObjectId, Entry> objects;
  /// The set's size before objects began to leave it. New objects must not raise the limit on pruning.
  std::size_t settledSize = 0;
  std::string settledSource;  ///< Likewise.

  /// Each CRD remembers the source that listed it last.
  void setSource(const std::string& description);
  [[nodiscard]] bool cameFrom(const Entry& crd, const std::string& description) const;

  void markServed(Served latest);
  /// These cut long texts, and keep the first 50 problems, so that the record always fits a ConfigMap.
  void setError(std::string_view text);
  void addProblem(const ObjectId& id, Problem problem, const std::vector<Finding>& findings = {});

  /// How far a commit's manifest of a CRD has come.
  struct CrdProgress {
    enum class Stage { Applied, UnderWay, Blocked };
    Stage stage = Stage::Applied;
    ManifestPtr manifest;  ///< Null if the CRD has left the source.
  };
  using CrdsProgress = std::map<ObjectId, CrdProgress>;
  /// Also settles what was under way at earlier commits.
  void markPassed(const std::string& commit, const CrdsProgress& crds);

  enum class Progress { NotYet, Applied, Blocked, PassedOver };
  /// How far a commit, or its first digits, has come for one CRD. If it is Blocked, `problems` says why. It
  /// is PassedOver if a later commit came before it was applied.
  [[nodiscard]] Progress progressOf(const ObjectId& crd, std::string_view commit) const;

  /// In format 1 if that fits one ConfigMap, so that the first release can still read it. `current` is what
  /// the cluster has now.
  [[nodiscard]] Stored store(const SetId& set, const PartsIndex& current) const;

  static PartsIndex partsNamedBy(const Json& configMap);
  /// Throws DamagedRecord; or Error if it is no record, or is in a later format.
  static Record fromConfigMap(const Json& configMap, const Parts& parts = {});
  /// Takes over the list of objects of a damaged record, and the bounds on pruning it, if that list is whole.
  void salvage(const Json& configMap, const Parts& parts);

  bool operator==(const Record&) const = default;
};

}  // namespace crdsync
