#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "crdsync/finding.h"
#include "schema/crd.h"
#include "schema/diff/change.h"

namespace crdsync::schema {

struct VersionChange {
  std::string version;
  Change change;
  /// The two versions differed like this before. It is worth a finding only if objects are at risk now.
  bool latent = false;

  [[nodiscard]] Risk risk() const { return change.difference.risk; }
  [[nodiscard]] Finding finding() const;
};

/// Objects that fit the live version `from` will have to fit the proposed version `to`.
struct Passage {
  Version from;
  Version to;
  std::vector<std::size_t> risks;  ///< The changes that those objects decide, as indexes.
  /// The live form of `to`, if objects go that way today. What it does to them is not the change's doing,
  std::optional<Version> today;
  /// unless they now have to take this way: in a rewrite, or because no other version shows them.
  bool unavoidable = false;
  /// Every object is rewritten through `to`, by a server that wants each write valid as a whole.
  bool mustBeValid = false;
  /// The proposed form of `from`, where that is another version than `to`. A read fills in its defaults
  /// alone.
  std::optional<Version> storedAs;
  std::set<std::string> celRules;  ///< The expressions whose outcome may change.
};

struct CrdDiff {
  std::vector<VersionChange> changes;
  std::vector<Passage> passages;
};

/// `rewriteVia` names the version through which crdsync itself is going to write the objects, if any.
CrdDiff diffCrds(const Crd& before, const Crd& after, const std::string& rewriteVia = {});

/// Every difference between the specs of two revisions of a CRD, sorted, with Impact::Unexamined.
std::vector<Finding> compareCrds(const Crd& before, const Crd& after);

/// Where `after` has a default that `before` lacks, or has with another value.
std::vector<FieldPath> gainedDefaults(const Version& before, const Version& after);

/// Lowers a risk to objects to Risk::ToStatus where that applies.
Change placedIn(const Version& version, Change change);

void sortFindings(std::vector<Finding>& findings);

}  // namespace crdsync::schema
