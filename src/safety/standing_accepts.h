#pragma once

#include <set>
#include <string>
#include <vector>

#include "crdsync/finding.h"
#include "set/policy.h"
#include "set/target.h"
#include "set/upgrade_notes.h"

namespace crdsync::safety {

/// The accepts that bear on one change of one CRD or of its objects. Those that stay in an annotation or in
/// an agent's settings are spent by the change that they let through. Nothing here does I/O.
class StandingAccepts {
 public:
  StandingAccepts() = default;
  /// `change` names the change, so that an accept which it has spent covers the rest of it. Throws
  /// RemoteError if the CRD's notes are in a later format.
  StandingAccepts(const Policy& policy, const Json& liveCrd, const std::vector<std::string>& inManifest,
                  const std::string& change);

  void mark(std::vector<Finding>& findings) const;
  [[nodiscard]] bool covers(const std::string& key) const;
  /// `text`, with a number added if an earlier change has spent it.
  [[nodiscard]] std::string unspent(const std::string& text) const;
  /// For the end of a hold's message: how to accept again what an earlier change has spent, or "".
  [[nodiscard]] std::string advice(const std::vector<Finding>& findings) const;

  /// Notes that the accepts of these keys are spent, and from now on cover only `changes`.
  void spend(UpgradeNotes& notes, const std::set<std::string>& keys,
             const std::vector<std::string>& changes) const;
  /// The manifest's annotation is about to replace that of the live CRD, which must go on counting.
  void carry(UpgradeNotes& notes) const;
  /// The change is over. Also forgets the accepts that nobody gives any more.
  void finish(UpgradeNotes& notes) const;

 private:
  enum class Origin { Command, Settings, Manifest, LiveCrd };
  struct Accept {
    std::string text;  ///< As it was written. That of a flag starts with "CRD:".
    std::string key;
    Origin origin;
    bool spent = false;
  };

  std::string crdName_;
  std::string change_;
  bool knowsSettings_ = false;
  std::vector<Accept> accepts_;
  std::set<std::string> everSpent_;
};

/// The entries of a CRD's annotation crdsync.io/accept.
std::vector<std::string> acceptsAnnotatedOn(const Json& crd);

/// Names what the source writes to the objects of a kind, together with their CRD.
std::string changeOfObjects(const Targets& source, const std::string& group, const std::string& kind);

/// The keys of the findings that are accepted.
std::set<std::string> acceptedKeys(const std::vector<Finding>& findings);

}  // namespace crdsync::safety
